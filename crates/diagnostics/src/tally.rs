//! How many tests ran, from a runner's summary. That is there even where no test is named.

use crate::{Rule, lines};

/// Each adds its numbers, or takes them away.
static SUMMARIES: [(i64, Rule); 6] = [
    (1, Rule::new("Ran ", r"^Ran (\d+) tests? in ")),
    (-1, Rule::new("skipped=", r"^(?:OK|FAILED) \(.*skipped=(\d+)")),
    (
        1,
        Rule::new(
            " in ",
            r"^[= ]*(?:no tests ran|(?=\d+ (?:failed|passed|skipped|deselected))(?:(\d+) failed)?(?:, )?(?:(\d+) passed)?.*) in [\d.]+s",
        ),
    ),
    (1, Rule::new("test result: ", r"^test result: \w+\. (\d+) passed; (\d+) failed")),
    (1, Rule::new(" pass ", r"^(?:#|ℹ) pass (\d+)$")),
    (1, Rule::new(" fail ", r"^(?:#|ℹ) fail (\d+)$")),
];

/// Skipped ones do not count. `None` if there is no summary.
pub fn tests_run(log: &str) -> Option<u32> {
    let counts = lines(log)
        .flat_map(|line| SUMMARIES.iter().filter_map(move |(sign, rule)| Some((sign, rule.find(line)?))));
    let counts = counts.map(|(sign, found)| {
        sign * [1, 2].iter().flat_map(|&group| found.at(group).parse::<u32>()).map(i64::from).sum::<i64>()
    });
    // Go has no summary, so each package that ran tests counts as one.
    let is_package = |line: &&str| {
        (line.starts_with("ok  \t") || line.starts_with("FAIL\t")) && !line.ends_with("[no tests to run]")
    };
    counts
        .chain(lines(log).filter(is_package).map(|_| 1))
        .reduce(i64::saturating_add)
        .map(|count| u32::try_from(count).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn summaries_are_added_up() {
        for (log, expected) in [
            ("Ran 3 tests in 0.1s\n\nOK (skipped=1)", Some(2)),
            ("Ran 0 tests in 0.000s", Some(0)),
            ("=== 1 failed, 2 passed, 4 skipped in 0.03s ===", Some(3)),
            ("1 skipped in 0.01s", Some(0)),
            ("no tests ran in 0.01s", Some(0)),
            (
                "test result: ok. 2 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 1 failed;",
                Some(4),
            ),
            ("# pass 2\n# fail 1", Some(3)),
            ("ok  \ta\t0.1s\nFAIL\tb\t0.1s\nok  \tc\t0.1s [no tests to run]", Some(2)),
            ("Finished in 0.5s", None),
        ] {
            assert_eq!(super::tests_run(log), expected, "{log}");
        }
    }
}
