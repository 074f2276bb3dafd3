//! How a run ended.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Tally;

/// A sentence names so many tests.
const NAMED: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    Verified,
    Unverified,
    /// A question was answered. It claims nothing about code.
    Answered,
    #[default]
    Failed,
    /// There is a plan, and no work was asked for.
    Planned,
    Paused,
    Interrupted,
    /// The user has taken its changes back.
    Undone,
    /// The user has applied a change that was kept aside.
    Applied,
}

/// Why delivered work is `unverified`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    NoChecks,
    /// No check failed before the work and passes now.
    NoEvidence,
    /// Tests that the goal may mean failed before, and still fail.
    OldFailures,
    /// The checks pass only with tests changed, and nobody has allowed that.
    TestsChanged,
    /// The change may only fit the tests. The outcome's `doubts` say why.
    Doubted,
    /// The model did not end its work, so its last state that passed was delivered.
    Unfinished,
}

/// An attempt whose change was kept aside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptSummary {
    /// Among all attempts of the session, from 1.
    pub attempt: u32,
    pub task: String,
    pub paths: Vec<String>,
}

impl Status {
    /// Whether resuming the session only repeats this result.
    pub fn is_final(self) -> bool {
        matches!(
            self,
            Self::Verified | Self::Unverified | Self::Answered | Self::Failed | Self::Undone | Self::Applied
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Answered => "answered",
            Self::Failed => "failed",
            Self::Planned => "planned",
            Self::Paused => "paused",
            Self::Interrupted => "interrupted",
            Self::Undone => "undone",
            Self::Applied => "applied",
        }
    }
}

/// Whose check went from failing to passing, weakest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    #[default]
    None,
    Model,
    Existing,
    User,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckSummary {
    pub command: String,
    pub passed: bool,
    /// `None` for a default check that the project did not have before the work.
    pub passed_before: Option<bool>,
    pub tests_passed: usize,
    /// In a run that did not fail, these failed before too, and have nothing to do with the goal.
    pub tests_failed: Vec<String>,
    /// These failed before the work, and pass now.
    #[serde(default)]
    pub tests_turned: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    pub status: Status,
    pub session: String,
    pub evidence: Evidence,
    pub changed: Vec<String>,
    /// Of the whole session.
    #[serde(flatten)]
    pub usage: Tally,
    /// Since the session was started or last resumed.
    pub this_run: Tally,
    /// Why it is not verified.
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(default)]
    pub kept: Vec<KeptSummary>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub answer: String,
    /// Reasons to distrust work that passed its checks. Work that has one is never verified.
    #[serde(default)]
    pub doubts: Vec<String>,
    /// Tests, or whole checks, that both failed and passed on the same files. They count as no evidence.
    #[serde(default)]
    pub flaky: Vec<String>,
    /// The user's files that commands changed by the way. They are left as they were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// What the sandbox has refused, and how to allow it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<String>,
    /// The last run of every check on the workspace as delivered.
    pub checks: Vec<CheckSummary>,
}

impl Outcome {
    /// Why it has its status, in a sentence or two that claim no more than the checks show.
    pub fn verdict(&self) -> String {
        let tests =
            |list: fn(&CheckSummary) -> &Vec<String>| self.checks.iter().flat_map(list).collect::<Vec<_>>();
        let (turned, failing) = (tests(|check| &check.tests_turned), tests(|check| &check.tests_failed));
        let proof = match (self.status, self.evidence) {
            (Status::Verified, Evidence::User) => "your check failed before, and passes now".to_owned(),
            (Status::Verified, Evidence::Existing) if failing.is_empty() || turned.is_empty() => {
                "the project's own tests failed before, and pass now".to_owned()
            }
            (Status::Verified, Evidence::Existing) => {
                format!("of the project's own tests, these failed before and pass now: {}", listed(&turned))
            }
            (Status::Verified, _) => {
                "a check failed before and passes now, but the model wrote that check".to_owned()
            }
            (Status::Unverified, _) => self.reason.clone(),
            _ => return self.reason.clone(),
        };
        match failing.is_empty() {
            true => proof,
            false => format!("{proof}. These failed before too, and still fail: {}", listed(&failing)),
        }
    }
}

/// The first few, and how many more there are.
pub fn listed(tests: &[impl AsRef<str>]) -> String {
    first_of(tests, NAMED)
}

/// So many of the names, and how many more there are.
pub fn first_of(names: &[impl AsRef<str>], most: usize) -> String {
    let first = names.iter().take(most).map(AsRef::as_ref).join(", ");
    if names.len() > most { format!("{first} and {} more", names.len() - most) } else { first }
}
