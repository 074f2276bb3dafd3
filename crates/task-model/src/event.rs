//! All that can happen in a session.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Answer, Author, Candidate, ChatMode, CheckResult, Contract, EarlierRun, Failure, FileChange, Gain,
    Method, Outcome, Pending, Plan, SuspectLine, Task, Tokens,
};

/// The version of the journal's format.
pub const FORMAT: u32 = 1;

/// How a draft was asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Question {
    /// From the contract and the tests.
    #[default]
    Plain,
    /// With the case that the last try failed. Only old journals have it.
    Example,
    /// Code that is there, with how it fails.
    Repair,
    /// An earlier draft, with its syntax, name or type error. Only old journals have it.
    Mend,
}

/// One line of the journal, and of `--json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    /// Stored events count from 1. One that is not stored repeats the number before it.
    pub seq: u64,
    /// Milliseconds since 1970.
    pub time: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// `settings` is the frontend's own, kept for it to resume with.
    Started {
        format: u32,
        session: String,
        goal: String,
        checks: Vec<String>,
        /// Those of a plan file, which `planned` then attaches.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tasks: Vec<Task>,
        settings: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        chat: Option<ChatMode>,
    },
    /// Any `checks` replace the goal's.
    Resumed {
        settings: Value,
        checks: Vec<String>,
    },
    /// `node` gets `tasks` as children and `checks` as further checks. With no tasks, it could not be cut.
    Planned {
        node: String,
        author: Author,
        tasks: Vec<Task>,
        checks: Vec<String>,
    },
    /// A check's result before the work. `default` marks one that divvy found by itself.
    Baseline {
        result: CheckResult,
        default: bool,
    },
    /// A check that the model wrote gives way to another, or to none.
    CheckReplaced {
        old: String,
        new: Option<String>,
    },
    /// On the same files, the check both failed and passed. It names no `tests` if it shows none.
    Flaky {
        check: String,
        tests: Vec<String>,
    },
    Warning {
        text: String,
    },
    /// It waits for a [`Command::Answer`](crate::Command::Answer).
    Requested {
        request: u64,
        #[serde(flatten)]
        pending: Pending,
    },
    /// `answer` tells more than `approved`.
    Answered {
        request: u64,
        approved: bool,
        #[serde(default)]
        answer: Option<Answer>,
    },
    /// The plan is dropped before any work, for `given` or for one that `planned` then brings.
    Unplanned {
        given: Option<Plan>,
    },
    /// A person has given the root a further child.
    Added {
        task: Task,
    },
    Redone {
        node: String,
    },
    /// A chat's turn begins with these words of the user's.
    Said {
        text: String,
    },
    /// A task of the foreman's becomes the root of a new tree.
    Dispatched {
        goal: String,
    },
    /// How that task ended.
    Concluded {
        outcome: Outcome,
    },
    /// The hash of a direct chat's stored conversation, as it is now.
    Conversed {
        conversation: String,
    },
    /// The conversation was made smaller. The sizes are estimated tokens.
    Compacted {
        before: u32,
        after: u32,
    },
    /// What has been changed so far belongs to the latest turn.
    Settled,
    /// The turns so far are forgotten.
    Cleared,
    /// The changes of a turn, counted from 0, have been taken back. The `skipped` files had been edited since, and were left.
    Undone {
        turn: usize,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skipped: Vec<String>,
    },
    /// One step of an attempt in place.
    Wrote {
        changes: Vec<FileChange>,
    },
    /// Those steps have been undone.
    TakenBack,
    AttemptStarted {
        node: String,
        attempt: u32,
        method: Method,
        model: String,
    },
    /// A piece of a reply as it arrives.
    Text {
        node: String,
        text: String,
        thinking: bool,
    },
    Retrying {
        node: String,
        cause: String,
        wait_ms: u64,
    },
    /// `transcript` is the hash of the stored request and reply.
    ModelCalled {
        node: String,
        model: String,
        tokens: Tokens,
        cost_usd: Option<f64>,
        millis: u64,
        transcript: String,
    },
    ToolCalled {
        node: String,
        tool: String,
        subject: String,
        error: Option<String>,
    },
    /// The attempt tries a draft of `target`, a function or a file.
    Drafted {
        node: String,
        target: String,
        question: Question,
    },
    /// Later attempts start from this.
    Gained {
        node: String,
        gain: Gain,
    },
    /// The attempt's work passes its checks, but may be wrong.
    Doubted {
        node: String,
        text: String,
    },
    /// The checks that have just passed do so only with changes to tests, as `text` says.
    TestsChanged {
        node: String,
        text: String,
    },
    Checked {
        node: String,
        results: Vec<CheckResult>,
    },
    AttemptFailed {
        node: String,
        failure: Failure,
    },
    /// Stored before the first file is written, so that a merge cut short can be completed.
    Merging {
        node: String,
        changes: Vec<FileChange>,
        summary: String,
    },
    /// `millis` is the time of the passing attempt.
    NodePassed {
        node: String,
        summary: String,
        millis: u64,
    },
    NodeFailed {
        node: String,
        reason: String,
    },
    /// The `checks` of `group` failed, and go back to its integrating leaf, `node`.
    Reopened {
        node: String,
        group: String,
        checks: Vec<String>,
        failure: Failure,
    },
    Result(Outcome),
    /// The lines at which a repair starts, the likeliest first.
    Suspected {
        node: String,
        lines: Vec<SuspectLine>,
    },
    /// A repair has tried a change. `outcome` says in words how it did.
    Tried {
        node: String,
        candidate: Candidate,
        outcome: String,
    },
    /// The change that a repair has settled on, and why.
    Chose {
        node: String,
        candidate: Candidate,
        reason: String,
    },
    /// These tests of `check`, which the model wrote, do not pass without its change.
    Reproduced {
        node: String,
        check: String,
        tests: Vec<String>,
    },
    /// The user has taken back the whole session. The `skipped` files had been edited since, and were left.
    Reverted {
        restored: Vec<String>,
        skipped: Vec<String>,
    },
    /// A command has changed this file among the installed packages, which no diff shows and no undo takes back.
    PackageEdited {
        path: String,
    },
    /// A person's words for the next attempts at a task.
    Hinted {
        node: String,
        text: String,
    },
    /// What the user has put before the model with the latest turn's words.
    Attached {
        files: Vec<String>,
        notes: Vec<String>,
    },
    /// The chat goes on in this mode.
    Switched {
        mode: ChatMode,
    },
    /// The model has handed its work in, and is told why that cannot stand. The attempt goes on.
    Objected {
        node: String,
        text: String,
    },
    /// The model did not end the attempt, so its last state that passed is taken.
    Unfinished {
        node: String,
        reason: String,
    },
    /// Of an attempt that has not failed: what was left out of its delivery, or what it had when the run stopped.
    KeptAside {
        node: String,
        changes: Vec<FileChange>,
    },
    /// The user puts a change that was kept aside into the workspace. Stored before the first file is written.
    Applied {
        attempt: u32,
        changes: Vec<FileChange>,
    },
    /// By their hashes.
    ImagesAttached {
        images: Vec<String>,
    },
    /// It comes before the work, and again whenever a person or a later baseline adds to it.
    Contracted {
        contract: Contract,
    },
    /// The files may change before the work begins, so the checks are run again then.
    BaselineDropped,
    /// The sandbox has refused a command something. `text` says what, and how to allow it.
    Refused {
        text: String,
    },
    /// Commands have changed these files of the user's by the way, so that is not delivered.
    LeftOut {
        paths: Vec<String>,
    },
    /// This folder of packages is replaced by the mirror's. Stored before that is done.
    Installed {
        folder: String,
    },
    /// A person has taken these out of the plan at its review.
    Dropped {
        tasks: Vec<Task>,
    },
    /// A person has said to leave this task undone. The others go on without it.
    Skipped {
        node: String,
    },
    /// The redo of a task that had passed has come to nothing, so its earlier work stands.
    RedoDropped {
        node: String,
        reason: String,
    },
    /// A new chat learns of the run before it.
    Recalled {
        run: EarlierRun,
    },
    CommandStarted {
        node: String,
        command: String,
    },
    /// Whole lines that a model's command has just printed.
    Printed {
        node: String,
        text: String,
    },
    /// It has no `exit_code` if it was killed. `output` is the start and the end of all that it printed.
    CommandEnded {
        node: String,
        exit_code: Option<i32>,
        output: String,
    },
    /// What a chat's reply has just added to its thinking, or to its words for the user.
    Spoke {
        text: String,
        thinking: bool,
    },
    /// The server has read so many of the prompt's tokens.
    Reading {
        node: String,
        done: u64,
        total: u64,
    },
}

