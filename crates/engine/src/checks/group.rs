//! Checking a group whose children have passed, or a leaf that is stale or has failed, on the workspace as it is.

use divvy_task_model::{CheckResult, Event, FailureKind, FileChange, State, gained};

use crate::checks::checker::Checker;
use crate::checks::judge::Judge;
use crate::checks::required::{RequiredCheck, final_checks, required_checks};
use crate::checks::test_side::{Reliance, TestSide};
use crate::error::Flow;
use crate::verdict::{Verdict, failure};

/// How often a group's checks go back to its integrating leaf.
const MAX_RETURNS: u32 = 3;

pub(crate) async fn check_group(checker: &Checker, index: usize) -> Flow<()> {
    let node = checker.workdir.log.id(index);
    let passed = Event::NodePassed {
        node: node.clone(),
        summary: checker.workdir.log.read(|state| summary(state, index)),
        millis: 0,
    };
    if index != 0 && checker.workdir.log.read(|state| state.tree[index].task.checks.is_empty()) {
        return checker.workdir.log.emit(passed);
    }
    let (copy, (latest_results, changes)) = checker
        .workdir
        .fresh_copy(|state| {
            (state.standing.clone(), state.changes.values().cloned().collect::<Vec<FileChange>>())
        })
        .await?;
    let files = checker.workdir.files(&copy.root)?;
    let found = checker.default_checks_of_changes(&files, &changes);
    let (lists, task, tests) = checker.workdir.log.read(|state| demands(state, index, found));
    let side = TestSide::of(&checker.workdir, &files, &changes)?;
    let judge = Judge {
        checker,
        files: &files,
        latest_results: &latest_results,
        known: &[],
        task: &task,
        tests: &tests,
        changes: &changes,
        may_drop_tests: side.may_drop_tests,
        is_blind: false,
        is_partial: index != 0,
        draft_timeouts: None,
        limit: checker.workdir.config.check_timeout,
    };
    let (mut results, mut short) = (Vec::new(), None);
    let fingerprint = copy.fingerprint().await?;
    for list in &lists {
        let known = &checker.workdir.log.read(|state| checker.passes.of(state, fingerprint.as_deref(), list));
        if let Verdict::Failed(failure) = (Judge { known, ..judge }).run(list, &mut results).await? {
            short.get_or_insert((list, failure));
        }
    }
    let mut later = Vec::new();
    if let Some(list) = lists.first().filter(|_| index == 0 && short.is_none()) {
        // A leaf has answered only for its own checks.
        let reliance = side.second_run(checker, (&copy, &files), &results).await?;
        later.extend(side.remarks(&reliance).into_iter().map(|text| Event::Warning { text }));
        match reliance {
            Reliance::None => {}
            Reliance::OnChangedTests(text) => later.push(Event::TestsChanged { node: node.clone(), text }),
            Reliance::OnChangedEvidence(why) => short = Some((list, failure(FailureKind::Checks, why))),
        }
    }
    checker.workdir.log.emit(Event::Checked { node: node.clone(), results })?;
    later.into_iter().try_for_each(|event| checker.workdir.log.emit(event))?;
    let Some((list, failure)) = short else { return checker.workdir.log.emit(passed) };
    if checker.workdir.log.read(|state| state.tree[index].is_leaf()) {
        return checker.workdir.log.emit(Event::AttemptFailed { node, failure });
    }
    let (integrator, returns) =
        checker.workdir.log.read(|state| (state.tree.integrator(index), state.tree[index].returns));
    checker.workdir.log.emit(match integrator {
        Some(leaf) if returns < MAX_RETURNS => {
            let checks = list.iter().map(|check| check.command.clone()).collect();
            Event::Reopened { node: checker.workdir.log.id(leaf), group: node, checks, failure }
        }
        Some(_) => Event::NodeFailed { node, reason: format!("the checks passed for the integrating task {MAX_RETURNS} times, but on the delivered files {}", failure.summary) },
        None => Event::NodeFailed { node, reason: format!("every task passed, but {}; no task has \"integrates\": true to mend that", failure.summary) },
    })
}

/// Other work may have mended what a leaf failed at. It then passes, if its own checks show that.
pub(crate) async fn check_failed_leaf(checker: &Checker, index: usize) -> Flow<()> {
    let look = |state: &State| {
        let changes: Vec<FileChange> = state.changes.values().cloned().collect();
        (
            state.tree[index].clone(),
            required_checks(state, index, &state.defaults),
            state.standing.clone(),
            changes,
        )
    };
    let (copy, (node, required, latest_results, changes)) = checker.workdir.fresh_copy(look).await?;
    let (files, mut results) = (checker.workdir.files(&copy.root)?, Vec::new());
    let judge = Judge {
        checker,
        files: &files,
        latest_results: &latest_results,
        known: &[],
        task: &node.task.instructions,
        tests: &node.task.tests,
        changes: &changes,
        may_drop_tests: checker.workdir.config.allow_test_edits,
        is_blind: true,
        is_partial: false,
        draft_timeouts: None,
        limit: checker.workdir.config.check_timeout,
    };
    let verdict = judge.run(&required, &mut results).await?;
    let is_own = |now: &CheckResult| {
        node.task.integrates || !node.task.tests.is_empty() || node.task.checks.contains(&now.command)
    };
    let is_shown = checker.workdir.log.read(|state| {
        results.iter().any(|now| {
            let failed = node.failed_check.as_ref().filter(|failed| failed.command == now.command);
            let before = failed.or(state.baseline.get(&now.command).filter(|_| is_own(now)));
            before.is_some_and(|before| gained(before, now, state.flaky.get(&now.command)))
        })
    });
    let id = node.task.id;
    checker.workdir.log.emit(Event::Checked { node: id.clone(), results })?;
    checker.workdir.log.emit(match verdict {
        Verdict::Passed if is_shown => {
            Event::NodePassed { node: id, summary: "Later work made its checks pass.".into(), millis: 0 }
        }
        Verdict::Passed => Event::NodeFailed { node: id, reason: node.summary },
        Verdict::Failed(failure) => Event::NodeFailed { node: id, reason: failure.summary },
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
    let tests = state
        .tree
        .nodes()
        .iter()
        .filter(|node| !node.status.is_omitted() && !state.has_lost_tasks(node))
        .flat_map(|node| node.task.tests.clone())
        .collect();
    (final_checks(state, &[state.defaults.clone(), found].concat()), task, tests)
}

fn summary(state: &State, index: usize) -> String {
    if state.tree[index].is_leaf() {
        return state.tree[index].summary.clone();
    }
    let children = state.tree[index].children.iter().take(6);
    children.map(|&child| state.tree[child].summary.as_str()).collect::<Vec<_>>().join(" ")
}
