//! All that a method is given. The engine implements the traits.

use std::io;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use divvy_agent::{Brief, Ending, Overseer, Sampling};
use divvy_analysis::{CodeMap, Index, Symptoms};
use divvy_llm_client::{Model, ModelError};
use divvy_task_model::{CheckResult, Event, Failure, FileChange, Node, SuspectLine};
use divvy_workspace::{FileError, Files, Processes, Shell, Store};

use crate::technique::Technique;

/// One attempt at a leaf.
pub struct Attempt<'a> {
    pub task: &'a dyn Assignment,
    pub project: Project<'a>,
    pub asking: &'a dyn Asking,
    pub referee: &'a dyn Referee,
    pub clock: &'a dyn Clock,
}

/// The copy of the project that the attempt works in.
pub struct Project<'a> {
    pub files: &'a Files,
    pub index: &'a Index,
    /// The contents that changes name by their hash.
    pub store: &'a Store,
    pub shell: &'a Shell,
    /// The user's own folder. In place, that is the copy.
    pub workspace: &'a Path,
    pub check_timeout: Duration,
}

impl Project<'_> {
    /// What is started in it ends with it.
    pub(crate) fn processes(&self) -> Processes {
        self.shell.scope(self.files.root())
    }
}

/// What is to be done, and the record of it.
pub trait Assignment: Sync {
    /// As it was before this attempt.
    fn node(&self) -> &Node;
    fn uses(&self, technique: Technique) -> bool;
    fn brief(&self) -> Brief;
    /// In a project too large to read whole, what `hints` lead to.
    fn code_map(&self, hints: &str) -> CodeMap;
    fn clues(&self) -> Clues;
    /// How the task's tests failed in these checks before the work, in words.
    fn failing_now(&self, checks: &[String]) -> String;
    /// Announces the attempt, once a method knows that it has work here. `with_gain` puts the leaf's gain into the copy.
    fn begin(&self, with_gain: bool) -> Flow<()>;
    fn record(&self, event: Event) -> Flow<()>;
}

/// What the checks have shown of the task.
pub struct Clues {
    pub symptoms: Symptoms,
    /// The code that the symptoms lead to.
    pub map: CodeMap,
    pub results: Vec<CheckResult>,
    /// The goal in the user's words.
    pub aim: String,
}

/// The model, and how it is asked.
#[async_trait]
pub trait Asking: Sync {
    fn model(&self) -> &dyn Model;
    /// Of this attempt, counted from 0.
    fn number(&self) -> u32;
    fn sampling(&self, attempt: u32) -> Sampling;
    /// The user's, if they have set one.
    fn temperature(&self) -> Option<f64>;
    /// Runs calls by the user's rules. `guidance` is what the model has been shown of the project's.
    fn guard(&self, guidance: &str) -> Box<dyn Overseer + Send + '_>;
    /// The tool loop. `lines` are the likeliest to hold a bug. All that the model started has ended when this returns.
    async fn converse(&self, brief: &Brief, lines: &[SuspectLine], overseer: &dyn Overseer) -> Flow<Ending>;
    /// Ends the run from inside a conversation.
    fn halt(&self, why: Interruption);
}

/// The way to try a change. The copy must hold the changes that it is asked about.
#[async_trait]
pub trait Referee: Sync {
    async fn changes(&self) -> Flow<Vec<FileChange>>;
    /// The same, once the user's hooks and the project's formatter have been over them.
    async fn finished_changes(&self) -> Flow<Vec<FileChange>>;
    /// The same, even if the attempt was stopped in the middle of a check or a command.
    async fn last_changes(&self) -> Flow<Vec<FileChange>>;
    /// Leaves the copy with these changes, and no others.
    async fn rewind(&self, changes: &[FileChange]) -> Flow<()>;
    /// Reviews work that may be half done, and runs the quick checks.
    async fn look_at(&self, changes: &[FileChange]) -> Flow<Look>;
    /// Whether they pass with no doubt about a function. Nothing is recorded.
    async fn would_pass(&self, changes: &[FileChange]) -> Flow<bool>;
    /// `passed` has the results, if all checks have just passed on these changes.
    async fn hand_in(
        &self,
        changes: &[FileChange],
        passed: Option<Vec<CheckResult>>,
    ) -> Flow<Result<Acceptable, Failure>>;
    /// For a file that someone else has changed meanwhile.
    fn conflict(&self, path: &str) -> Failure;
}

/// How some changes stand.
#[derive(Default)]
pub struct Look {
    pub results: Vec<CheckResult>,
    pub failure: Option<Failure>,
    /// Some check or test passes that did not before.
    pub has_turned: bool,
    /// The files of the test side that they alter.
    pub altered_tests: Vec<String>,
    /// Some check was too slow to be run whole.
    pub is_partial: bool,
    /// Some check has formatted the changes.
    pub is_rewritten: bool,
}

/// Work that can be delivered, with what speaks against calling it verified.
#[derive(Clone)]
pub struct Acceptable {
    pub changes: Vec<FileChange>,
    pub doubts: Vec<String>,
    /// What the checks of the whole goal will find again.
    pub reservations: Vec<String>,
    /// How long its checks took.
    pub checking: Duration,
}

#[async_trait]
pub trait Clock: Sync {
    /// Of the leaf's time or the run's, less that for so many runs of this check.
    fn time_left(&self, check: &str, runs: u32) -> Option<Duration>;
    /// How long work that is not needed may take, if `reserve` is to be left.
    fn slack(&self, reserve: Duration) -> Duration;
    /// Returns when the leaf's time is up.
    async fn runs_out(&self);
}

/// Why an attempt did not reach its end.
#[derive(Debug)]
pub enum Interruption {
    Halted,
    Model(ModelError),
    Io(io::Error),
    Fatal { cause: String, mend: String },
}

pub(crate) type Flow<T> = Result<T, Interruption>;

impl From<ModelError> for Interruption {
    fn from(error: ModelError) -> Self {
        Self::Model(error)
    }
}

impl From<io::Error> for Interruption {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<FileError> for Interruption {
    fn from(error: FileError) -> Self {
        Self::Io(io::Error::other(error))
    }
}
