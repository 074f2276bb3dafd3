//! The baseline of a check that only the work's changes bring in: that of a project below the root, or a linter.

use divvy_task_model::{CheckResult, Event, FileChange, State, between};
use divvy_verifier::{Projects, cannot_run, linters};

use crate::checks::checker::{Checker, timed_check};
use crate::checks::contract::draw_up;
use crate::error::Flow;
use crate::workdir::copies::WorkCopy;
use crate::workdir::root::Workdir;

/// The copy holds `changes`, and is without them while those checks run.
pub(crate) async fn measure_late(checker: &Checker, copy: &WorkCopy<'_>, changes: &[FileChange]) -> Flow<()> {
    let (workdir @ Workdir { config, log, .. }, files) = (copy.workdir, &copy.files);
    let (paths, shell): (Vec<String>, _) =
        (changes.iter().map(|change| change.path.clone()).collect(), &workdir.shell);
    let agreed = log.read(|state| state.contract.clone().unwrap_or_default().linters);
    let mut due = Projects::of(files, shell).checks_below(&paths);
    let touched = linters(&workdir.own_files()?, shell, Some(&paths));
    due.extend(touched.into_iter().filter(|own| agreed.contains(own)));
    due.retain(|check| {
        !log.read(|state| state.baseline.contains_key(check)) && !checker.new_checks.lock().contains(check)
    });
    if due.is_empty() || config.only_checks {
        return Ok(());
    }
    copy.apply(&between(changes, &[]))?;
    let (old, processes) = (Projects::of(files, shell).checks_below(&paths), shell.scope(files.root()));
    for check in due {
        if !old.contains(&check) && !agreed.contains(&check) {
            checker.new_checks.lock().insert(check);
            continue;
        }
        let result = timed_check(checker, &processes, &check, config.check_timeout, false).await?.result;
        let default = old.contains(&check)
            && cannot_run(&result).is_none()
            && !result.timed_out
            && !log.read(|state| is_run_by_root(state, &result));
        if !log.read(|state| state.baseline.contains_key(&check)) {
            log.emit(Event::Baseline { result, default })?;
        }
    }
    copy.apply(changes)?;
    draw_up(workdir, &[])
}

/// Whether an earlier check has named each of its tests by a longer path.
fn is_run_by_root(state: &State, result: &CheckResult) -> bool {
    let known: Vec<&String> = state.baseline.values().flat_map(|before| before.tests.keys()).collect();
    let is_known = |test: &String| {
        known.iter().any(|whole| whole.strip_suffix(test).is_some_and(|start| start.ends_with('/')))
    };
    !result.tests.is_empty() && result.tests.keys().all(is_known)
}
