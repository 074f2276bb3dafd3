//! One task in the tree, with what has happened to it.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::failure::FailureKind;
use crate::method::Method;
use crate::{CheckResult, FileChange, SuspectLine, Tally, Task, TestStatus};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Author {
    #[default]
    User,
    /// divvy itself, from the code and its tests.
    Code,
    Model,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NodeStatus {
    #[default]
    Pending,
    Running,
    Passed,
    Failed,
    /// A person has said to leave it undone.
    Skipped,
    /// A person has taken its work back.
    Undone,
}

impl NodeStatus {
    /// By a person's word, it is no part of the work.
    pub fn is_omitted(self) -> bool {
        matches!(self, Self::Skipped | Self::Undone)
    }

    /// No other task waits for it.
    pub fn is_settled(self) -> bool {
        self == Self::Passed || self.is_omitted()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    pub kind: FailureKind,
    /// One line.
    pub summary: String,
    /// For the next attempt: root causes, then the log.
    pub detail: String,
    pub fingerprint: String,
    /// Identifies the code of a draft.
    pub candidate: Option<String>,
    pub millis: u64,
    /// What the attempt had changed, which is kept aside.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileChange>,
    /// Of its attempt. The state knows it from the event that started that.
    #[serde(skip)]
    pub method: Option<Method>,
}

impl Failure {
    pub fn new(kind: FailureKind, summary: String, fingerprint: String) -> Self {
        Self {
            kind,
            summary,
            detail: String::new(),
            fingerprint,
            candidate: None,
            millis: 0,
            changes: Vec::new(),
            method: None,
        }
    }
}

/// Work that makes further tests pass and breaks none. It is not merged until its leaf passes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gain {
    pub changes: Vec<FileChange>,
    pub tests: BTreeSet<String>,
    /// Why the check still fails.
    pub causes: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// Its `tasks` are empty here: see `children`.
    pub task: Task,
    pub author: Author,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// How many cuts lie between the goal and this task.
    pub depth: u32,
    pub status: NodeStatus,
    pub attempts: u32,
    /// The latest attempt's number among all of the session.
    #[serde(skip)]
    pub(crate) attempt_in_session: u32,
    /// Why the model did not end the latest attempt, of which an earlier state has passed.
    pub unfinished: Option<String>,
    /// Of the latest attempt.
    pub method: Option<Method>,
    /// The calls that were made for it before that method began.
    #[serde(skip)]
    pub(crate) earlier_calls: u64,
    pub failures: Vec<Failure>,
    pub gain: Option<Gain>,
    /// The lines at which its latest repair started.
    pub suspects: Vec<SuspectLine>,
    /// About the latest attempt's work.
    pub doubts: Vec<String>,
    /// How the latest run of its checks rests on changes to tests.
    pub changed_tests: Option<String>,
    /// The latest run of its checks.
    pub results: Vec<CheckResult>,
    /// The check at which that run failed. It outlasts later attempts that get no check run.
    #[serde(skip)]
    pub failed_check: Option<CheckResult>,
    /// What it did, or why it failed.
    pub summary: String,
    pub usage: Tally,
    pub millis: u64,
    /// Whether the planner has been asked about it.
    pub planned: bool,
    /// Checks of a group that came back to this leaf.
    pub returned_checks: Vec<String>,
    /// How often this group's checks went back to its integrating leaf.
    pub returns: u32,
    /// Its questions, and what a person answered.
    pub answers: Vec<(String, String)>,
    /// A person added it while the session ran.
    pub is_added: bool,
    pub is_redone: bool,
    /// What a person has said for its next attempts. These are among its constraints too.
    #[serde(skip)]
    pub hints: Vec<String>,
    /// While it is redone: the node as it had passed.
    #[serde(skip)]
    pub(crate) earlier: Option<Box<Node>>,
    /// Its changes that stand, in order.
    #[serde(skip)]
    pub(crate) merged: Vec<FileChange>,
    /// It has passed, now or before it was redone.
    #[serde(skip)]
    pub has_passed: bool,
    /// It has failed, and other work has changed the files since.
    #[serde(skip)]
    pub is_outdated: bool,
    /// It had passed, but a task that it builds on was redone.
    pub is_stale: bool,
    /// The transcripts of a step that has not ended.
    #[serde(skip)]
    pub open_calls: Vec<String>,
    #[serde(skip)]
    pub(crate) dependencies: Vec<usize>,
    #[serde(skip)]
    pub(crate) dependants: Vec<usize>,
}

impl Node {
    /// The calls since it went over to a hasty method.
    pub fn hasty_calls(&self) -> u64 {
        let is_hasty = self.method.is_some_and(|method| method.habits().is_hasty);
        if is_hasty { self.usage.calls.saturating_sub(self.earlier_calls) } else { 0 }
    }

    /// Whether it has work that stands, and is to be done again all the same.
    pub fn has_earlier_work(&self) -> bool {
        self.earlier.is_some()
    }

    /// What it has changed in the workspace, and nobody has taken back.
    pub fn changes(&self) -> Vec<FileChange> {
        crate::change::net(self.merged.iter().cloned())
    }

    /// How many of its tests have this status. A test that several checks run counts once.
    pub fn count_tests(&self, status: TestStatus) -> usize {
        let is_own =
            |test: &&str| self.task.tests.is_empty() || self.task.tests.iter().any(|own| own == test);
        let counts = self
            .results
            .iter()
            .flat_map(|result| result.tests_with(status).filter(is_own).counts_by(bare_name));
        counts.into_grouping_map().max().values().sum()
    }

    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    /// Whether its parent's checks are its own from the start. A person's own checks decide that person's task.
    pub(crate) fn inherits(&self) -> bool {
        self.task.integrates && (self.task.checks.is_empty() || self.author != Author::User)
    }
}

/// Runners differ in what they put before a test's own name.
fn bare_name(test: &str) -> &str {
    let before_parameters = test.split('[').next().unwrap_or(test);
    &test[before_parameters.rfind([':', '.', '/']).map_or(0, |at| at + 1)..]
}
