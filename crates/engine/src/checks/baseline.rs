//! Running each check before the work that it is to judge.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use divvy_analysis::named_traces;
use divvy_task_model::{CheckResult, Event, Evidence, State, TestStatus};
use divvy_verifier::{Checked, cannot_run, checks_behind, is_worth_tracing, selecting, trace};

use crate::checks::checker::{Checker, timed_check};
use crate::checks::judge::{fail_alone, note_flaky};
use crate::checks::required::{RequiredCheck, required_checks};
use crate::error::Flow;
use crate::sync::lock;

/// A failure may be chance, and would then turn into false evidence. So it is run again, unless it takes longer than this.
const REPEATED_UP_TO: Duration = Duration::from_secs(60);

const NO_TESTS: &str =
    "no tests were found, so a wrong change may go unnoticed; give the command that runs them with --check";

/// Runs the checks that have no baseline yet.
pub(crate) async fn measure(checker: &Checker) -> Flow<()> {
    // A first look at a mirror may change how its checks are run.
    if !checker.workdir.shell.has_namespaces() && checker.workdir.log.read(|state| state.baseline.is_empty())
    {
        checker.workdir.fresh_copy(|_| ()).await?;
    }
    // What the work has added to the project is no default that it had.
    let defaults = match checker.workdir.log.read(|state| state.changes.is_empty()) {
        true => checker.default_checks_of_goal(&checker.workdir.files(&checker.workdir.path)?),
        false => Vec::new(),
    };
    let lists = checker.workdir.log.read(|state| unmeasured(state, &defaults));
    if lists.is_empty() {
        return Ok(());
    }
    let (copy, ()) = checker.workdir.fresh_copy(|_| ()).await?;
    for list in lists {
        let processes = checker.workdir.shell.scope(&copy.root);
        let mut list = VecDeque::from(list);
        while let Some(RequiredCheck { command, default, only_guards, .. }) = list.pop_front() {
            let (check, started) = (
                || timed_check(checker, &processes, &command, checker.workdir.config.check_timeout, !default),
                Instant::now(),
            );
            let Checked { result, output } = check().await?;
            if checker.workdir.log.read(|state| state.baseline.contains_key(&command)) {
                continue;
            }
            if default && !result.passed && result.tests.is_empty() {
                let behind = checks_behind(&command, &copy.root).into_iter();
                list.extend(behind.map(|command| RequiredCheck {
                    is_relaxed: false,
                    command,
                    whole: false,
                    default,
                    only_guards,
                }));
            }
            let failing: Vec<String> = result.tests_with(TestStatus::Failed).map(str::to_owned).collect();
            let failing_alone = selecting(&command, &failing).filter(|_| is_worth_tracing(&result));
            // A suite that is too slow may be just why the user has named a part of it.
            let too_slow = result.causes.first().filter(|_| only_guards && result.timed_out);
            let broken = cannot_run(&result).map(str::to_owned).or(too_slow.cloned());
            match (&broken, checker.workdir.log.read(|state| state.owners.get(&command).copied())) {
                (Some(_), Some(Evidence::Model)) => {}
                (Some(line), Some(Evidence::User)) => {
                    checker.workdir.log.warn(format!("the check `{command}` cannot run: {line}"))?
                }
                (Some(line), _) => checker
                    .workdir
                    .log
                    .warn(format!("the check `{command}` cannot run, and is left out: {line}"))?,
                _ if !result.passed && result.exit_code.is_some() && started.elapsed() < REPEATED_UP_TO => {
                    let limit = checker.workdir.config.check_timeout;
                    if failing_alone.is_none() || !fail_alone(&processes, &command, &failing, limit).await? {
                        note_flaky(checker, &result, &check().await?.result)?
                    }
                }
                _ => {}
            }
            if !only_guards && is_worth_tracing(&result) && started.elapsed() < REPEATED_UP_TO {
                let traced = trace(
                    &processes,
                    failing_alone.as_ref().unwrap_or(&command),
                    &failing,
                    REPEATED_UP_TO.min(checker.workdir.config.check_timeout) * 2,
                )
                .await?;
                let named =
                    named_traces(checker.workdir.index(), &checker.workdir.files(&copy.root)?, &traced);
                lock(&checker.traces).extend(named);
            }
            if !result.passed {
                lock(&checker.baseline_logs).insert(command.clone(), output);
            }
            checker.workdir.log.emit(Event::Baseline { result, default: default && broken.is_none() })?;
        }
    }
    if !defaults.is_empty() && checker.workdir.log.read(has_found_no_tests) {
        checker.workdir.log.warn(NO_TESTS.to_owned())?;
    }
    Ok(())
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
