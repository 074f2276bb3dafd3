//! Trying many versions of a file against a check, as cheaply as its runner allows.

use std::time::{Duration, Instant};
use std::{fmt, io};

use divvy_task_model::CheckResult;
use divvy_workspace::{Files, Processes};

use crate::check_folder::CheckFolder;
use crate::counts::Coverage;
use crate::coverage::by_counts;
use crate::selection::selecting_in;
use crate::warm::{WarmResult, WarmRunner};
use crate::{Checked, run_check};

/// A candidate that takes so many times longer than the old code is taken to hang.
const MARGIN: u32 = 5;
const SHORTEST_WARM: Duration = Duration::from_millis(500);
const SHORTEST_COLD: Duration = Duration::from_secs(3);
const TRACING: Duration = Duration::from_secs(10);
const TRACED_FAILURES: usize = 12;
const MAX_GUARDS: usize = 12;

/// How a version did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trial {
    Fails,
    /// The first of the failing tests passes now and no other breaks, but this one still fails.
    PassesSome(String),
    /// The first of the failing tests passes now, and this one, which passed, does not.
    Breaks(String),
    Passes,
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fails => write!(formatter, "fails"),
            Self::PassesSome(test) => write!(formatter, "passes some tests, but not {test}"),
            Self::Breaks(test) => write!(formatter, "breaks {test}"),
            Self::Passes => write!(formatter, "passes"),
        }
    }
}

pub struct Trials<'a> {
    processes: Processes,
    files: &'a Files,
    check: String,
    /// Empty where the check names no tests.
    failing: Vec<String>,
    passing: Vec<String>,
    /// Passing tests that earlier versions broke. They run before the rest.
    guards: Vec<String>,
    warm: Option<WarmRunner>,
    /// For the failing tests in the warm runner, for those in a new process, and for the whole check.
    limits: [Duration; 3],
    /// What the failing tests print with the old code.
    pub log: String,
}

impl<'a> Trials<'a> {
    /// `before` is the check's result on the files as they are, and `failing` are the tests that must turn.
    pub async fn start(
        processes: Processes,
        files: &'a Files,
        before: &CheckResult,
        failing: &[String],
        limit: Duration,
    ) -> io::Result<Self> {
        let mut trials = Self {
            processes,
            files,
            check: before.command.clone(),
            failing: failing.to_vec(),
            passing: before.passing().map(str::to_owned).collect(),
            guards: Vec::new(),
            warm: None,
            limits: [limit; 3],
            log: String::new(),
        };
        let started = Instant::now();
        trials.log = trials.run_cold(failing, limit).await?.output;
        trials.limits[1] = SHORTEST_COLD.max(started.elapsed() * MARGIN).min(limit);
        trials.warm_up().await?;
        Ok(trials)
    }

    /// A test that fails only after others have run needs the whole check, so then there is no warm runner.
    async fn warm_up(&mut self) -> io::Result<()> {
        let runner = WarmRunner::start(&self.processes, &self.check, self.limits[2]).await?;
        let knows_all = |runner: &WarmRunner| self.failing.iter().all(|test| runner.tests.contains(test));
        let Some(mut runner) = runner.filter(|runner| !self.failing.is_empty() && knows_all(runner)) else {
            return Ok(());
        };
        let started = Instant::now();
        if let Some(WarmResult::Failed(Some(_))) = runner.run(None, &self.failing, self.limits[1]).await {
            self.limits[0] = SHORTEST_WARM.max(started.elapsed() * MARGIN * self.failing.len() as u32);
            self.passing = runner
                .tests
                .iter()
                .filter(|test| self.passing.binary_search(test).is_ok())
                .cloned()
                .collect();
            self.warm = Some(runner);
        }
        Ok(())
    }

    pub fn is_warm(&self) -> bool {
        self.warm.is_some()
    }

    /// `None` where the runner cannot tell.
    pub async fn coverage(&mut self) -> io::Result<Option<Coverage>> {
        let folder = CheckFolder::of(&self.check).0;
        Ok(self.coverage_in_folder().await?.map(|Coverage { failing, lines }| {
            let outer =
                lines.into_iter().map(|((path, line), runs)| ((folder.outer_path(&path), line), runs));
            Coverage { failing, lines: outer.collect() }
        }))
    }

