//! The status of a run that has nothing left to do, and the reason for it.

use divvy_task_model::{Cause, Evidence, FileChange, NodeStatus, Outcome, State, Status, TestStatus};

use crate::checks::old_failures::old_failures;
use crate::error::Flow;
use crate::workdir::root::Workdir;

const NO_TURN: &str = "no check failed before the work and passes now";

pub(super) fn conclusion(workdir: &Workdir) -> Flow<Outcome> {
    let Workdir { log, path, .. } = workdir;
    if let Some(reason) = log.read(why_failed) {
        return Ok(log.outcome(Status::Failed, reason));
    }
    let (goal, changes, results) = log.read(|state| {
        let changes: Vec<FileChange> = state.changes.values().cloned().collect();
        (state.goal().to_owned(), changes, state.tree[0].results.clone())
    });
    let still_failing = old_failures(workdir, &workdir.files(path)?, (&goal, &changes), &results);
    let Some((cause, reason)) = log.read(|state| why_not_verified(state, &still_failing)) else {
        return Ok(log.outcome(Status::Verified, String::new()));
    };
    let mut outcome = log.outcome(Status::Unverified, reason);
    outcome.cause = Some(cause);
    Ok(outcome)
}

/// For work that was delivered. The first cause that fits is told.
fn why_not_verified(state: &State, still_failing: &[String]) -> Option<(Cause, String)> {
    let root = &state.tree[0];
    if let Some(why) = state.tree.nodes().iter().find_map(|node| node.unfinished.as_ref()) {
        let what = "the model did not finish, so this is its last state that passed, and may lack a part of the goal";
        return Some((Cause::Unfinished, format!("{what}. It ended because {why}")));
    }
    if let Some(how) = &root.changed_tests {
        return Some((Cause::TestsChanged, how.clone()));
    }
    if let Some(first) = still_failing.first() {
        return Some((
            Cause::OldFailures,
            format!("nothing broke, but the goal may mean {first}, which still fails"),
        ));
    }
    if state.doubts().next().is_some() {
        return Some((Cause::Doubted, "nothing broke, but there is a doubt about the change".to_owned()));
    }
    let cause = if root.results.is_empty() { Cause::NoChecks } else { Cause::NoEvidence };
    (state.evidence() == Evidence::None).then(|| (cause, why_no_evidence(state)))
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

fn why_no_evidence(state: &State) -> String {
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
