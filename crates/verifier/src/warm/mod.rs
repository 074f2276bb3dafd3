//! A Python test runner that stays loaded, so that a candidate costs a fork and not a start.

use std::io;
use std::time::Duration;

use divvy_workspace::{Dialogue, Processes};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::counts::{Counts, Coverage, Runs, Spot};
use crate::scratch::scratch_folder;

const SCRIPT: &str = include_str!("runner.py");
const MARK: &str = "divvy-answer ";
/// The check may pipe or redirect the usual streams, so the runner speaks through two others.
const OWN_CHANNEL: &str = "exec 8<&0 9>&1 </dev/null >/dev/null";
/// For the runner to answer, beyond the time that it gives the tests.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) struct WarmRunner {
    dialogue: Dialogue,
    /// In the runner's own order.
    pub(crate) tests: Vec<String>,
    _script: TempDir,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WarmResult {
    Passed,
    /// The first test that did, unless the code is no Python, hangs or kills its process.
    Failed(Option<String>),
    /// The change is not within one function's body.
    NeedsReload,
}

impl WarmRunner {
    /// `None` unless the check calls pytest or unittest, and its tests load within the limit.
    pub(crate) async fn start(
        processes: &Processes,
        check: &str,
        limit: Duration,
    ) -> io::Result<Option<Self>> {
        let Some((command, script)) = with_site_script(processes, check)? else { return Ok(None) };
        let dialogue = processes.converse(&format!("{OWN_CHANNEL}\nexport DIVVY_WARM=1\n{command}"))?;
        let mut runner = Self { dialogue, tests: Vec::new(), _script: script };
        Ok(runner.answer(limit).await.map(|tests| Self { tests, ..runner }))
    }

    /// Runs the tests on this version of a file, up to the first that fails. `None` if the runner is lost.
    pub(crate) async fn run(
        &mut self,
        version: Option<(&str, &[u8])>,
        tests: &[String],
        limit: Duration,
    ) -> Option<WarmResult> {
        let Ok(text) = version.map(|(_, content)| str::from_utf8(content)).transpose() else {
            return Some(WarmResult::NeedsReload);
        };
        self.ask(json!({"path": version.map(|(path, _)| path), "text": text, "tests": tests}), limit).await
    }

    /// Passing tests are traced in the order given, for as long as half the limit lasts.
    pub(crate) async fn cover(
        &mut self,
        failing: &[String],
        passing: &[String],
        limit: Duration,
    ) -> Option<Coverage> {
        let lines: Vec<(String, usize, f64, f64)> =
            self.ask(json!({"failing": failing, "passing": passing}), limit).await?;
        let runs = |(path, line, failed, passed)| ((path, line), Runs { failed, passed });
        Some(Coverage { failing: failing.len(), lines: lines.into_iter().map(runs).collect() })
    }

    /// For each test, its own function and then those that it runs.
    pub(crate) async fn calls(&mut self, tests: &[String], limit: Duration) -> Option<Vec<Vec<Spot>>> {
        self.ask(json!({"traced": tests}), limit).await
    }

    /// How often the tests run each line of these files.
    pub(crate) async fn count(
        &mut self,
        tests: &[String],
        paths: &[&str],
        limit: Duration,
    ) -> Option<Counts> {
        let lines: Vec<(String, usize, f64)> =
            self.ask(json!({"counted": tests, "paths": paths}), limit).await?;
        Some(lines.into_iter().map(|(path, line, count)| ((path, line), count)).collect())
    }

    async fn ask<T: DeserializeOwned>(&mut self, mut job: Value, limit: Duration) -> Option<T> {
        job["seconds"] = limit.as_secs_f64().into();
        tokio::time::timeout(GRACE, self.dialogue.say(&job.to_string())).await.ok()?.ok()?;
        self.answer(limit + GRACE).await
    }

    async fn answer<T: DeserializeOwned>(&mut self, limit: Duration) -> Option<T> {
        let marked = async {
            loop {
                if let Some(answer) = self.dialogue.hear().await?.strip_prefix(MARK) {
                    return serde_json::from_str(answer).ok();
                }
            }
        };
        tokio::time::timeout(limit, marked).await.ok()?
    }
}

/// The check, changed so that Python runs our script as it starts, and the folder that holds that. `None` if it runs no Python tests.
fn with_site_script(processes: &Processes, check: &str) -> io::Result<Option<(String, TempDir)>> {
    if !["pytest", "unittest"].iter().any(|runner| check.contains(runner)) || cfg!(windows) {
        return Ok(None);
    }
    let folder = scratch_folder(processes)?;
    std::fs::write(folder.path().join("sitecustomize.py"), SCRIPT)?;
    let first = shlex::try_quote(&folder.path().to_string_lossy()).map_err(io::Error::other)?.into_owned();
    let command = format!("export PYTHONPATH=\"$PYTHONPATH\"\n{check}")
        .replace("PYTHONPATH=", &format!("PYTHONPATH={first}:"));
    Ok(Some((command, folder)))
}