    async fn coverage_in_folder(&mut self) -> io::Result<Option<Coverage>> {
        let failing = &self.failing[..self.failing.len().min(TRACED_FAILURES)];
        let Some(warm) = &mut self.warm else {
            return by_counts(&self.processes, &self.check, failing, self.limits[2]).await;
        };
        // The tests beside a failing one tell the most about what is special to it.
        let shared = |test: &String| {
            test.bytes().zip(failing[0].bytes()).take_while(|(one, other)| one == other).count()
        };
        let mut nearest = self.passing.clone();
        nearest.sort_by_cached_key(|test| std::cmp::Reverse(shared(test)));
        Ok(warm.cover(failing, &nearest, TRACING).await)
    }

    /// Runs the failing tests first, and the others only if those pass. The file is as before when this returns.
    pub async fn try_version(&mut self, path: &str, content: &[u8]) -> io::Result<Trial> {
        let (mut wanted, mut trial) = (self.failing.len(), Trial::Passes);
        loop {
            let quick = [&self.failing[..wanted], &self.guards].concat();
            let result = match self.try_warm(path, content, &quick).await {
                WarmResult::NeedsReload => self.try_cold(path, content, &quick).await?,
                result => result,
            };
            let test = match result {
                WarmResult::Passed => return Ok(trial),
                WarmResult::Failed(Some(test)) if wanted > 0 => test,
                _ => return Ok(Trial::Fails),
            };
            match self.failing.iter().position(|failing| *failing == test) {
                Some(at) if at > 0 && at < wanted => (wanted, trial) = (at, Trial::PassesSome(test)),
                Some(_) => return Ok(Trial::Fails),
                None => {
                    self.guard_with(&test).await;
                    return Ok(Trial::Breaks(test));
                }
            }
        }
    }

    async fn try_warm(&mut self, path: &str, content: &[u8], quick: &[String]) -> WarmResult {
        let path = CheckFolder::of(&self.check).0.inner_path(path);
        let (Some(warm), Some(path)) = (&mut self.warm, path) else { return WarmResult::NeedsReload };
        let limit = self.limits[0] * (1 + self.guards.len() as u32);
        let result = match warm.run(Some((path, content)), quick, limit).await {
            Some(WarmResult::Passed) => warm.run(Some((path, content)), &self.passing, self.limits[2]).await,
            result => result,
        };
        if result.is_none() {
            self.warm = None;
        }
        result.unwrap_or(WarmResult::NeedsReload)
    }

    async fn try_cold(&mut self, path: &str, content: &[u8], quick: &[String]) -> io::Result<WarmResult> {
        let old = self.files.read(path).map_err(io::Error::other)?;
        self.files.write(path, content).map_err(io::Error::other)?;
        let limit = if self.guards.is_empty() { self.limits[1] } else { 2 * self.limits[1] };
        let mut result = first_failure(&self.run_cold(quick, limit).await?.result, quick);
        if result == WarmResult::Passed && !quick.is_empty() {
            let whole = self.run_cold(&[], self.limits[2]).await?.result;
            result = first_failure(&whole, &[quick, &self.passing].concat());
        }
        // In place, the user may have saved the file meanwhile.
        if self.files.read(path).is_ok_and(|now| now == content) {
            self.files.write(path, &old).map_err(io::Error::other)?;
        }
        Ok(result)
    }

    /// Just these tests, where the runner can select them. Each run has a scope of its own, so that no service outlives it.
    async fn run_cold(&self, tests: &[String], limit: Duration) -> io::Result<Checked> {
        let command = selecting_in(Some(self.files.root()), &self.check, tests).unwrap_or(self.check.clone());
        run_check(&self.processes.shell().scope(self.files.root()), &command, limit, true).await
    }

    /// A test that passes only after others have run is no guard. One that fails in the warm runner anyway is left to the real check.
    async fn guard_with(&mut self, test: &String) {
        if self.guards.contains(test) || self.guards.len() == MAX_GUARDS {
            return;
        }
        let Some(warm) = &mut self.warm else { return self.guards.push(test.clone()) };
        match warm.run(None, std::slice::from_ref(test), self.limits[0]).await {
            Some(WarmResult::Passed) => self.guards.push(test.clone()),
            _ => self.passing.retain(|other| other != test),
        }
    }
}

fn first_failure(result: &CheckResult, wanted: &[String]) -> WarmResult {
    let has_failed = |test: &&String| !result.passes(test);
    match wanted.iter().find(has_failed) {
        _ if result.passed => WarmResult::Passed,
        None if !wanted.is_empty() && result.exit_code.is_some() => WarmResult::Passed,
        test => WarmResult::Failed(test.cloned()),
    }
}
