//! The search that gives the model tools. An attempt is one conversation, which only the model ends, or a limit.

use std::time::Duration;

use async_trait::async_trait;
use divvy_agent::{Brief, Ending, Purpose};
use divvy_analysis::named_paths;
use divvy_task_model::{Event, Failure, FailureKind, FileChange, Method};

use crate::context::briefing::brief;
use crate::error::Flow;
use crate::search::hand_in::Acceptable;
use crate::search::leader::{Leader, Progress};
use crate::search::leaf::Leaf;
use crate::search::proposal::{Proposal, Search, Work, too_large};
use crate::search::remarks::told;
use crate::tool_use::guard::ToolGuard;
use crate::verdict::failure;
use crate::workdir::copies::between;
use crate::workdir::in_place::record_action;

const REGRESSION_TEST: &str = "no test shows this bug yet, so also add one that fails without your fix";

pub(crate) struct Tools<'a>(pub(crate) &'a Leaf<'a>);

#[async_trait]
impl Search for Tools<'_> {
    async fn propose(&mut self) -> Flow<Proposal> {
        let leaf = self.0;
        leaf.begin(Method::Tools)?;
        let brief = leaf.brief_for_tools();
        let leader =
            Leader::new(leaf, ToolGuard::new(&leaf.worker, Some(&leaf.copy)).knowing(&brief.guidance));
        let talk = async {
            leaf.worker.use_tools(Purpose::Work, &brief, &leaf.suspect_lines().await?, &leader).await
        };
        let ending = tokio::select! {
            ending = talk => Some(ending?),
            () = leaf.started.reaches(leaf.config.limits.time_left(&leaf.node).unwrap_or(Duration::MAX)) => None,
        };
        if leaf.copy.in_place {
            record_action(leaf.workdir, &leaf.copy, &leaf.files).await?;
        }
        let (mut progress, made) = (leader.progress(), leaf.own_changes().await?);
        match (ending, progress.accepted.take()) {
            (Some(Ending::Finished(summary)), Some(passed)) => self.deliver(summary, passed, &made).await,
            (ending, _) => self.salvage(ending, progress, made).await,
        }
    }
}

impl Tools<'_> {
    async fn deliver(&self, summary: String, work: Acceptable, made: &[FileChange]) -> Flow<Proposal> {
        let Acceptable { changes: passed, doubts, .. } = work;
        doubts.into_iter().try_for_each(|doubt| self.0.doubt(doubt))?;
        let left_out = between(&passed, made);
        if !left_out.is_empty() {
            self.0.copy.rewind(&self.0.files, &passed).await?;
        }
        Ok(Proposal::Change(Work { summary, passed: Some(passed), left_out, ..Work::default() }))
    }

    /// Takes the last state that passed, if there is one. `None` for an attempt whose time is up.
    async fn salvage(
        &self,
        ending: Option<Ending>,
        progress: Progress,
        made: Vec<FileChange>,
    ) -> Flow<Proposal> {
        let (leaf, node) = (self.0, || self.0.node.task.id.clone());
        let mut failure = self.failure_of(ending, &progress, &made);
        let is_disowned = |good: &Vec<FileChange>| failure.kind == FailureKind::GaveUp && *good == made;
        if let Some(good) =
            progress.last_good.filter(|good| !is_disowned(good) && failure.kind != FailureKind::Conflict)
        {
            leaf.copy.rewind(&leaf.files, &good).await?;
            if let Ok(passed) = leaf.hand_in(&good, None).await? {
                leaf.log.emit(Event::Unfinished { node: node(), reason: failure.summary })?;
                return self.deliver("It is unfinished.".to_owned(), passed, &made).await;
            }
        }
        // They rank it among the attempts that are kept aside.
        if progress.changes == made && !progress.look.results.is_empty() {
            leaf.log.emit(Event::Checked { node: node(), results: progress.look.results })?;
        }
        failure.changes = made;
        Ok(Proposal::Failed(failure))
    }

    fn failure_of(&self, ending: Option<Ending>, progress: &Progress, made: &[FileChange]) -> Failure {
        let refusal = progress.refusal.as_ref().filter(|refusal| refusal.changes == made);
        let mut failure = match (ending, refusal) {
            (Some(Ending::Finished(_) | Ending::Stuck | Ending::OutOfSteps), Some(refusal)) => {
                return refusal.failure.clone();
            }
            (Some(Ending::Finished(_) | Ending::Stuck), None) => {
                failure(FailureKind::Stuck, "the model kept making the same calls, with the same results")
            }
            (Some(Ending::OutOfSteps), None) => {
                failure(FailureKind::OutOfSteps, "it used up its steps without calling finish (--max-steps)")
            }
            (Some(Ending::GaveUp(why)), _) => {
                failure(FailureKind::GaveUp, format!("the model gave up: {why}"))
            }
            (Some(Ending::Unreadable(why)), _) => {
                self.0.models.note_whether_tools_work(false);
                failure(FailureKind::Unreadable, why)
            }
            (Some(Ending::TooLarge), _) => too_large(),
            (None, _) => failure(FailureKind::OutOfTime, "its time ran out (--max-elapsed)"),
        };
        failure.detail = progress.look.failure.as_ref().map(told).unwrap_or_default();
        failure
    }
}

impl Leaf<'_> {
    fn brief_for_tools(&self) -> Brief {
        let mut brief = brief(self.checker, self.index, &self.files);
        if self.bug().is_some_and(|case| case.bug.failing.is_empty() && !case.check.tests.is_empty()) {
            brief.task.constraints.push(REGRESSION_TEST.to_owned());
        }
        let is_new = |path: &String| {
            divvy_syntax::is_source(path)
                && !self.files.exists(path)
                && brief.listing.iter().all(|known| !known.ends_with(path))
        };
        // Else a model may only run the new code in a shell.
        let new = brief
            .task
            .outputs
            .iter()
            .cloned()
            .chain(named_paths(&brief.task.instructions, &self.files))
            .find(|path| is_new(path) && !path.contains('*'));
        brief
            .task
            .constraints
            .extend(new.map(|path| format!("{path} does not exist yet; write_file creates a file")));
        brief
    }
}
