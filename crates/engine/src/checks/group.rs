//! Checking a group whose children have passed, or a leaf that is stale or has failed, on the workspace as it is.

use std::collections::BTreeMap;

use divvy_task_model::{CheckResult, Event, FailureKind, FileChange, State, Task, gained};
use itertools::Itertools;

use crate::checks::checker::Checker;
use crate::checks::judge::Judge;
use crate::checks::required::{RequiredCheck, final_checks, required_checks};
use crate::checks::test_side::{Reliance, TestSide};
use crate::error::Flow;
use crate::hurdle::{Hurdle, failure};

/// How often a group's checks go back to its integrating leaf.
const MAX_RETURNS: u32 = 3;

pub(crate) async fn check_group(checker: &Checker, index: usize) -> Flow<()> {
    let (log, node) = (&checker.workdir.log, checker.workdir.log.id(index));
    let passed =
        Event::NodePassed { node: node.clone(), summary: log.read(|state| summary(state, index)), millis: 0 };
    if index != 0 && log.read(|state| state.tree[index].task.checks.is_empty()) {
        return log.emit(passed);
    }
    let (copy, (latest_results, changes)) = checker.workdir.fresh_copy(delivered).await?;
    let found = checker.default_checks_of_changes(&copy.files, &changes);
    let (lists, task) = log.read(|state| demands(state, index, found));
    let side = TestSide::of(&copy, &changes)?;
    let mut judge = Judge::new(checker, &copy, &latest_results, &task, &changes);
    (judge.may_drop_tests, judge.is_partial) = (side.may_drop_tests, index != 0);
    let (mut results, mut short) = (Vec::new(), None);
    let fingerprint = copy.fingerprint().await?;
    for list in &lists {
        let known = &log.read(|state| checker.passes.of(state, fingerprint.as_deref(), list));
        if let Hurdle::Failed(failure) = (Judge { known, ..judge }).run(list, &mut results).await? {
            short.get_or_insert((list, failure));
        }
    }
    let mut later = Vec::new();
    if let Some(list) = lists.first().filter(|_| index == 0 && short.is_none()) {
        // A leaf has answered only for its own checks.
        let reliance = side.second_run(checker, &copy, &results).await?;
        later.extend(side.remarks(&reliance).into_iter().map(|text| Event::Warning { text }));
        match reliance {
            Reliance::None => {}
            Reliance::OnChangedTests(text) => later.push(Event::TestsChanged { node: node.clone(), text }),
            Reliance::OnChangedEvidence(why) => short = Some((list, failure(FailureKind::Checks, why))),
        }
    }
    log.emit(Event::Checked { node: node.clone(), results })?;
    later.into_iter().try_for_each(|event| log.emit(event))?;
    let Some((list, failure)) = short else { return log.emit(passed) };
    if log.read(|state| state.tree[index].is_leaf()) {
        return log.emit(Event::AttemptFailed { node, failure });
    }
    let (integrator, returns) = log.read(|state| (state.tree.integrator(index), state.tree[index].returns));
    log.emit(match integrator {
        Some(leaf) if returns < MAX_RETURNS => {
            let checks = list.iter().map(|check| check.command.clone()).collect();
            Event::Reopened { node: log.id(leaf), group: node, checks, failure }
        }
        Some(_) => Event::NodeFailed { node, reason: format!("the checks passed for the integrating task {MAX_RETURNS} times, but on the delivered files {}", failure.summary) },
        None => Event::NodeFailed { node, reason: format!("every task passed, but {}; no task has \"integrates\": true to mend that", failure.summary) },
    })
}

/// Other work may have mended what a leaf failed at. It then passes, if its own checks show that.
pub(crate) async fn check_failed_leaf(checker: &Checker, index: usize) -> Flow<()> {
    let log = &checker.workdir.log;
    let look = |state: &State| {
        (state.tree[index].clone(), required_checks(state, index, &state.defaults), delivered(state))
    };
    let (copy, (node, required, (latest_results, changes))) = checker.workdir.fresh_copy(look).await?;
    let (mut judge, mut results) =
        (Judge::new(checker, &copy, &latest_results, &node.task, &changes), Vec::new());
    (judge.may_drop_tests, judge.is_blind) = (checker.workdir.config.allow_test_edits, true);
    let hurdle = judge.run(&required, &mut results).await?;
    let is_own = |now: &CheckResult| {
        node.task.integrates || !node.task.tests.is_empty() || node.task.checks.contains(&now.command)
    };
    let is_shown = log.read(|state| {
        results.iter().any(|now| {
            let failed = node.failed_check.as_ref().filter(|failed| failed.command == now.command);
            let before = failed.or(state.baseline.get(&now.command).filter(|_| is_own(now)));
            before.is_some_and(|before| gained(before, now, state.flaky.get(&now.command)))
        })
    });
    let id = node.task.id;
    log.emit(Event::Checked { node: id.clone(), results })?;
    log.emit(match hurdle {
        Hurdle::Passed if is_shown => {
            Event::NodePassed { node: id, summary: "Later work made its checks pass.".into(), millis: 0 }
        }
        Hurdle::Passed => Event::NodeFailed { node: id, reason: node.summary },
        Hurdle::Failed(failure) => Event::NodeFailed { node: id, reason: failure.summary },
    })
}

/// The latest result of each check, and the session's changes.
fn delivered(state: &State) -> (BTreeMap<String, CheckResult>, Vec<FileChange>) {
    (state.standing.clone(), state.changes.values().cloned().collect())
}

/// The lists of checks, and the task with the tests that were promised.
fn demands(state: &State, index: usize, found: Vec<String>) -> (Vec<Vec<RequiredCheck>>, Task) {
    let mut task = Task::new("", &state.tree[index].task.instructions);
    if index != 0 {
        return (vec![required_checks(state, index, &[])], task);
    }
    let whole =
        state.tree.nodes().iter().filter(|node| !node.status.is_omitted() && !state.has_lost_tasks(node));
    task.tests = whole.flat_map(|node| node.task.tests.clone()).collect();
    (final_checks(state, &[state.defaults.clone(), found].concat()), task)
}

fn summary(state: &State, index: usize) -> String {
    if state.tree[index].is_leaf() {
        return state.tree[index].summary.clone();
    }
    let children = state.tree[index].children.iter().take(6);
    children.map(|&child| state.tree[child].summary.as_str()).join(" ")
}
