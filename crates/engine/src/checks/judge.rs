//! Running checks on finished work, and saying how it falls short.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use divvy_analysis::{file_name, likely_tests, mentions, scope};
use divvy_diagnostics::{fingerprint, report_on, root_causes, test_function};
use divvy_syntax::Language;
use divvy_task_model::{
    CheckResult, Demand, Event, Failure, FailureKind, FileChange, Shortfall, Task, fails_as_before, gained,
    is_load_failure, shortfall,
};
use divvy_verifier::{
    Checked, cannot_run, complaints, has_lost_project, narrowed, run_check, selecting, tested_language,
};
use divvy_workspace::Processes;
use itertools::Itertools;

use crate::checks::checker::{Checker, is_slow, timed_check, usual_limit};
use crate::checks::required::RequiredCheck;
use crate::error::Flow;
use crate::hurdle::{Hurdle, failure};
use crate::workdir::copies::WorkCopy;

const PROSE_ENDINGS: &[&str] = &[".md", ".txt", ".rst"];
const NAMED_TESTS: usize = 3;
const TOLD_COMPLAINTS: usize = 25;
const REPORT_BYTES: usize = 3000;

type Judged = (Checked, Option<Shortfall>);

#[derive(Clone, Copy)]
pub(crate) struct Judge<'a> {
    pub(crate) checker: &'a Checker,
    pub(crate) copy: &'a WorkCopy<'a>,
    /// What no check may fall below.
    pub(crate) latest_results: &'a BTreeMap<String, CheckResult>,
    /// Results from just these files, whose checks are not run again.
    pub(crate) known: &'a [CheckResult],
    /// What the work was to do. Its tests must pass, whatever else does.
    pub(crate) task: &'a Task,
    pub(crate) changes: &'a [FileChange],
    /// Tests that ran before may be gone. The second run then tells which.
    pub(crate) may_drop_tests: bool,
    /// The search cannot be told what still fails, so it must go on until all in its scope passes.
    pub(crate) is_blind: bool,
    /// Other leaves are still to come.
    pub(crate) is_partial: bool,
    /// For a draft: how many before it were too slow.
    pub(crate) draft_timeouts: Option<u32>,
    /// For one check.
    pub(crate) limit: Duration,
}

impl<'a> Judge<'a> {
    /// For finished work, whose model can be told what fails.
    pub(crate) fn new(
        checker: &'a Checker,
        copy: &'a WorkCopy<'a>,
        latest_results: &'a BTreeMap<String, CheckResult>,
        task: &'a Task,
        changes: &'a [FileChange],
    ) -> Self {
        Self {
            checker,
            copy,
            latest_results,
            known: &[],
            task,
            changes,
            may_drop_tests: false,
            is_blind: false,
            is_partial: false,
            draft_timeouts: None,
            limit: checker.workdir.config.check_timeout,
        }
    }
    /// Runs the checks in order, adding to `results`, up to the first that falls short.
    pub(crate) async fn run(
        &self,
        required: &[RequiredCheck],
        results: &mut Vec<CheckResult>,
    ) -> Flow<Hurdle> {
        let processes = self.copy.processes();
        for check in required {
            // One that has moved has a check of its own at its new place.
            let had_tests =
                self.latest_results.get(&check.command).is_some_and(|before| !before.tests.is_empty());
            if check.default
                && has_lost_project(&check.command, self.copy.files.root())
                && (self.may_drop_tests || !had_tests)
            {
                continue;
            }
            let whole = self.limit;
            let limit = self
                .draft_timeouts
                .map_or(whole, |timeouts| usual_limit(self.checker, &check.command, timeouts));
            let mut judged = match self.own_tests_alone(&processes, check, limit).await? {
                Some(failed) => failed,
                None => self.judged(&processes, check, limit).await?,
            };
            if check.default
                && !self.latest_results.contains_key(&check.command)
                && cannot_run(&judged.0.result).is_some()
            {
                continue;
            }
            if self.is_surprising(&judged) && !self.is_confirmed(&processes, &judged, limit).await? {
                let again = self.judged(&processes, check, limit).await?;
                if again.1.is_none() {
                    note_flaky(self.checker, &judged.0.result, &again.0.result)?;
                    judged = again;
                }
            }
            let (Checked { result, output }, short) = judged;
            let mut failure =
                short.map(|short| explain(self.latest_results.get(&check.command), &result, &output, short));
            if let Some(failure) = failure.as_mut().filter(|_| result.timed_out && limit < whole) {
                failure.kind = FailureKind::Slow;
                failure.summary =
                    format!("the checks were stopped after {limit:.0?}, far more than they took before");
            }
            if let Some(failure) = failure.as_mut().filter(|_| check.only_guards) {
                failure.summary += " (--only-checks)";
            }
            results.push(result);
            if let Some(failure) = failure {
                return Ok(Hurdle::Failed(failure));
            }
        }
        Ok(Hurdle::Passed)
    }

