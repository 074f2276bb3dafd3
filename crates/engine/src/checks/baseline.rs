//! Running each check before the work that it is to judge.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use divvy_task_model::{CheckResult, Event, Evidence, NodeStatus, State, TestStatus};
use divvy_verifier::{Checked, cannot_run, default_checks, run_check, selecting, trace};

use super::judge::note_flaky;
use super::timing::timed_check;
use super::{Duty, duties, vetting};
use crate::error::Flow;
use crate::run::{Run, lock};
use crate::suspects::note_traces;

/// A failure may be chance, and would then turn into false evidence. So it is run again, unless it takes longer than this.
const REPEATED_UP_TO: Duration = Duration::from_secs(60);

/// Tests, of which a small project has fewer.
const TRACED_FROM: usize = 8;

/// Runs the checks that have no baseline yet.
pub(crate) async fn take_baseline(run: &Run) -> Flow<()> {
    vetting::drop_refused(run).await?;
    measure(run).await?;
    if vetting::mend_faulty(run).await? { measure(run).await } else { Ok(()) }
}

async fn measure(run: &Run) -> Flow<()> {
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
            let (check, started) = (
                || timed_check(run, &processes, &command, run.config().check_timeout, !default),
                Instant::now(),
            );
            let Checked { result, output } = check().await?;
            if run.read(|state| state.baseline.contains_key(&command)) {
                continue;
            }
            let failing: Vec<String> = result.tests_with(TestStatus::Failed).map(str::to_owned).collect();
            let failing_alone = selecting(&command, &failing).filter(|_| is_worth_tracing(&result));
            let broken = cannot_run(&result).map(str::to_owned);
            match (&broken, run.read(|state| state.owners.get(&command).copied())) {
                (Some(_), Some(Evidence::Model)) => {}
                (Some(line), Some(Evidence::User)) => {
                    run.warn(format!("the check `{command}` cannot run: {line}"))?
                }
                (Some(line), _) => {
                    run.warn(format!("the check `{command}` cannot run, and is left out: {line}"))?
                }
                _ if !result.passed && result.exit_code.is_some() && started.elapsed() < REPEATED_UP_TO => {
                    let alone = match &failing_alone {
                        Some(alone) => {
                            Some(run_check(&processes, alone, run.config().check_timeout, true).await?.result)
                        }
                        None => None,
                    };
                    let fail_again = |alone: CheckResult| {
                        failing.iter().all(|test| alone.tests.get(test) == Some(&TestStatus::Failed))
                    };
                    if !alone.is_some_and(fail_again) {
                        note_flaky(run, &result, &check().await?.result)?
                    }
                }
                _ => {}
            }
            if is_worth_tracing(&result) && started.elapsed() < REPEATED_UP_TO {
                let traced = trace(
                    &processes,
                    failing_alone.as_ref().unwrap_or(&command),
                    REPEATED_UP_TO.min(run.config().check_timeout) * 2,
                )
                .await?;
                note_traces(run, &run.files(&bench.root)?, &traced);
            }
            if !result.passed {
                lock(&run.baseline_logs).insert(command.clone(), output);
            }
            run.emit(Event::Baseline { result, default: default && broken.is_none() })?;
        }
    }
    Ok(())
}

/// A bug is found by what its tests run that the others do not. Unfinished functions show by themselves.
pub(crate) fn is_worth_tracing(result: &CheckResult) -> bool {
    result.tests.len() >= TRACED_FROM
        && result.tests_with(TestStatus::Failed).next().is_some()
        && !result.causes.iter().any(|cause| cause.contains("NotImplementedError"))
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
