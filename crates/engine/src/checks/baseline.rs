//! Running each check before the work that it is to judge.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use divvy_analysis::named_traces;
use divvy_task_model::{CheckResult, Event, Evidence, State};
use divvy_verifier::{Checked, cannot_run, checks_behind, is_worth_tracing, selecting, trace};
use divvy_workspace::{Files, Processes};

use crate::checks::checker::{Checker, timed_check};
use crate::checks::judge::{fail_alone, note_flaky};
use crate::checks::required::{RequiredCheck, required_checks};
use crate::error::Flow;

/// A failure may be chance, and would then turn into false evidence. So it is run again, unless it takes longer than this.
const REPEATED_UP_TO: Duration = Duration::from_secs(60);

const NO_TESTS: &str =
    "no tests were found, so a wrong change may go unnoticed; give the command that runs them with --check";

/// Runs the checks that have no baseline yet.
pub(crate) async fn measure(checker: &Checker) -> Flow<()> {
    let (workdir, log) = (&checker.workdir, &checker.workdir.log);
    // A first look at a mirror may change how its checks are run.
    if !workdir.shell.has_namespaces() && log.read(|state| state.baseline.is_empty()) {
        workdir.fresh_copy(|_| ()).await?;
    }
    // What the work has added to the project is no default that it had.
    let defaults = match log.read(|state| state.changes.is_empty()) {
        true => checker.default_checks_of_goal(&workdir.own_files()?),
        false => Vec::new(),
    };
    let lists = log.read(|state| unmeasured(state, &defaults));
    if lists.is_empty() {
        return Ok(());
    }
    let (copy, ()) = workdir.fresh_copy(|_| ()).await?;
    for list in lists {
        let (processes, mut list) = (copy.processes(), VecDeque::from(list));
        while let Some(check) = list.pop_front() {
            let behind = measure_one(checker, &copy.files, &processes, &check).await?;
            list.extend(behind.into_iter().map(|command| RequiredCheck {
                command,
                whole: false,
                is_relaxed: false,
                ..check
            }));
        }
    }
    if !defaults.is_empty() && log.read(has_found_no_tests) {
        log.warn(NO_TESTS.to_owned())?;
    }
    Ok(())
}

/// Gives the checks that a failing script of the project has kept from running.
async fn measure_one(
    checker: &Checker,
    files: &Files,
    processes: &Processes,
    check: &RequiredCheck,
) -> Flow<Vec<String>> {
    let &RequiredCheck { ref command, default, only_guards, .. } = check;
    let (log, limit, started) = (&checker.workdir.log, checker.workdir.config.check_timeout, Instant::now());
    let run = || timed_check(checker, processes, command, limit, !default);
    let Checked { result, output } = run().await?;
    if log.read(|state| state.baseline.contains_key(command)) {
        return Ok(Vec::new());
    }
    let is_unexplained = default && !result.passed && result.tests.is_empty();
    let behind = if is_unexplained { checks_behind(command, files.root()) } else { Vec::new() };
    let failing: Vec<String> = result.failing().map(str::to_owned).collect();
    let failing_alone = selecting(command, &failing).filter(|_| is_worth_tracing(&result));
    // A suite that is too slow may be just why the user has named a part of it.
    let too_slow = result.causes.first().filter(|_| only_guards && result.timed_out);
    let broken = cannot_run(&result).map(str::to_owned).or(too_slow.cloned());
    match (&broken, log.read(|state| state.owner(command))) {
        (Some(_), Some(Evidence::Model)) => {}
        (Some(line), Some(Evidence::User)) => {
            log.warn(format!("the check `{command}` cannot run: {line}"))?
        }
        (Some(line), _) => log.warn(format!("the check `{command}` cannot run, and is left out: {line}"))?,
        _ if !result.passed && result.exit_code.is_some() && started.elapsed() < REPEATED_UP_TO => {
            let is_steady =
                failing_alone.is_some() && fail_alone(processes, command, &failing, limit).await?;
            if !is_steady {
                note_flaky(checker, &result, &run().await?.result)?
            }
        }
        _ => {}
    }
    if !only_guards && is_worth_tracing(&result) && started.elapsed() < REPEATED_UP_TO {
        let narrowest = failing_alone.as_ref().unwrap_or(command);
        let traced = trace(processes, narrowest, &failing, REPEATED_UP_TO.min(limit) * 2).await?;
        let named = named_traces(checker.workdir.index(), files, &traced);
        checker.traces.lock().extend(named);
    }
    if !result.passed {
        checker.baseline_logs.lock().insert(command.clone(), output);
    }
    log.emit(Event::Baseline { result, default: default && broken.is_none() })?;
    Ok(behind)
}

fn has_found_no_tests(state: &State) -> bool {
    let shows_none =
        |result: &CheckResult| result.passed && result.tests.is_empty() && result.tests_run <= Some(0);
    state.owners.values().all(|owner| *owner == Evidence::Existing) && state.baseline.values().all(shows_none)
}

/// A check may rely on the one before it, so a list that has a new one is run whole.
fn unmeasured(state: &State, defaults: &[String]) -> Vec<Vec<RequiredCheck>> {
    let open = (0..state.tree.nodes().len()).filter(|&index| !state.tree[index].status.is_settled());
    let mut known: HashSet<String> = state.baseline.keys().cloned().collect();
    let lists = open.flat_map(|index| {
        let (own, found): (Vec<_>, Vec<_>) =
            required_checks(state, index, defaults).into_iter().partition(|check| !check.default);
        [own, found]
    });
    lists.filter(|list| list.iter().filter(|check| known.insert(check.command.clone())).count() > 0).collect()
}