    /// Like [`Self::run`], and keeps the results if they pass.
    pub(crate) async fn run_and_keep(
        &self,
        required: &[RequiredCheck],
        results: &mut Vec<CheckResult>,
    ) -> Flow<Hurdle> {
        // While other leaves are to come, these files will not be the last.
        let fingerprint =
            if self.is_partial || required.is_empty() { None } else { self.copy.fingerprint().await? };
        let (earlier, hurdle) = (results.len(), self.run(required, results).await?);
        if let Some(fingerprint) = fingerprint.filter(|_| hurdle.has_passed()) {
            self.checker.passes.keep(fingerprint, &results[earlier..]);
        }
        Ok(hurdle)
    }

    async fn judged(&self, processes: &Processes, check: &RequiredCheck, limit: Duration) -> Flow<Judged> {
        let needs_tests = !check.default || self.hides_tests(check);
        let checked = match self.known.iter().find(|known| known.command == check.command) {
            Some(known) => Checked { result: known.clone(), output: known.log.clone() },
            None => timed_check(self.checker, processes, &check.command, limit, needs_tests).await?,
        };
        // A project that is half made cannot be expected to build.
        let unbuilt = (self.is_partial && check.default).then(CheckResult::default);
        let before = self.latest_results.get(&check.command).or(unbuilt.as_ref());
        let short =
            shortfall(before, &checked.result, &self.demand(check, &checked.result), self.may_drop_tests);
        Ok((checked, short))
    }

    /// Where the whole suite is slow, work that fails all of its own tests is turned down by those alone.
    async fn own_tests_alone(
        &self,
        processes: &Processes,
        check: &RequiredCheck,
        limit: Duration,
    ) -> Flow<Option<Judged>> {
        let names: Vec<&str> = self.task.tests.iter().map(|test| test_function(test)).collect();
        let command =
            narrowed(&check.command, &names).filter(|_| self.draft_timeouts.is_some() || self.is_partial);
        let Some(command) = command.filter(|_| is_slow(self.checker, &check.command)) else {
            return Ok(None);
        };
        let mut checked = timed_check(self.checker, processes, &command, limit, false).await?;
        checked.result.command.clone_from(&check.command);
        let all_fail = self.task.tests.iter().all(|test| checked.result.fails(test));
        Ok(all_fail.then(|| (checked, Some(Shortfall::Fails(self.task.tests.to_vec())))))
    }

    /// The project has tests, which could not run before. So it must not now pass by running none.
    fn hides_tests(&self, check: &RequiredCheck) -> bool {
        let was_unbuilt = self
            .latest_results
            .get(&check.command)
            .is_some_and(|before| !before.passed && before.tests.keys().all(|test| is_load_failure(test)));
        let language = tested_language(&check.command);
        was_unbuilt && !self.checker.workdir.config.allow_test_edits && language.is_some() && {
            let map = self.checker.workdir.code_map(&self.copy.files, "");
            map.tests().any(|test| Language::of(map.path(test)) == language)
        }
    }

    /// Whether the tests of a long suite that have surprised fail by themselves too.
    async fn is_confirmed(
        &self,
        processes: &Processes,
        (now, short): &Judged,
        limit: Duration,
    ) -> Flow<bool> {
        match short {
            Some(Shortfall::Broke(tests)) if self.checker.is_long(&now.result) => {
                fail_alone(processes, &now.result.command, tests, limit).await
            }
            _ => Ok(false),
        }
    }

    /// Only tests fail that have passed or are flaky; or a check with none, that has passed.
    fn is_surprising(&self, (Checked { result, .. }, short): &Judged) -> bool {
        let flaky = self.checker.workdir.log.read(|state| state.flaky.get(&result.command).cloned());
        let before = self.latest_results.get(&result.command).filter(|_| result.exit_code.is_some());
        match (short, before) {
            (Some(Shortfall::Fails(tests)), Some(before)) if tests.is_empty() => {
                flaky.is_some() || (before.passed && self.draft_timeouts.is_none())
            }
            (Some(Shortfall::Fails(tests)), Some(_)) => {
                flaky.is_some_and(|flaky| tests.iter().all(|test| flaky.contains(test)))
            }
            (Some(Shortfall::Broke(tests)), Some(_)) => tests.iter().all(|test| result.fails(test)),
            _ => false,
        }
    }

