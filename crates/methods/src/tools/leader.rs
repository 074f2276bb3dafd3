//! The harness in a model's conversation: it follows each edit with the checks, and answers each `finish`.

use std::collections::HashSet;

use async_trait::async_trait;
use divvy_agent::Overseer;
use divvy_task_model::{Event, Failure, FailureKind, FileChange, Version, between};
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput, syntax_warning};
use divvy_workspace::patch;
use itertools::Itertools;
use parking_lot::Mutex;

use super::remarks::told;
use crate::attempt::{Acceptable, Attempt, Flow, Look, Project};
use crate::failure::without_flags;
use crate::locate::failing_function;

/// Of the files that a command has changed, so many are parsed.
const PARSED_FILES: usize = 20;

pub(super) struct Leader<'a> {
    attempt: &'a Attempt<'a>,
    guard: Box<dyn Overseer + Send + 'a>,
    progress: Mutex<Progress>,
}

/// What is known of the attempt so far.
#[derive(Default)]
pub(super) struct Progress {
    /// Since the last look: a call may have changed files, and one that is no file tool may have.
    has_acted: bool,
    has_run: bool,
    /// Nothing has been run or changed since the last look, so its checks need not be run again.
    is_settled: bool,
    /// The changes as of the last look, and how they stood.
    pub(super) changes: Vec<FileChange>,
    pub(super) look: Look,
    /// The latest changes with which something had turned, and nothing was broken.
    pub(super) last_good: Option<Vec<FileChange>>,
    /// The latest changes that were handed in and turned down.
    pub(super) refusal: Option<Refusal>,
    /// The same, if they can be delivered.
    pub(super) accepted: Option<Acceptable>,
    /// The files, functions and reservations of which the model has had its one word.
    told: HashSet<String>,
}

#[derive(Clone)]
pub(super) struct Refusal {
    pub(super) changes: Vec<FileChange>,
    pub(super) failure: Failure,
}

#[async_trait]
impl Overseer for Leader<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        if !call.is_read_only() {
            let mut progress = self.progress.lock();
            (progress.has_acted, progress.has_run) = (true, progress.has_run || !call.is_edit());
            progress.is_settled = false;
        }
        self.guard.run(call, context).await
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        self.guard.note(tool, subject, error);
    }

    async fn remark(&self, context: &ToolContext) -> Option<String> {
        self.or_halt(self.after_calls(context).await).await
    }

    async fn objection(&self, context: &ToolContext) -> Option<String> {
        self.or_halt(self.at_finish(context).await).await
    }

    fn recap(&self) -> Option<String> {
        let Progress { changes, look, .. } = &*self.progress.lock();
        let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
        if paths.is_empty() {
            return Some("Your oldest steps are left out. You have not changed any file yet.".to_owned());
        }
        Some(format!(
            "Your oldest steps are left out. You have changed {}, and those edits are in place.\n{}\nYour edits so far:\n{}",
            paths.join(", "),
            look.words().unwrap_or_default(),
            patch(changes, self.attempt.project.store).unwrap_or_default()
        ))
    }
}

impl<'a> Leader<'a> {
    pub(super) fn new(attempt: &'a Attempt<'a>, guidance: &str) -> Self {
        Self { attempt, guard: attempt.asking.guard(guidance), progress: Mutex::default() }
    }

    /// The tool loop has no way to end for the harness's sake, so it waits until it is dropped.
    async fn or_halt(&self, words: Flow<Option<String>>) -> Option<String> {
        match words {
            Ok(words) => return words,
            Err(why) => self.attempt.asking.halt(why),
        }
        std::future::pending().await
    }

    fn object(&self, text: String) -> Flow<()> {
        self.attempt.task.record(Event::Objected { node: self.attempt.task.node().task.id.clone(), text })
    }

    pub(super) fn progress(&self) -> Progress {
        std::mem::take(&mut self.progress.lock())
    }

