//! Comparing a check's result with an earlier one.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::{CheckResult, CheckSummary, TestStatus};

/// What is asked of a check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Demand {
    Whole,
    /// It may go on failing, but must get no worse, and the tests that concern the work must pass.
    Part {
        tests: BTreeSet<String>,
        /// Other work is still to come, or the change holds no code, so an unexplained failure is not this change's.
        excused: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shortfall {
    /// These tests passed before and now fail, or ran before and are now skipped or gone.
    Broke(Vec<String>),
    /// The check names no passing tests, and by its summary fewer ran than before.
    Fewer { before: u32, now: u32 },
    /// These tests had to pass. Empty when the check failed without naming any.
    Fails(Vec<String>),
}

/// `may_drop`: tests that passed before may have been removed or skipped.
pub fn shortfall(
    before: Option<&CheckResult>,
    now: &CheckResult,
    demand: &Demand,
    may_drop: bool,
) -> Option<Shortfall> {
    let is_terse = |result: &CheckResult| !result.names_all && result.passing().next().is_none();
    let is_silent_on_passes = is_terse(now) && before.is_some_and(is_terse);
    let has_run = now.passed || now.tests.keys().any(|name| !is_load_failure(name));
    let status = |name: &str| {
        now.tests.get(name).copied().or((is_silent_on_passes && has_run).then_some(TestStatus::Passed))
    };
    let failing = || now.failing().map(str::to_owned);
    let (passed_before, failed_before) = before.map(|before| (before.passing(), before.failing())).unzip();
    let lost = passed_before.into_iter().flatten().filter(|name| match status(name) {
        Some(TestStatus::Skipped) | None => !may_drop,
        Some(is) => is == TestStatus::Failed,
    });
    let dodged = failed_before.into_iter().flatten().filter(|name| {
        now.passed && !may_drop && !is_load_failure(name) && status(name) != Some(TestStatus::Passed)
    });
    let broken: Vec<String> = lost.chain(dodged).map(str::to_owned).collect();
    // A check that has stopped minding its failures has got worse, though they are old.
    let masked = before.filter(|before| before.exit_code > Some(0) && now.exit_code == Some(0));
    let masked = masked.map(|before| failing().filter(|name| before.fails(name)).collect_vec());
    if let Some(masked) = masked.filter(|masked| !masked.is_empty()) {
        return Some(Shortfall::Fails(masked));
    }
    let failed_without_tests = !now.passed && now.tests.is_empty();
    if !broken.is_empty() {
        return Some(if failed_without_tests {
            Shortfall::Fails(Vec::new())
        } else {
            Shortfall::Broke(broken)
        });
    }
    if let Some(before) =
        before.and_then(|before| before.tests_run.filter(|_| is_silent_on_passes && has_run && !may_drop))
        && now.tests_run.unwrap_or(0) < before
    {
        return Some(Shortfall::Fewer { before, now: now.tests_run.unwrap_or(0) });
    }
    let (Demand::Part { tests, excused }, Some(before)) = (demand, before.filter(|before| !before.passed))
    else {
        return (!now.passed).then(|| Shortfall::Fails(failing().collect()));
    };
    if now.passed {
        return None;
    }
    let concerning = tests.iter().filter(|name| {
        (before.tests.contains_key(*name) || status(name).is_some())
            && status(name) != Some(TestStatus::Passed)
    });
    let newly_failing = failing().filter(|name| !excused && !before.fails(name));
    let owed: BTreeSet<String> = concerning.cloned().chain(newly_failing).collect();
    let unexplained = !excused && failing().next().is_none();
    (unexplained || !owed.is_empty()).then(|| Shortfall::Fails(owed.into_iter().collect()))
}

/// Whether the check, or one of its tests, failed before and passes now.
/// `flaky`: the check is known to turn by itself, through these tests if it names any.
pub fn gained(before: &CheckResult, now: &CheckResult, flaky: Option<&BTreeSet<String>>) -> bool {
    let mut steady = before.failing().filter(|name| flaky.is_none_or(|flaky| !flaky.contains(*name)));
    let was_unloaded = || before.tests.keys().any(|name| is_load_failure(name));
    (!before.passed && now.passed && (flaky.is_none() || was_unloaded()))
        || steady.any(|name| now.passes(name))
}

/// For a check that names no tests, such as a type checker: it has no complaint that it did not have before.
/// Numbers do not count, since lines move.
pub fn fails_as_before(before: &CheckResult, now: &CheckResult) -> bool {
    let plain = |cause: &String| cause.replace(|c: char| c.is_ascii_digit(), "");
    let mut old: Vec<String> = before.causes.iter().map(plain).collect();
    let take =
        |cause: String| old.iter().position(|known| *known == cause).map(|at| old.swap_remove(at)).is_some();
    let is_old = |(complaint, count)| before.complaints.get(complaint) >= Some(count);
    let both = |is: fn(&CheckResult) -> bool| is(before) && is(now);
    both(|result| !result.passed && result.tests.is_empty() && result.exit_code.is_some())
        && match both(|result| !result.complaints.is_empty()) {
            true => now.complaints.iter().all(is_old),
            false => now.causes.iter().map(plain).all(take),
        }
}

/// A file of tests that could not be loaded stands in the results as `(load) FILE`, and goes once it loads.
pub fn is_load_failure(test: &str) -> bool {
    test.starts_with("(load) ")
}

pub(crate) fn summarise(now: &CheckResult, before: Option<&CheckResult>) -> CheckSummary {
    let turned = before.into_iter().flat_map(CheckResult::failing).filter(|test| now.passes(test));
    CheckSummary {
        command: now.command.clone(),
        passed: now.passed,
        passed_before: before.map(|before| before.passed),
        tests_passed: now.passing().count(),
        tests_failed: now.failing().map(str::to_owned).collect(),
        tests_turned: turned.map(str::to_owned).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::example as result;

    #[test]
    fn results_are_judged_against_what_stood_before() {
        let part = |excused| Demand::Part { tests: BTreeSet::from(["a".to_owned()]), excused };
        let names = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let fails = |text| Some(Shortfall::Fails(names(text)));
        let broke = |text| Some(Shortfall::Broke(names(text)));
        for (before, now, demand, expected) in [
            ("-a -b", "+a +b", Demand::Whole, None),
            ("-a -b", "+a -b", Demand::Whole, fails("b")),
            ("-a +b", "+a", Demand::Whole, broke("b")),
            ("-a +b", "+a ~b", Demand::Whole, broke("b")),
            ("-a +b", "!", Demand::Whole, fails("")),
            ("-a +b", "+b", Demand::Whole, broke("a")),
            ("-a +b", "~a +b", Demand::Whole, broke("a")),
            ("-a", "", Demand::Whole, broke("a")),
            ("-a -b", "+a -b", part(false), None),
            ("-a -b", "-a +b", part(true), fails("a")),
            ("-a -b", "!", part(true), fails("a")),
            ("-a +b", "+a -b", part(true), broke("b")),
            ("-a", "+a -c", part(false), fails("c")),
            ("!", "+a -c", part(true), None),
            ("!", "!", part(true), None),
            ("!", "!", part(false), fails("")),
            ("", "!", part(true), fails("")),
        ] {
            assert_eq!(
                shortfall(Some(&result(before)), &result(now), &demand, false),
                expected,
                "{before} then {now}"
            );
        }
    }

    #[test]
    fn a_runner_that_names_only_failures_is_judged_by_its_count() {
        let terse = |text, tests_run| CheckResult { names_all: false, tests_run, ..result(text) };
        for (count, expected) in [(Some(2), None), (Some(1), Some(1)), (None, Some(0))] {
            let short = shortfall(Some(&terse("-a", Some(2))), &terse("", count), &Demand::Whole, false);
            assert_eq!(short, expected.map(|now| Shortfall::Fewer { before: 2, now }));
        }
        let gone_quiet = shortfall(Some(&result("+a")), &terse("", None), &Demand::Whole, false);
        assert_eq!(gone_quiet, Some(Shortfall::Broke(vec!["a".into()])));
    }

    #[test]
    fn only_leave_or_a_file_that_now_loads_lets_a_test_go() {
        let mut unloaded = result("!");
        unloaded.tests.insert("(load) t.py".into(), TestStatus::Failed);
        assert_eq!(shortfall(Some(&unloaded), &result("+a"), &Demand::Whole, false), None);
        assert_eq!(shortfall(Some(&result("-a +b +c")), &result("~b"), &Demand::Whole, true), None);
        let terse = |result, tests_run| CheckResult { names_all: false, tests_run, ..result };
        let (before, part) =
            (terse(result("-a"), Some(2)), Demand::Part { tests: ["a".to_owned()].into(), excused: true });
        assert_eq!(shortfall(Some(&before), &terse(result(""), Some(1)), &Demand::Whole, true), None);
        assert_eq!(shortfall(Some(&before), &terse(result("-b"), Some(2)), &part, false), None);
        assert_eq!(
            shortfall(Some(&before), &terse(unloaded, None), &part, false),
            Some(Shortfall::Fails(vec!["a".into()]))
        );
    }

    #[test]
    fn a_check_that_has_stopped_minding_its_old_failures_is_worse() {
        let ending = |text, code| CheckResult { exit_code: Some(code), ..result(text) };
        let part = Demand::Part { tests: BTreeSet::new(), excused: false };
        for (before, now, is_worse) in [(1, 0, true), (1, 1, false), (0, 0, false)] {
            let short = shortfall(Some(&ending("-a -b", before)), &ending("+a -b", now), &part, false);
            assert_eq!(short, is_worse.then(|| Shortfall::Fails(vec!["b".into()])), "{before} then {now}");
        }
    }

    #[test]
    fn a_linter_is_no_worse_if_no_complaint_comes_more_often() {
        let linted = |count| CheckResult {
            exit_code: Some(1),
            complaints: [("a".to_owned(), count)].into(),
            ..result("!")
        };
        assert_eq!([1, 2, 3].map(|count| fails_as_before(&linted(2), &linted(count))), [true, true, false]);
        for other in [
            result("!"),
            CheckResult { passed: true, ..linted(2) },
            CheckResult { exit_code: Some(1), ..result("-a") },
        ] {
            assert!(!fails_as_before(&linted(2), &other), "{other:?}");
        }
    }

    #[test]
    fn a_summary_names_the_tests_that_have_turned() {
        assert_eq!(summarise(&result("+a -b +c"), Some(&result("-a -b +c"))).tests_turned, ["a"]);
    }

    #[test]
    fn a_check_without_tests_is_no_worse_if_it_has_no_new_complaint() {
        let saying = |causes: &str| CheckResult {
            exit_code: Some(1),
            causes: causes.split(',').map(str::to_owned).collect(),
            ..result("!")
        };
        for (now, expected) in
            [("a:3 x,b:1 y", true), ("a:12 x", true), ("a:1 z", false), ("a:1 x,a:2 x", false)]
        {
            assert_eq!(fails_as_before(&saying("a:1 x,b:1 y"), &saying(now)), expected, "{now}");
        }
    }

    #[test]
    fn only_a_turn_from_failing_to_passing_is_a_gain() {
        for (before, now, expected) in
            [("!", "", true), ("-a -b", "+a -b", true), ("+a", "+a +b", false), ("-a", "-a +b", false)]
        {
            assert_eq!(gained(&result(before), &result(now), None), expected, "{before} then {now}");
        }
    }
}
