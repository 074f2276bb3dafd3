//! Which old tests a piece of work passes only by having changed them.

use std::collections::BTreeSet;

use crate::{CheckResult, TestStatus, is_load_failure};

/// By name. A check that names no tests stands for itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangedTests {
    /// They were the evidence that something is wrong.
    pub failed_before: BTreeSet<String>,
    pub others: BTreeSet<String>,
}

impl ChangedTests {
    /// From three runs of one check: `before` the work, the work with its `old` tests, and the work with its `new` ones.
    pub fn note(&mut self, [before, old, new]: [&CheckResult; 3], flaky: Option<&BTreeSet<String>>) {
        let status = |result: &CheckResult, test: &str| result.tests.get(test).copied();
        let fails_only_as_it_was = old.failing().filter(|test| status(new, test) != Some(TestStatus::Failed));
        let ran =
            before.tests.iter().filter(|(test, was)| **was != TestStatus::Skipped && !is_load_failure(test));
        let is_lost = |test: &&str| match status(new, test) {
            Some(TestStatus::Passed) => status(old, test) != Some(TestStatus::Passed),
            Some(TestStatus::Failed) => false,
            Some(TestStatus::Skipped) => true,
            None => new.names_all || status(before, test) == Some(TestStatus::Passed),
        };
        let lost = ran.map(|(test, _)| test.as_str()).filter(is_lost);
        let tests: Vec<&str> = fails_only_as_it_was.chain(lost).collect();
        let names_tests = old.names_all && !old.tests.is_empty();
        let runs_fewer = !new.names_all && new.tests_run < before.tests_run;
        if tests.is_empty() && ((!names_tests && !old.passed && new.passed) || runs_fewer) {
            self.note_whole(before);
        }
        for test in tests.into_iter().filter(|test| flaky.is_none_or(|flaky| !flaky.contains(*test))) {
            // Where the old tests no longer load, nothing shows that this is the one that was changed.
            match (status(old, test), status(new, test)) {
                (None, Some(TestStatus::Passed)) => _ = self.others.insert(test.to_owned()),
                _ => self.note_test(before, test),
            }
        }
    }

    pub fn note_test(&mut self, before: &CheckResult, test: &str) {
        let could_not_run = || {
            !before.passed
                && (before.tests.is_empty() || before.tests.keys().any(|test| is_load_failure(test)))
        };
        let has_failed = before.tests.get(test).map_or_else(could_not_run, |was| *was == TestStatus::Failed);
        self.list(has_failed).insert(test.to_owned());
    }

    /// A check that failed only for want of tests had no evidence to lose.
    pub fn note_whole(&mut self, before: &CheckResult) {
        self.list(!before.passed && before.tests_run != Some(0)).insert(format!("`{}`", before.command));
    }

    fn list(&mut self, has_failed: bool) -> &mut BTreeSet<String> {
        if has_failed { &mut self.failed_before } else { &mut self.others }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::example;

    #[test]
    fn a_test_counts_as_changed_if_the_work_needs_its_new_form_or_drops_it() {
        for (runs, failed_before, others) in [
            (["-a +b", "+a +b", "+a +b +c"], "", ""),
            (["-a -b", "+a -b", "+a -b"], "", ""),
            (["-a +b", "-a +b", "+a +b"], "a", ""),
            (["-a +b", "+a +b", "+b"], "a", ""),
            (["-a +b", "+a -b", "+a +b"], "", "b"),
            (["+a +b", "+a +b", "+a ~b"], "", "b"),
            (["+a +b", "+a +b", "+a +c"], "", "b"),
            (["+a", "!", "+a"], "", "a"),
            (["-a", "!", "+a"], "", "a"),
            (["!", "-a", "+a"], "a", ""),
            (["!", "!", ""], "``", ""),
            (["", "!", ""], "", "``"),
            (["+a ~b", "+a ~b", "+a"], "", ""),
            (["+a", "+a -c", "+a +c"], "", "c"),
            (["-a", "-a -c", "-a +c"], "", "c"),
            (["", "-c", "+c"], "", "c"),
        ] {
            let (results, mut changed) = (runs.map(example), ChangedTests::default());
            changed.note(results.each_ref(), None);
            let found = [changed.failed_before, changed.others].map(String::from_iter);
            assert_eq!(found, [failed_before, others], "{runs:?}");
        }
    }

    #[test]
    fn a_runner_that_names_only_failures_is_judged_by_its_count_and_a_flaky_test_is_no_change() {
        let terse = |(text, count)| CheckResult { names_all: false, tests_run: Some(count), ..example(text) };
        let others = |runs: [CheckResult; 3], flaky: &str| {
            let mut changed = ChangedTests::default();
            changed.note(runs.each_ref(), Some(&[flaky.to_owned()].into()));
            String::from_iter(changed.others)
        };
        for (count, expected) in [(1, "``"), (2, ""), (3, "")] {
            assert_eq!(others([("", 2), ("", 2), ("", count)].map(terse), ""), expected, "{count}");
        }
        assert_eq!(others([("+a", 2), ("", 2), ("", 1)].map(terse), ""), "a");
        for (flaky, expected) in [("a", ""), ("b", "a")] {
            assert_eq!(others(["+a", "-a", "+a"].map(example), flaky), expected);
        }
    }
}
