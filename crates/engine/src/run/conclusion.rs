//! The status of a run that has nothing left to do, and the reason for it.

use divvy_analysis::scope;
use divvy_task_model::{Cause, CheckResult, Evidence, NodeStatus, Outcome, State, Status, TestStatus};

use crate::error::Flow;
use crate::workdir::root::Workdir;

const NO_TURN: &str = "no check failed before the work and passes now";

pub(super) fn conclusion(workdir: &Workdir) -> Flow<Outcome> {
    let Workdir { log, path, .. } = workdir;
    if let Some(reason) = log.read(why_failed) {
        return Ok(log.outcome(Status::Failed, reason));
    }
    let unverified = |cause: Cause, reason: String| {
        let mut outcome = log.outcome(Status::Unverified, reason);
        outcome.cause = Some(cause);
        outcome
    };
    if let Some(why) = log.read(|state| state.tree.nodes().iter().find_map(|node| node.unfinished.clone())) {
        let reason = format!(
            "the model did not finish, so this is its last state that passed, and may lack a part of the goal. It ended because {why}"
        );
        return Ok(unverified(Cause::Unfinished, reason));
    }
    let (evidence, goal, results) =
        log.read(|state| (state.evidence(), state.goal().to_owned(), state.tree[0].results.clone()));
    let files = workdir.files(path)?;
    let may_be_meant =
        |result: &CheckResult| !scope(result, &goal, &[], &files, workdir.index(), &log.store).is_known;
    Ok(match evidence {
        Evidence::None => unverified(
            if results.is_empty() { Cause::NoChecks } else { Cause::NoEvidence },
            log.read(why_unverified),
        ),
        Evidence::Model if results.iter().any(may_be_meant) => {
            let why =
                "only the model's own check has turned, and the goal may mean the tests that still fail";
            unverified(Cause::OldFailures, why.to_owned())
        }
        _ => log.outcome(Status::Verified, String::new()),
    })
}

fn why_failed(state: &State) -> Option<String> {
    let mut failed = state.tree.nodes().iter().filter(|node| node.status == NodeStatus::Failed);
    let first = failed.next().map(|node| match node.parent {
        Some(_) => format!("task `{}` failed: {}", node.task.id, node.summary),
        None => node.summary.clone(),
    });
    let more =
        Some(failed.count()).filter(|&count| count > 0).map(|count| format!(" (and {count} more failed)"));
    (state.tree[0].status != NodeStatus::Passed)
        .then(|| first.unwrap_or_default() + &more.unwrap_or_default())
}

fn why_unverified(state: &State) -> String {
    let results = &state.tree[0].results;
    let passing = results.iter().filter(|result| result.passed).map(|result| {
        let command: String = result.command.replace('\n', "; ").chars().take(60).collect();
        match result.tests_with(TestStatus::Passed).count() {
            count @ 2.. => format!("`{command}` passes with {count} tests"),
            _ => format!("`{command}` passes"),
        }
    });
    let passing = passing.take(3).collect::<Vec<_>>().join(" and ");
    match &state.edited_package {
        Some(path) => format!("a command has changed {path}, so the checks may pass only by that"),
        None if state.changes.is_empty() => "nothing was changed".to_owned(),
        None if !state.flaky.is_empty() => format!("{NO_TURN}, flaky ones aside"),
        None if results.is_empty() => "there was no check".to_owned(),
        None if passing.is_empty() => NO_TURN.to_owned(),
        None => format!("{passing}, so nothing broke; but {NO_TURN}, so none shows that the goal is met"),
    }
}
