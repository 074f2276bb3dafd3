//! Checking a group whose children have passed, or a stale leaf, on the workspace as it is.

use divvy_task_model::{Event, FileChange, State};
use divvy_verifier::default_checks;

use crate::checks::{Duty, Judge, duties, final_duties};
use crate::error::Flow;
use crate::run::Run;

/// How often a group's checks go back to its integrating leaf.
const MAX_RETURNS: u32 = 3;

pub(crate) async fn verify(run: &Run, index: usize) -> Flow<()> {
    let node = run.id(index);
    let passed =
        Event::NodePassed { node: node.clone(), summary: run.read(|state| summary(state, index)), millis: 0 };
    if index != 0 && run.read(|state| state.tree[index].task.checks.is_empty()) {
        return run.emit(passed);
    }
    let (bench, (standing, changes)) = run
        .fresh_bench(|state| {
            (state.standing.clone(), state.changes.values().cloned().collect::<Vec<FileChange>>())
        })
        .await?;
    let files = run.files(&bench.root)?;
    let found = default_checks(&files, &run.shell);
    let (lists, task, tests) = run.read(|state| demands(state, index, found));
    let judge = Judge {
        run,
        files: &files,
        standing: &standing,
        task: &task,
        tests: &tests,
        changes: &changes,
        is_partial: index != 0,
        draft_timeouts: None,
    };
    let (mut results, mut short) = (Vec::new(), None);
    for list in &lists {
        let failure = judge.run(list, &mut results).await?;
        short = short.or(failure.map(|failure| (list, failure)));
    }
    run.emit(Event::Checked { node: node.clone(), results })?;
    let Some((list, failure)) = short else { return run.emit(passed) };
    if run.read(|state| state.tree[index].is_leaf()) {
        return run.emit(Event::AttemptFailed { node, failure });
    }
    let (integrator, returns) = run.read(|state| (state.tree.integrator(index), state.tree[index].returns));
    run.emit(match integrator {
        Some(leaf) if returns < MAX_RETURNS => {
            let checks = list.iter().map(|duty| duty.command.clone()).collect();
            Event::Reopened { node: run.id(leaf), group: node, checks, failure }
        }
        Some(_) => Event::NodeFailed { node, reason: format!("the checks passed for the integrating task {MAX_RETURNS} times, but on the delivered files {}", failure.summary) },
        None => Event::NodeFailed { node, reason: format!("every task passed, but {}; no task has \"integrates\": true to mend that", failure.summary) },
    })
}

/// The lists of checks, the task's text, and the tests that were promised.
fn demands(state: &State, index: usize, found: Vec<String>) -> (Vec<Vec<Duty>>, String, Vec<String>) {
    let task = state.tree[index].task.instructions.clone();
    if index != 0 {
        return (vec![duties(state, index, &[])], task, Vec::new());
    }
    let tests = state.tree.nodes().iter().flat_map(|node| node.task.tests.clone()).collect();
    (final_duties(state, &[state.defaults.clone(), found].concat()), task, tests)
}

fn summary(state: &State, index: usize) -> String {
    if state.tree[index].is_leaf() {
        return state.tree[index].summary.clone();
    }
    let children = state.tree[index].children.iter().take(6);
    children.map(|&child| state.tree[child].summary.as_str()).collect::<Vec<_>>().join(" ")
}