    async fn after_calls(&self, context: &ToolContext) -> Flow<Option<String>> {
        if !std::mem::take(&mut self.progress.lock().has_acted) {
            return Ok(None);
        }
        let changes = self.attempt.referee.changes().await?;
        let (step, has_run) = {
            let mut progress = self.progress.lock();
            (between(&progress.changes, &changes), std::mem::take(&mut progress.has_run))
        };
        if step.is_empty() {
            return Ok(None);
        }
        let look = self.attempt.referee.look_at(&changes).await?;
        // A file tool's own answer has told of any.
        let parsed = step.iter().filter(|_| has_run).take(PARSED_FILES);
        let mut remarks = parsed.map(|change| self.syntax_warning(change)).collect_vec();
        remarks.extend(look.words());
        remarks.extend(look.failure.as_ref().and_then(|failure| self.unseen_function(failure, context)));
        let mut progress = self.progress.lock();
        let untold = look.altered_tests.iter().filter(|path| progress.told.insert(path.to_string()));
        remarks.extend(untold.map(|path| {
            format!("{path} belongs to the tests. Change what an old test expects only if the task asks for other behaviour.")
        }));
        if look.failure.is_none() && look.has_turned {
            progress.last_good = Some(changes.clone());
        }
        (progress.changes, progress.look, progress.is_settled) = (changes, look, !context.has_background());
        let words = remarks.iter().map(|remark| remark.trim()).filter(|remark| !remark.is_empty()).join("\n");
        Ok(Some(words).filter(|words| !words.is_empty()))
    }

    fn syntax_warning(&self, FileChange { path, before, after }: &FileChange) -> String {
        let content =
            |version: &Option<Version>| self.attempt.project.store.get(&version.as_ref()?.hash).ok();
        content(after)
            .map(|new| syntax_warning(path, &content(before).unwrap_or_default(), &new))
            .unwrap_or_default()
    }

    /// The function in which the failure's traceback ends, unless the model has seen it.
    fn unseen_function(&self, failure: &Failure, context: &ToolContext) -> Option<String> {
        let log = failure.detail.split_once("\n\n")?.1;
        let Project { workspace, index, files, .. } = self.attempt.project;
        let function = failing_function(workspace, index, files, log)?;
        let is_new = !context.has_seen(&function.path)
            && self.progress.lock().told.insert(format!("{}:{}", function.path, function.name));
        is_new.then(|| format!("It fails in {}", function.text))
    }

    async fn at_finish(&self, context: &ToolContext) -> Flow<Option<String>> {
        // A server that it has left would answer the checks with older code, or hold their port.
        let stopped =
            if context.has_background() { " Your background commands have been stopped." } else { "" };
        context.stop_commands();
        let changes = self.attempt.referee.finished_changes().await?;
        let (earlier, passed) = {
            let Progress { refusal, accepted, look, is_settled, changes: seen, .. } = &*self.progress.lock();
            let refused = refusal.clone().filter(|refusal| refusal.changes == changes);
            let accepted = accepted.clone().filter(|work| work.changes == changes);
            (
                accepted.map(Ok).or(refused.map(|refusal| refusal.failure).map(Err)),
                look.passed().filter(|_| *is_settled && *seen == changes),
            )
        };
        let judged = match earlier {
            Some(judged) => judged,
            None => self.attempt.referee.hand_in(&changes, passed).await?,
        };
        let edits =
            if changes.is_empty() { "No file has been changed yet" } else { "Your edits are still in place" };
        let failure = match judged {
            Ok(work) => return self.accept(work, stopped),
            Err(failure) => failure,
        };
        {
            let mut progress = self.progress.lock();
            progress.refusal = Some(Refusal { changes: changes.clone(), failure: failure.clone() });
            (progress.accepted, progress.changes, progress.look) =
                (None, changes, Look { failure: Some(failure.clone()), ..Look::default() });
        }
        // No edit of the model's mends that someone else has changed its files.
        if failure.kind == FailureKind::Conflict {
            return Ok(None);
        }
        self.object(failure.summary.clone())?;
        let way_on = format!("{edits}. Mend this and call finish again, or call give_up.");
        Ok(Some(format!("It is not finished.\n{}\n{way_on}{stopped}", told(&failure))))
    }

    /// The model hears each reservation once. If it then stands by its work, that is delivered.
    fn accept(&self, work: Acceptable, stopped: &str) -> Flow<Option<String>> {
        let unheard: Vec<String> = {
            let mut progress = self.progress.lock();
            let all = work.reservations.iter().chain(&work.doubts);
            let unheard = all.filter(|text| progress.told.insert(text.to_string())).cloned().collect();
            progress.accepted = Some(work);
            unheard
        };
        if unheard.is_empty() {
            return Ok(None);
        }
        self.object(unheard.join("; "))?;
        let list: String = unheard.iter().map(|text| format!("\n- {}", without_flags(text))).collect();
        let way_on = "If the task needs it that way, call finish again. If not, mend it first.";
        Ok(Some(format!("Before this is delivered, look at this:{list}\n{way_on}{stopped}")))
    }
}
