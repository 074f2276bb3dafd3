//! What failed before the work, still fails, and may be what the goal means.

use divvy_analysis::scope;
use divvy_task_model::{CheckResult, Evidence, FileChange};
use divvy_workspace::Files;

use crate::checks::required::{has_goal_check, is_relaxed};
use crate::workdir::root::Workdir;

/// By name. A check that names no tests stands for itself. Where the user has given a check, that is the goal.
pub(crate) fn old_failures(
    workdir: &Workdir,
    files: &Files,
    (task, changes): (&str, &[FileChange]),
    results: &[CheckResult],
) -> Vec<String> {
    let log = &workdir.log;
    let is_projects = |result: &&CheckResult| {
        log.read(|state| match state.owner(&result.command) {
            Some(Evidence::User) => is_relaxed(state, &result.command),
            owner => !has_goal_check(state) && owner == Some(Evidence::Existing),
        })
    };
    let names = |result: &CheckResult| match result.failing().next() {
        Some(_) => Vec::from_iter(scope(result, task, changes, (files, workdir.index()), &log.store).tests),
        None => result.failures(),
    };
    let is_wanted =
        |test: &String| log.read(|state| state.omitted_tasks().all(|task| !task.tests.contains(test)));
    results
        .iter()
        .filter(|result| !result.passed)
        .filter(is_projects)
        .flat_map(names)
        .filter(is_wanted)
        .collect()
}
