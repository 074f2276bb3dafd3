//! Checking a group whose children have passed, or a stale leaf, on the workspace as it is.

use divvy_task_model::{Event, FileChange, State};

use crate::checks::checker::Checker;
use crate::checks::judge::Judge;
use crate::checks::required::{RequiredCheck, final_checks, required_checks};
use crate::error::Flow;
use crate::verdict::Verdict;

/// How often a group's checks go back to its integrating leaf.
const MAX_RETURNS: u32 = 3;

pub(crate) async fn check_group(checker: &Checker, index: usize) -> Flow<()> {
    let node = checker.log.id(index);
    let passed = Event::NodePassed {
        node: node.clone(),
        summary: checker.log.read(|state| summary(state, index)),
        millis: 0,
    };
    if index != 0 && checker.log.read(|state| state.tree[index].task.checks.is_empty()) {
        return checker.log.emit(passed);
    }
    let (copy, (latest_results, changes)) = checker
        .workdir
        .fresh_copy(|state| {
            (state.standing.clone(), state.changes.values().cloned().collect::<Vec<FileChange>>())
        })
        .await?;
    let files = checker.workdir.files(&copy.root)?;
    let found = checker.default_checks_of_changes(&files, &changes);
    let (lists, task, tests) = checker.log.read(|state| demands(state, index, found));
    let judge = Judge {
        checker,
        files: &files,
        latest_results: &latest_results,
        task: &task,
        tests: &tests,
        changes: &changes,
        is_partial: index != 0,
        draft_timeouts: None,
    };
    let (mut results, mut short) = (Vec::new(), None);
    for list in &lists {
        if let Verdict::Failed(failure) = judge.run(list, &mut results).await? {
            short.get_or_insert((list, failure));
        }
    }
    checker.log.emit(Event::Checked { node: node.clone(), results })?;
    let Some((list, failure)) = short else { return checker.log.emit(passed) };
    if checker.log.read(|state| state.tree[index].is_leaf()) {
        return checker.log.emit(Event::AttemptFailed { node, failure });
    }
    let (integrator, returns) =
        checker.log.read(|state| (state.tree.integrator(index), state.tree[index].returns));
    checker.log.emit(match integrator {
        Some(leaf) if returns < MAX_RETURNS => {
            let checks = list.iter().map(|check| check.command.clone()).collect();
            Event::Reopened { node: checker.log.id(leaf), group: node, checks, failure }
        }
        Some(_) => Event::NodeFailed { node, reason: format!("the checks passed for the integrating task {MAX_RETURNS} times, but on the delivered files {}", failure.summary) },
        None => Event::NodeFailed { node, reason: format!("every task passed, but {}; no task has \"integrates\": true to mend that", failure.summary) },
    })
}

/// The lists of checks, the task's text, and the tests that were promised.
fn demands(
    state: &State,
    index: usize,
    found: Vec<String>,
) -> (Vec<Vec<RequiredCheck>>, String, Vec<String>) {
    let task = state.tree[index].task.instructions.clone();
    if index != 0 {
        return (vec![required_checks(state, index, &[])], task, Vec::new());
    }
    let tests = state.tree.nodes().iter().flat_map(|node| node.task.tests.clone()).collect();
    (final_checks(state, &[state.defaults.clone(), found].concat()), task, tests)
}

fn summary(state: &State, index: usize) -> String {
    if state.tree[index].is_leaf() {
        return state.tree[index].summary.clone();
    }
    let children = state.tree[index].children.iter().take(6);
    children.map(|&child| state.tree[child].summary.as_str()).collect::<Vec<_>>().join(" ")
}
