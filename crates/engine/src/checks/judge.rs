//! Running checks on finished work, and saying how it falls short.

use std::collections::{BTreeMap, BTreeSet};

use divvy_diagnostics::{fingerprint, report_on, root_causes};
use divvy_task_model::{CheckResult, Demand, Failure, FailureKind, FileChange, Shortfall, shortfall};
use divvy_verifier::{Checked, cannot_run};
use divvy_workspace::Files;

use super::Duty;
use super::concern::concerning;
use super::timing::{draft_limit, timed_check};
use crate::code_map::{file_name, mentions};
use crate::error::Flow;
use crate::run::Run;

const PROSE_ENDINGS: &[&str] = &[".md", ".txt", ".rst"];
const NAMED_TESTS: usize = 3;
const REPORT_BYTES: usize = 3000;

pub(crate) struct Judge<'a> {
    pub(crate) run: &'a Run,
    pub(crate) files: &'a Files,
    /// What no check may fall below.
    pub(crate) standing: &'a BTreeMap<String, CheckResult>,
    /// What the work was to do.
    pub(crate) task: &'a str,
    /// Tests that must pass, whatever else does.
    pub(crate) tests: &'a [String],
    pub(crate) changes: &'a [FileChange],
    /// Other leaves are still to come.
    pub(crate) is_partial: bool,
    /// For a draft: how many before it were too slow.
    pub(crate) draft_timeouts: Option<u32>,
}

/// A failure that no check's output explains.
pub(crate) fn failure(kind: FailureKind, summary: impl Into<String>) -> Failure {
    let summary: String = summary.into();
    let print =
        fingerprint([format!("{kind:?}").as_str(), if kind == FailureKind::GaveUp { "" } else { &summary }]);
    Failure::new(kind, summary.lines().next().unwrap_or_default().chars().take(400).collect(), print)
}

impl Judge<'_> {
    /// Runs the checks in order, adding to `results`, up to the first that falls short.
    pub(crate) async fn run(&self, duties: &[Duty], results: &mut Vec<CheckResult>) -> Flow<Option<Failure>> {
        let processes = self.run.shell.scope(self.files.root());
        for duty in duties {
            let whole = self.run.config().check_timeout;
            let limit =
                self.draft_timeouts.map_or(whole, |timeouts| draft_limit(self.run, &duty.command, timeouts));
            let Checked { result, output } =
                timed_check(self.run, &processes, &duty.command, limit, !duty.default).await?;
            let before = self.standing.get(&duty.command);
            if duty.default && before.is_none() && cannot_run(&result).is_some() {
                continue;
            }
            let demand = self.demand(duty, &result);
            // A project that is half made cannot be expected to build.
            let unbuilt = (self.is_partial && duty.default).then(CheckResult::default);
            let short =
                shortfall(before.or(unbuilt.as_ref()), &result, &demand, self.run.config().allow_test_edits);
            let mut failure = short.map(|short| explain(&result, &output, short));
            if let Some(failure) = failure.as_mut().filter(|_| result.exit_code.is_none() && limit < whole) {
                failure.kind = FailureKind::Slow;
                failure.summary =
                    format!("the checks were stopped after {limit:.0?}, far more than they took before");
            }
            results.push(result);
            if failure.is_some() {
                return Ok(failure);
            }
        }
        Ok(None)
    }

    fn demand(&self, duty: &Duty, result: &CheckResult) -> Demand {
        if duty.whole || result.passed {
            return Demand::Whole;
        }
        let mut tests: BTreeSet<String> = self.tests.iter().cloned().collect();
        if !self.is_partial && duty.default {
            tests.extend(concerning(result, self.task, self.changes, self.files, &self.run.store));
        }
        let paths = || self.changes.iter().map(|change| change.path.as_str());
        let is_blamed = result.tests.keys().all(|test| divvy_task_model::is_load_failure(test))
            && paths().any(|path| {
                result
                    .causes
                    .iter()
                    .any(|cause| mentions(cause.split(':').next().unwrap_or_default(), file_name(path)))
            });
        let is_prose = paths().all(|path| PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending)));
        Demand::Part {
            tests,
            excused: (self.is_partial && !is_blamed) || (is_prose && !self.changes.is_empty()),
        }
    }
}

fn explain(result: &CheckResult, output: &str, short: Shortfall) -> Failure {
    let (what, tests) = match &short {
        Shortfall::Broke(tests) => ("no longer passes or runs", tests),
        Shortfall::Fails(tests) => ("fails", tests),
    };
    let report = report_on(output, tests);
    let causes = if report.is_empty() { result.causes.clone() } else { root_causes(&report) };
    let log =
        if report.is_empty() { &result.log } else { &report[..report.floor_char_boundary(REPORT_BYTES)] };
    let more = if tests.len() > NAMED_TESTS {
        format!(" and {} more", tests.len() - NAMED_TESTS)
    } else {
        String::new()
    };
    let named = tests.iter().take(NAMED_TESTS).flat_map(|test| [" ", test]).collect::<String>();
    let command: String = result.command.replace('\n', "; ").chars().take(80).collect();
    let cause = causes.first().map(|cause| format!(": {cause}")).unwrap_or_default();
    let mut failure = failure(FailureKind::Checks, format!("`{command}` {what}{named}{more}{cause}"));
    failure.fingerprint =
        fingerprint(tests.iter().chain(&causes).chain([&result.command]).map(String::as_str));
    failure.detail = format!("{}\n\nOutput:\n{log}", causes.join("\n"));
    failure
}
