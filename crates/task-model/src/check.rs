//! What running one check showed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const LARGE_SUITE: usize = 1000;

/// In the order in which one outranks another, when a name comes twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Skipped,
    Passed,
    Failed,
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
        let tests: Vec<String> = self.failing().map(str::to_owned).collect();
        if tests.is_empty() && !self.passed { vec![format!("`{}`", self.command)] } else { tests }
    }

    /// A case may have the time or an address in its name. One that differs from a lost case of `before` only in digits is that case.
    pub fn keep_names_of(&mut self, before: &Self) {
        let shape = |name: &str| {
            Some(name.split_once('[')?)
                .map(|(test, case)| (test.to_owned(), case.replace(|c: char| c.is_ascii_hexdigit(), "")))
        };
        let mut lost = BTreeMap::<_, Vec<&String>>::new();
        for name in before.tests.keys().rev().filter(|name| !self.tests.contains_key(*name)) {
            shape(name).into_iter().for_each(|shape| lost.entry(shape).or_default().push(name));
        }
        let renamed = |(name, status): (String, TestStatus)| {
            let old = shape(&name)
                .filter(|_| !before.tests.contains_key(&name))
                .and_then(|shape| lost.get_mut(&shape)?.pop());
            (old.cloned().unwrap_or(name), status)
        };
        self.tests = std::mem::take(&mut self.tests).into_iter().map(renamed).collect();
    }

    /// It has so many tests that divvy runs them all only where it must.
    pub fn is_large(&self) -> bool {
        self.tests.len() >= LARGE_SUITE
    }

    /// As if only the tests that `other` names had been run.
    pub fn only_those_of(&self, other: &Self) -> Self {
        let tests = other.tests.keys().filter_map(|name| Some((name.clone(), *self.tests.get(name)?)));
        let tests: BTreeMap<String, TestStatus> = tests.collect();
        let passed = tests.values().all(|status| *status != TestStatus::Failed);
        Self { passed, exit_code: Some(i32::from(!passed)), tests, names_all: true, ..Self::default() }
    }

    pub fn passes(&self, test: &str) -> bool {
        self.tests.get(test) == Some(&TestStatus::Passed)
    }

    pub fn fails(&self, test: &str) -> bool {
        self.tests.get(test) == Some(&TestStatus::Failed)
    }

    pub fn passing(&self) -> impl Iterator<Item = &str> {
        self.tests_with(TestStatus::Passed)
    }

    pub fn failing(&self) -> impl Iterator<Item = &str> {
        self.tests_with(TestStatus::Failed)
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

#[test]
fn a_case_that_is_named_after_the_time_stays_the_same_case() {
    let mut now = example("+t[08:16] -t[1] +t[2] +u[0x3b] +v[new]");
    now.keep_names_of(&example("+t[08:15] +t[1] +u[0xfa] +v[old]"));
    assert_eq!(now.tests, example("+t[08:15] -t[1] +t[2] +u[0xfa] +v[new]").tests);
}