    pub(super) fn demand(&self, check: &RequiredCheck, result: &CheckResult) -> Demand {
        if check.whole || result.passed {
            return Demand::Whole;
        }
        let mut tests: BTreeSet<String> = self.task.tests.iter().cloned().collect();
        if check.is_relaxed {
            return Demand::Part { tests, excused: true };
        }
        if !self.is_partial && check.default && !check.only_guards {
            tests.extend(self.owed_tests(result));
        }
        let paths = || self.changes.iter().map(|change| change.path.as_str());
        let is_blamed = result.tests.keys().all(|test| is_load_failure(test))
            && paths().any(|path| {
                result
                    .causes
                    .iter()
                    .any(|cause| mentions(cause.split(':').next().unwrap_or_default(), file_name(path)))
            });
        let is_prose = paths().all(|path| PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending)));
        let is_old_failure = check.default
            && (check.only_guards || !self.is_blind)
            && self.latest_results.get(&check.command).is_some_and(|before| fails_as_before(before, result));
        Demand::Part {
            tests,
            excused: (self.is_partial && !is_blamed)
                || (is_prose && !self.changes.is_empty())
                || is_old_failure,
        }
    }

    /// The old failures that count against the work. Others in its scope only keep it from being verified.
    fn owed_tests(&self, result: &CheckResult) -> BTreeSet<String> {
        let (workdir, log) = (&self.checker.workdir, &self.checker.workdir.log);
        let scope = scope(
            result,
            &self.task.instructions,
            self.changes,
            (&self.copy.files, workdir.index()),
            &log.store,
        );
        let (has_turned, has_new_tests) = log.read(|state| {
            let Some(before) = state.baseline.get(&result.command) else { return (false, false) };
            let is_new = |test| !before.tests.contains_key(test);
            (gained(before, result, state.flaky.get(&result.command)), result.passing().any(is_new))
        });
        match (has_turned, self.is_blind) {
            (true, true) => scope.tests,
            (true, false) => scope.named,
            (false, false) if has_new_tests => scope.named,
            (false, false) => &scope.named | &scope.touched,
            // It has aimed at these, and may have missed them in a way that names do not show.
            (false, true) => {
                &scope.touched
                    | &likely_tests(result, &self.task.instructions, (&self.copy.files, workdir.index()))
            }
        }
    }
}

/// False too where the check cannot be cut down to them.
pub(super) async fn fail_alone(
    processes: &Processes,
    check: &str,
    tests: &[String],
    limit: Duration,
) -> Flow<bool> {
    let Some(alone) = selecting(check, tests) else { return Ok(false) };
    let result = run_check(processes, &alone, limit, true).await?.result;
    Ok(tests.iter().all(|test| result.fails(test)))
}

/// Records what failed in one run and passed in the next, on the same files.
pub(super) fn note_flaky(checker: &Checker, first: &CheckResult, second: &CheckResult) -> Flow<()> {
    let turned = first.failing().filter(|test| second.passes(test));
    let tests: Vec<String> = turned.map(str::to_owned).collect();
    if tests.is_empty() && (first.passed || !second.passed) {
        return Ok(());
    }
    checker.workdir.log.emit(Event::Flaky { check: first.command.clone(), tests })
}

/// Tests that did not fail `before` come first, since they tell of the latest change.
pub(super) fn explain(
    before: Option<&CheckResult>,
    result: &CheckResult,
    output: &str,
    mut short: Shortfall,
) -> Failure {
    let is_old = |test: &String| before.is_some_and(|before| before.fails(test));
    if let Shortfall::Fails(tests) = &mut short {
        tests.sort_by_key(is_old);
    }
    let (what, tests) = match &short {
        // The tests that it did not reach are not to blame.
        _ if result.timed_out => ("does not end".to_owned(), &Vec::new()),
        Shortfall::Broke(tests) => ("no longer passes or runs".to_owned(), tests),
        Shortfall::Fewer { before, now } => (format!("runs {now} of its {before} tests"), &Vec::new()),
        Shortfall::Fails(tests) => ("fails".to_owned(), tests),
    };
    let (new, old) = tests.split_at(tests.iter().take_while(|test| !is_old(test)).count());
    let report = report_on(output, new) + &report_on(output, old);
    let causes = match new_complaints(before, output) {
        new if !new.is_empty() && result.tests.is_empty() => new,
        _ if report.is_empty() => result.causes.clone(),
        _ => root_causes(&report),
    };
    let log =
        if report.is_empty() { &result.log } else { &report[..report.floor_char_boundary(REPORT_BYTES)] };
    let more = Some(tests.len().saturating_sub(NAMED_TESTS)).filter(|&more| more > 0);
    let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
    let named = tests.iter().take(NAMED_TESTS).flat_map(|test| [" ", test]).collect::<String>();
    let command: String = result.command.replace('\n', "; ").chars().take(80).collect();
    let cause = causes.first().map(|cause| format!(": {cause}")).unwrap_or_default();
    let mut failure = failure(FailureKind::Checks, format!("`{command}` {what}{named}{more}{cause}"));
    failure.fingerprint =
        fingerprint(tests.iter().chain(&causes).chain([&result.command]).map(String::as_str));
    failure.detail = format!("{}\n\nOutput:\n{log}", causes.join("\n"));
    failure
}

/// A linter's old complaints could crowd out the one that the work has caused.
fn new_complaints(before: Option<&CheckResult>, output: &str) -> Vec<String> {
    let Some(old) = before.map(|before| &before.complaints).filter(|old| !old.is_empty()) else {
        return Vec::new();
    };
    let mut lines = BTreeMap::<String, Vec<&str>>::new();
    complaints(output).for_each(|(complaint, line)| lines.entry(complaint).or_default().push(line));
    lines.retain(|complaint, own| own.len() > old.get(complaint).map_or(0, |count| *count as usize));
    lines.into_values().sorted_by_key(Vec::len).flatten().take(TOLD_COMPLAINTS).map(str::to_owned).collect()
}
