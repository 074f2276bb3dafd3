//! Running each check before the work that it is to judge.

use std::collections::HashSet;

use divvy_task_model::{Event, Evidence, NodeStatus, State};
use divvy_verifier::{Checked, cannot_run, default_checks};

use super::timing::timed_check;
use super::{Duty, duties};
use crate::error::Flow;
use crate::run::{Run, lock};

/// Runs the checks that have no baseline yet.
pub(crate) async fn take_baseline(run: &Run) -> Flow<()> {
    // What the work has added to the project is no default that it had.
    let defaults = match run.read(|state| state.changes.is_empty()) {
        true => default_checks(&run.files(&run.workspace)?, &run.shell),
        false => Vec::new(),
    };
    let lists = run.read(|state| unmeasured(state, &defaults));
    if lists.is_empty() {
        return Ok(());
    }
    let (bench, ()) = run.fresh_bench(|_| ()).await?;
    for list in lists {
        let processes = run.shell.scope(&bench.root);
        for Duty { command, default, .. } in list {
            let Checked { result, output } =
                timed_check(run, &processes, &command, run.config().check_timeout, !default).await?;
            if run.read(|state| state.baseline.contains_key(&command)) {
                continue;
            }
            let broken = cannot_run(&result).map(str::to_owned);
            if let Some(line) = &broken {
                let is_users = run.read(|state| state.owners.get(&command) == Some(&Evidence::User));
                run.warn(format!(
                    "the check `{command}` cannot run{}: {line}",
                    if is_users { "" } else { ", and is left out" }
                ))?;
            }
            if !result.passed {
                lock(&run.baseline_logs).insert(command, output);
            }
            run.emit(Event::Baseline { result, default: default && broken.is_none() })?;
        }
    }
    Ok(())
}

/// A check may rely on the one before it, so a list that has a new one is run whole.
fn unmeasured(state: &State, defaults: &[String]) -> Vec<Vec<Duty>> {
    let open = (0..state.tree.nodes().len()).filter(|&index| state.tree[index].status != NodeStatus::Passed);
    let mut known: HashSet<String> = state.baseline.keys().cloned().collect();
    let lists = open.flat_map(|index| {
        let (own, found): (Vec<_>, Vec<_>) =
            duties(state, index, defaults).into_iter().partition(|duty| !duty.default);
        [own, found]
    });
    lists.filter(|list| list.iter().filter(|duty| known.insert(duty.command.clone())).count() > 0).collect()
}
