//! What running one check showed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    /// `None` after a time-out or a signal.
    pub exit_code: Option<i32>,
    /// It was stopped at its time limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    /// By the runner's own name for each test. Empty when the command is no known runner.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tests: BTreeMap<String, TestStatus>,
    /// The runner was made to name every test. Otherwise it may name only those that fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub names_all: bool,
    /// By the runner's own summary, without the skipped ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests_run: Option<u32>,
    /// The root-cause lines of a failure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
    /// Of a failure that names no tests: how often it says each thing about a line of code, by a fingerprint of that.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub complaints: BTreeMap<String, u32>,
    /// The start and end of a failure's output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
}

impl CheckResult {
    /// Its failing tests. A failing check that names none stands for itself, in backticks.
    pub fn failures(&self) -> Vec<String> {
        let tests: Vec<String> = self.tests_with(TestStatus::Failed).map(str::to_owned).collect();
        if tests.is_empty() && !self.passed { vec![format!("`{}`", self.command)] } else { tests }
    }

    pub fn tests_with(&self, status: TestStatus) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(move |(_, found)| **found == status).map(|(name, _)| name.as_str())
    }
}

/// `+a` passed, `-a` failed, `~a` was skipped, and `!` is a failure that names no test.
#[cfg(test)]
pub(crate) fn example(text: &str) -> CheckResult {
    let tests = text.split_whitespace().filter(|word| *word != "!").map(|word| {
        let status = match &word[..1] {
            "+" => TestStatus::Passed,
            "-" => TestStatus::Failed,
            _ => TestStatus::Skipped,
        };
        (word[1..].to_owned(), status)
    });
    CheckResult {
        passed: !text.contains(['-', '!']),
        names_all: true,
        tests: tests.collect(),
        ..CheckResult::default()
    }
}
