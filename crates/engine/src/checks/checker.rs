//! Running a check, and what earlier runs have taught about it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use divvy_analysis::{CodeMap, Symptoms, Traces, names_function};
use divvy_task_model::{CheckResult, FileChange};
use divvy_verifier::{Checked, Projects, run_check, without_tests_of};
use divvy_workspace::{Files, Processes};
use parking_lot::Mutex;

use crate::checks::passes::Passes;
use crate::checks::required::{goal_checks, has_goal_check};
use crate::error::Flow;
use crate::sync::blocking_here;
use crate::workdir::confinement::note_refusals;
use crate::workdir::root::Workdir;

const SHORTEST: Duration = Duration::from_secs(3);
/// Times the longest run of the same tests.
const MARGIN: u32 = 10;
/// A slower check is not run whole after every edit.
pub(crate) const QUICK: Duration = Duration::from_secs(30);
const MANY_TESTS: usize = 100;
const DISK_FULL: &str = "No space left on device";

pub(crate) struct Checker {
    pub(crate) workdir: Arc<Workdir>,
    /// By command: the longest that it has taken to run its tests.
    times: Mutex<HashMap<String, Duration>>,
    /// The checks that have once taken longer than [`QUICK`], or have not ended.
    slow: Mutex<HashSet<String>>,
    pub(crate) passes: Passes,
    /// By command: the whole output of a check that failed before the work.
    pub(crate) baseline_logs: Mutex<HashMap<String, String>>,
    pub(crate) traces: Mutex<Traces>,
    /// Those of projects that the work has made, so they have no baseline.
    pub(crate) new_checks: Mutex<HashSet<String>>,
    /// Those that may run.
    pub(crate) vetted: Mutex<HashSet<String>>,
}

impl Checker {
    pub(crate) fn new(workdir: Arc<Workdir>) -> Self {
        Self {
            workdir,
            times: Mutex::default(),
            slow: Mutex::default(),
            passes: Passes::default(),
            baseline_logs: Mutex::default(),
            traces: Mutex::default(),
            new_checks: Mutex::default(),
            vetted: Mutex::default(),
        }
    }

    pub(crate) fn longest_time(&self, command: &str) -> Option<Duration> {
        self.times.lock().get(command).copied()
    }

    pub(crate) fn is_quick(&self, command: &str) -> bool {
        !self.slow.lock().contains(command)
    }

    /// Whether a part of its tests takes much less time than all. With few tests, the time goes to a build.
    pub(crate) fn is_long(&self, result: &CheckResult) -> bool {
        result.is_large() || (result.tests.len() >= MANY_TESTS && is_slow(self, &result.command))
    }

    /// Those of the projects in which the goal names a folder, a file or a function. If it names none, those of all.
    pub(super) fn default_checks_of_goal(&self, files: &Files) -> Vec<String> {
        if self.workdir.config.only_checks {
            return Vec::new();
        }
        let (goal, shell) = (self.workdir.log.read(|state| state.goal().to_owned()), &self.workdir.shell);
        let projects = Projects::of(files, shell);
        let all = projects.default_checks();
        let words = goal.split(|c: char| c.is_whitespace() || "`'\"(),:".contains(c));
        let mut paths: Vec<String> = words.map(|word| word.trim_end_matches('.').to_owned()).collect();
        if all != projects.checks_touching(&[]) {
            let map = self.workdir.code_map(files, &goal);
            let named = map.functions().filter(|&function| names_function(&goal, map.item(function)));
            paths.extend(named.map(|function| map.path(function).to_owned()));
        }
        let found = Some(projects.checks_touching(&paths)).filter(|touched| !touched.is_empty());
        // The checks of a plan's tasks are not run with every other task.
        let given = self.workdir.log.read(|state| match has_goal_check(state) && state.given.is_empty() {
            true => state.tree[0].task.checks.clone(),
            false => Vec::new(),
        });
        let rest = |found| {
            given.iter().try_fold(found, |rest: String, own| without_tests_of(files.root(), &rest, own))
        };
        found.unwrap_or(all).into_iter().filter_map(rest).collect()
    }

    /// Those of the projects that have changed, as they are now. With no baseline, they could not merely guard the user's.
    pub(crate) fn default_checks_of_changes(&self, files: &Files, changes: &[FileChange]) -> Vec<String> {
        if self.workdir.config.only_checks || self.workdir.log.read(has_goal_check) {
            return Vec::new();
        }
        let paths: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
        let mut found = Projects::of(files, &self.workdir.shell).checks_touching(&paths);
        self.workdir.log.read(|state| {
            found.retain(|check| state.defaults.contains(check) || !state.baseline.contains_key(check))
        });
        found
    }

    pub(crate) fn symptoms(&self, index: usize) -> Symptoms {
        self.workdir.log.read(|state| {
            let required = goal_checks(state, index);
            let results: Vec<_> =
                required.iter().filter_map(|check| state.standing.get(&check.command)).collect();
            Symptoms::new(&state.tree[index].task, &results, required.iter().any(|check| check.whole))
        })
    }

    /// The code that the symptoms lead to, with what the failing tests were seen to run.
    pub(crate) fn map(&self, symptoms: &Symptoms, files: &Files, wanted: &[String]) -> CodeMap {
        blocking_here(|| symptoms.map(self.workdir.index(), files, &self.traces.lock(), wanted))
    }
}

pub(crate) async fn timed_check(
    checker: &Checker,
    processes: &Processes,
    command: &str,
    limit: Duration,
    needs_tests: bool,
) -> Flow<Checked> {
    let started = Instant::now();
    let mut checked = run_check(processes, command, limit, needs_tests).await?;
    let log = &checker.workdir.log;
    log.read(|state| state.baseline.get(command).map(|before| checked.result.keep_names_of(before)));
    note_refusals(&checker.workdir)?;
    if !checked.result.passed && checked.output.contains(DISK_FULL) && is_disk_full(checker) {
        return Err(log.control.pause("the disk is full, so no check can be trusted".to_owned()));
    }
    if started.elapsed() > QUICK || checked.result.timed_out {
        checker.slow.lock().insert(command.to_owned());
    }
    if checked.result.exit_code.is_some() && !checked.result.tests.is_empty() {
        let mut times = checker.times.lock();
        let longest = times.entry(command.to_owned()).or_default();
        *longest = started.elapsed().max(*longest);
    }
    Ok(checked)
}

fn is_disk_full(checker: &Checker) -> bool {
    let probe = checker.workdir.scratch.join("probe");
    let written = std::fs::write(&probe, vec![1; 16 << 20]);
    _ = std::fs::remove_file(probe);
    written.is_err()
}

/// Whether a run of all its tests is worth sparing.
pub(super) fn is_slow(checker: &Checker, command: &str) -> bool {
    checker.longest_time(command).is_some_and(|longest| longest > SHORTEST)
}

/// Many drafts never end, and each would use up the whole time-out.
/// Finished code may really be slower than a stub, so every second time-out doubles the limit.
pub(crate) fn usual_limit(checker: &Checker, command: &str, timeouts: u32) -> Duration {
    let usual = checker.longest_time(command).map(|longest| SHORTEST.max(longest * MARGIN));
    usual
        .unwrap_or(Duration::MAX)
        .saturating_mul(2_u32.saturating_pow(timeouts / 2))
        .min(checker.workdir.config.check_timeout)
}
