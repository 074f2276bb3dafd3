//! The method that gives the model tools. An attempt is one conversation, which only the model ends, or a limit.

mod leader;
mod remarks;

use async_trait::async_trait;
use divvy_agent::{Brief, Ending};
use divvy_analysis::named_paths;
use divvy_task_model::{Event, Failure, FailureKind, FileChange, between};
use divvy_workspace::Files;

use self::leader::{Leader, Progress};
use self::remarks::told;
use crate::attempt::{Acceptable, Attempt, Flow, Referee};
use crate::failure::{failure, too_large};
use crate::locate::case::Case;
use crate::proposal::{Proposal, Search, Work};

const REGRESSION_TEST: &str = "no test shows this bug yet, so also add one that fails without your fix";

pub(crate) struct Tools;

#[async_trait]
impl Search for Tools {
    async fn propose(&self, attempt: &Attempt<'_>) -> Flow<Proposal> {
        let Attempt { task, project, asking, referee, clock } = attempt;
        task.begin(true)?;
        let case = Case::of(attempt);
        let brief = with_reminders(task.brief(), case.as_ref(), project.files);
        let leader = Leader::new(attempt, &brief.guidance);
        let talk = async {
            let lines = match case {
                Some(case) => case.suspect_lines(project).await?,
                None => Vec::new(),
            };
            asking.converse(&brief, &lines, &leader).await
        };
        let ending = tokio::select! {
            ending = talk => Some(ending?),
            () = clock.runs_out() => None,
        };
        let (mut progress, made) = (leader.progress(), referee.last_changes().await?);
        match (ending, progress.accepted.take()) {
            (Some(Ending::Finished(summary)), Some(passed)) => {
                deliver(*referee, summary, passed, &made).await
            }
            (ending, _) => salvage(attempt, ending, progress, made).await,
        }
    }
}

async fn deliver(
    referee: &dyn Referee,
    summary: String,
    work: Acceptable,
    made: &[FileChange],
) -> Flow<Proposal> {
    let Acceptable { changes, doubts, .. } = work;
    let left_out = between(&changes, made);
    if !left_out.is_empty() {
        referee.rewind(&changes).await?;
    }
    Ok(Proposal::Passed(Work { summary, changes, doubts, left_out, ..Work::default() }))
}

/// Takes the last state that passed, if there is one. The `ending` is `None` for an attempt whose time is up.
async fn salvage(
    Attempt { task, referee, .. }: &Attempt<'_>,
    ending: Option<Ending>,
    progress: Progress,
    made: Vec<FileChange>,
) -> Flow<Proposal> {
    let (mut failure, node) = (failure_of(ending, &progress, &made), task.node().task.id.clone());
    let is_disowned = |good: &Vec<FileChange>| failure.kind == FailureKind::GaveUp && *good == made;
    if let Some(good) =
        progress.last_good.filter(|good| !is_disowned(good) && failure.kind != FailureKind::Conflict)
    {
        referee.rewind(&good).await?;
        if let Ok(passed) = referee.hand_in(&good, None).await? {
            task.record(Event::Unfinished { node, reason: failure.summary })?;
            return deliver(*referee, "It is unfinished.".to_owned(), passed, &made).await;
        }
    }
    // They rank it among the attempts that are kept aside.
    if progress.changes == made && !progress.look.results.is_empty() {
        task.record(Event::Checked { node, results: progress.look.results })?;
    }
    failure.changes = made;
    Ok(Proposal::Failed(failure))
}

fn failure_of(ending: Option<Ending>, progress: &Progress, made: &[FileChange]) -> Failure {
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
        (Some(Ending::GaveUp(why)), _) => failure(FailureKind::GaveUp, format!("the model gave up: {why}")),
        (Some(Ending::Unreadable(why)), _) => failure(FailureKind::Unreadable, why),
        (Some(Ending::TooLarge), _) => too_large(),
        (None, _) => failure(FailureKind::OutOfTime, "its time ran out (--max-elapsed)"),
    };
    failure.detail = progress.look.failure.as_ref().map(told).unwrap_or_default();
    failure
}

fn with_reminders(mut brief: Brief, case: Option<&Case>, files: &Files) -> Brief {
    if case.is_some_and(Case::needs_test) {
        brief.task.constraints.push(REGRESSION_TEST.to_owned());
    }
    let is_new = |path: &String| {
        divvy_syntax::is_source(path)
            && !files.exists(path)
            && brief.listing.iter().all(|known| !known.ends_with(path))
    };
    // Else a model may only run the new code in a shell.
    let new = brief
        .task
        .outputs
        .iter()
        .cloned()
        .chain(named_paths(&brief.task.instructions, files))
        .find(|path| is_new(path) && !path.contains('*'));
    brief
        .task
        .constraints
        .extend(new.map(|path| format!("{path} does not exist yet; write_file creates a file")));
    brief
}
