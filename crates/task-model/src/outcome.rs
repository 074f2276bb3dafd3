//! How a run ended.

use serde::{Deserialize, Serialize};

use crate::Tally;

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
}

impl Status {
    /// Whether resuming the session only repeats this result.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Verified | Self::Unverified | Self::Answered | Self::Failed)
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
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub answer: String,
    /// Reasons to distrust work that passed its checks.
    #[serde(default)]
    pub doubts: Vec<String>,
    /// Tests, or whole checks, that both failed and passed on the same files. They count as no evidence.
    #[serde(default)]
    pub flaky: Vec<String>,
    /// The last run of every check on the workspace as delivered.
    pub checks: Vec<CheckSummary>,
}
