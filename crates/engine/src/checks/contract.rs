//! Drawing up the contract from the flags, the plan and the baseline.

use divvy_analysis::mentions;
use divvy_task_model::{CheckResult, Contract, Event, Evidence};
use divvy_verifier::linters;
use itertools::Itertools;

use crate::checks::old_failures::old_failures;
use crate::checks::required::{final_checks, is_relaxed};
use crate::error::Flow;
use crate::workdir::root::Workdir;

/// Records the contract, if it has changed. `approved` are files of tests to whose change a person has just said yes.
pub(crate) fn draw_up(workdir: &Workdir, approved: &[String]) -> Flow<()> {
    let (log, files) = (&workdir.log, workdir.own_files()?);
    let (mut contract, old) = (Contract::default(), log.read(|state| state.contract.clone()));
    let (goal, baseline) = log.read(|state| {
        let checks = final_checks(state, &state.defaults).concat().into_iter().map(|check| check.command);
        for check in checks.unique() {
            match state.owner(&check) {
                Some(Evidence::User) if is_relaxed(state, &check) => contract.guards.push(check),
                Some(Evidence::User) => contract.required.push(check),
                Some(Evidence::Existing) => contract.guards.push(check),
                _ => {}
            }
        }
        contract.test_edits.planned = state.users_tasks().flat_map(|task| task.outputs.clone()).collect();
        contract.omitted = state.omitted_tasks().map(|task| task.id.clone()).collect();
        let baseline = contract.guards.iter().filter_map(|check| state.baseline.get(check).cloned());
        (state.aim(), baseline.collect::<Vec<CheckResult>>())
    });
    contract.must_turn = old_failures(workdir, &files, (&goal, &[]), &baseline).into_iter().collect();
    let is_given = |linter: &String| {
        let words = linter.rsplit('/').next().unwrap_or_default().split(' ');
        let program = words.into_iter().find(|word| *word != "cargo").unwrap_or_default();
        contract.required.iter().any(|check| mentions(check, program))
    };
    contract.linters = match &old {
        // The work cannot take a linter away by removing its settings.
        Some(old) if log.read(|state| !state.changes.is_empty() || !state.unsettled.is_empty()) => {
            old.linters.clone()
        }
        _ if workdir.config.only_checks => Vec::new(),
        _ => linters(&files, &workdir.shell, None).into_iter().filter(|linter| !is_given(linter)).collect(),
    };
    contract.test_edits.any = workdir.config.allow_test_edits;
    contract.test_edits.approved =
        old.iter().flat_map(|old| &old.test_edits.approved).chain(approved).cloned().collect();
    if old.as_ref() == Some(&contract) { Ok(()) } else { log.emit(Event::Contracted { contract }) }
}
