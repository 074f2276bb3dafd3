//! The status of a run that has nothing left to do.

use std::collections::BTreeSet;

use divvy_task_model::{FileChange, Outcome, Status, Verdict, verdict};

use crate::checks::old_failures::old_failures;
use crate::error::Flow;
use crate::workdir::root::Workdir;

pub(super) fn conclusion(workdir: &Workdir) -> Flow<Outcome> {
    let log = &workdir.log;
    let (contract, mut work) = log.read(|state| (state.contract.clone().unwrap_or_default(), state.work()));
    let (goal, changes, results) = log.read(|state| {
        let changes: Vec<FileChange> = state.changes.values().cloned().collect();
        (state.aim(), changes, state.tree[0].results.clone())
    });
    let scope =
        BTreeSet::from_iter(old_failures(workdir, &workdir.own_files()?, (&goal, &changes), &results));
    (work.into_scope, work.out_of_scope) = (&scope - &contract.must_turn, &contract.must_turn - &scope);
    let mut outcome = log.outcome(Status::Failed, String::new());
    match log.read(|state| verdict(&contract, &work, &state.results())) {
        Verdict::Verified(evidence) => (outcome.status, outcome.evidence) = (Status::Verified, evidence),
        Verdict::Unverified(cause, reason) => {
            (outcome.status, outcome.cause, outcome.reason) = (Status::Unverified, Some(cause), reason)
        }
        Verdict::Failed(reason) => outcome.reason = reason,
    }
    Ok(outcome)
}
