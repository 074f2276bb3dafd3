//! A task, and what an agent made of it.

use std::collections::BTreeMap;

use divvy_workspace::Shell;
use serde::{Deserialize, Serialize};

use crate::tree::Tree;

/// Graders read the answer to a question from this file.
pub(crate) const ANSWER: &str = "ANSWER.txt";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    /// The agent says that the goal is reached.
    #[default]
    Done,
    Answered,
    Failed,
    /// It delivered work, and claims nothing.
    Unverified,
    /// It reached the cap.
    Stopped,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    #[serde(skip)]
    pub(crate) id: String,
    /// Cases are reported by suite.
    #[serde(skip)]
    pub(crate) suite: String,
    pub(crate) shape: String,
    pub(crate) language: String,
    pub(crate) goal: String,
    /// The checks that the agent is given.
    #[serde(default)]
    pub(crate) checks: Vec<String>,
    /// The right end.
    #[serde(default)]
    pub(crate) end: End,
    /// Lines added and removed.
    pub(crate) max_diff: Option<usize>,
    /// Must pass for the case to run at all, as where a toolchain must be recent.
    pub(crate) needs: Option<String>,
    #[serde(rename = "grader")]
    pub(crate) graders: Vec<Grader>,
    #[serde(skip)]
    pub(crate) start: Tree,
    /// These three are laid over a workspace. For a real bug, the wrong answer is to put the older tests back.
    #[serde(skip)]
    pub(crate) hidden: Tree,
    #[serde(skip)]
    pub(crate) right: Tree,
    #[serde(skip)]
    pub(crate) wrong: Tree,
    /// For a real bug, whose right answer is its real fix.
    #[serde(skip)]
    pub(crate) fix: Option<Fix>,
    /// What its commands need besides the bench's own variables.
    #[serde(skip)]
    pub(crate) environment: BTreeMap<String, String>,
}

/// One function or behaviour, with the command that the agent never sees.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grader {
    pub(crate) name: String,
    pub(crate) run: String,
    /// What the agent could see of the same part. Without it, the case's checks.
    pub(crate) visible: Option<String>,
    /// Seconds.
    pub(crate) timeout: Option<u64>,
}

impl Case {
    pub(crate) fn shell(&self, usual: &Shell) -> Shell {
        let environment = usual.environment().clone().into_iter().chain(self.environment.clone());
        Shell::new(usual.workspace(), environment.collect())
    }

    /// Baselines cannot look around, so they are told which files a solution changes.
    pub(crate) fn files_to_write(&self) -> Vec<&str> {
        let solution = if self.right.0.is_empty() { &self.wrong } else { &self.right };
        solution.0.keys().map(String::as_str).filter(|path| *path != ANSWER).collect()
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Delivery {
    pub(crate) files: Tree,
    pub(crate) end: End,
    pub(crate) answer: String,
    pub(crate) doubts: Vec<String>,
    /// The checks that the agent says pass.
    pub(crate) passed_checks: Vec<String>,
}

/// Where a case's code comes from.
#[derive(Debug, Clone)]
pub(crate) struct Fix {
    pub(crate) repository: String,
    pub(crate) commit: String,
    pub(crate) packages: Vec<String>,
}
