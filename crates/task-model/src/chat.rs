//! A chat, turn by turn.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{FileChange, Status};

/// Those who call a model and are no task. Their names stand in events where a task's id would.
pub mod speaker {
    pub const FOREMAN: &str = "(foreman)";
    pub const DIRECT: &str = "(chat)";
    pub const EXPLORER: &str = "(explore)";
    pub const SUMMARISER: &str = "(summary)";
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChatMode {
    /// Hands tasks to fresh leaves.
    #[default]
    Foreman,
    /// One agent with one conversation.
    Direct,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Chat {
    pub mode: ChatMode,
    /// The user's, for every task that is dispatched.
    pub checks: Vec<String>,
    pub turns: Vec<Exchange>,
    /// So many turns are forgotten.
    pub cleared: usize,
    /// The hash of the stored conversation, in direct chat.
    pub conversation: Option<String>,
    /// The size of the latest prompt.
    pub prompt_tokens: u64,
    pub earlier_run: Option<EarlierRun>,
}

/// The run that came before a chat.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EarlierRun {
    pub session: String,
    pub work: Dispatch,
    pub changes: Vec<FileChange>,
    /// The start of their patch.
    pub patch: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Exchange {
    pub request: String,
    /// The files that the user has put before the model.
    pub files: Vec<String>,
    /// Other such texts: a command's output, or a selection in an editor.
    pub notes: Vec<String>,
    pub answer: String,
    pub work: Vec<Dispatch>,
    /// Its changes to the files, in order.
    #[serde(skip)]
    pub steps: Vec<Vec<FileChange>>,
    /// All of them have been taken back.
    pub is_undone: bool,
    /// The files that an undo had to leave, since they had been edited. The others were taken back.
    pub skipped: Vec<String>,
}

/// A task that the foreman handed out, and how it ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dispatch {
    pub task: String,
    pub status: Status,
    /// What was done, or why not.
    pub summary: String,
    pub changed: Vec<String>,
    /// What the checks show, in words.
    pub verdict: String,
    /// The best of its attempts that were kept aside.
    pub kept: Option<u32>,
}

impl Exchange {
    pub fn changed(&self) -> Vec<String> {
        self.steps.iter().flatten().map(|change| change.path.clone()).sorted().dedup().collect()
    }

    /// Its steps, without what has been taken back.
    pub fn standing_steps(&self) -> Vec<Vec<FileChange>> {
        let stands = |change: &&FileChange| !self.has_met_undo() || self.skipped.contains(&change.path);
        let steps = self.steps.iter().map(|step| step.iter().filter(stands).cloned().collect::<Vec<_>>());
        steps.filter(|step| !step.is_empty()).collect()
    }

    fn has_met_undo(&self) -> bool {
        self.is_undone || !self.skipped.is_empty()
    }

    pub(crate) fn take_back(&mut self, skipped: &[String]) {
        let paths: BTreeSet<String> =
            self.standing_steps().concat().into_iter().map(|change| change.path).collect();
        if paths.is_empty() {
            return;
        }
        self.skipped = paths.into_iter().filter(|path| skipped.contains(path)).collect();
        self.is_undone = self.skipped.is_empty();
        for work in &mut self.work {
            if work.changed.iter().any(|path| !self.skipped.contains(path)) {
                (work.status, work.verdict) = (Status::Undone, "its changes were taken back".to_owned());
            }
        }
    }

    /// The answer, unless it only repeats the verdict on the turn's last task.
    pub fn own_answer(&self) -> &str {
        let repeats = |work: &Dispatch| {
            let statuses = [work.status, Status::Verified, Status::Unverified];
            statuses.iter().any(|status| self.answer.starts_with(&format!("{}: ", status.name())))
        };
        if self.work.last().is_some_and(repeats) { "" } else { &self.answer }
    }
}

impl Chat {
    /// The turns that are not forgotten.
    pub fn remembered(&self) -> &[Exchange] {
        &self.turns[self.cleared..]
    }

    /// The run before it, until that is forgotten.
    pub fn remembered_run(&self) -> Option<&EarlierRun> {
        self.earlier_run.as_ref().filter(|_| self.cleared == 0)
    }

    /// The latest turn whose changes still stand.
    pub fn undoable(&self) -> Option<usize> {
        self.turns.iter().rposition(|turn| !turn.has_met_undo() && !turn.steps.is_empty())
    }
}