impl Event {
    pub fn is_stored(&self) -> bool {
        match self {
            Self::Text { .. } | Self::Printed { .. } | Self::Spoke { .. } | Self::Reading { .. } => false,
            Self::Started { .. }
            | Self::Resumed { .. }
            | Self::Planned { .. }
            | Self::Baseline { .. }
            | Self::CheckReplaced { .. }
            | Self::Flaky { .. }
            | Self::Warning { .. }
            | Self::Requested { .. }
            | Self::Answered { .. }
            | Self::Unplanned { .. }
            | Self::Added { .. }
            | Self::Redone { .. }
            | Self::Said { .. }
            | Self::Dispatched { .. }
            | Self::Concluded { .. }
            | Self::Conversed { .. }
            | Self::Compacted { .. }
            | Self::Undone { .. }
            | Self::Settled
            | Self::Cleared
            | Self::Wrote { .. }
            | Self::TakenBack
            | Self::AttemptStarted { .. }
            | Self::Retrying { .. }
            | Self::ModelCalled { .. }
            | Self::ToolCalled { .. }
            | Self::Drafted { .. }
            | Self::Gained { .. }
            | Self::Doubted { .. }
            | Self::TestsChanged { .. }
            | Self::Checked { .. }
            | Self::AttemptFailed { .. }
            | Self::Merging { .. }
            | Self::NodePassed { .. }
            | Self::NodeFailed { .. }
            | Self::Reopened { .. }
            | Self::Suspected { .. }
            | Self::Tried { .. }
            | Self::Chose { .. }
            | Self::Reproduced { .. }
            | Self::Reverted { .. }
            | Self::PackageEdited { .. }
            | Self::Hinted { .. }
            | Self::Attached { .. }
            | Self::Switched { .. }
            | Self::Objected { .. }
            | Self::Unfinished { .. }
            | Self::KeptAside { .. }
            | Self::Applied { .. }
            | Self::ImagesAttached { .. }
            | Self::Contracted { .. }
            | Self::BaselineDropped
            | Self::Refused { .. }
            | Self::LeftOut { .. }
            | Self::Installed { .. }
            | Self::Dropped { .. }
            | Self::Skipped { .. }
            | Self::RedoDropped { .. }
            | Self::Recalled { .. }
            | Self::CommandStarted { .. }
            | Self::CommandEnded { .. }
            | Self::Result(_) => true,
        }
    }
}
