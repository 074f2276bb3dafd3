//! The test that was running when a check was stopped.

use crate::{Rule, lines};

/// How pytest, unittest, cargo and go say that a test has begun, and nothing more.
static BEGUN: [Rule; 4] = [
    Rule::new("::", r"^(\S+\.py::\S+)$"),
    Rule::new(" ...", r"^(\w+) \([\w.]+\) \.\.\.(?! (ok|FAIL|ERROR|skipped|expected|unexpected))"),
    Rule::new("test ", r"^test (\S+) (\.\.\.$|has been running)"),
    Rule::new("=== RUN", r"^=== RUN +(\S+)"),
];

/// `None` where the runner names a test only once it has ended.
pub fn unfinished_test(log: &str) -> Option<&str> {
    let begun: Vec<&str> = lines(log)
        .filter_map(|line| BEGUN.iter().find_map(|rule| rule.find(line)))
        .map(|found| found.at(1))
        .collect();
    let has_ended = |test: &str| {
        ["PASS", "FAIL", "SKIP"].iter().any(|word| log.contains(&format!("--- {word}: {test} ")))
    };
    begun.into_iter().rev().find(|test| !has_ended(test))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_test_with_no_verdict_is_named() {
        for (log, test) in [
            ("t.py::test_a PASSED [ 50%]\nt.py::test_b ", Some("t.py::test_b")),
            ("test_a (t.T.test_a) ... ok\ntest_b (t.T.test_b) ... waiting\n", Some("test_b")),
            ("test a ... ok\ntest b has been running for over 60 seconds\n", Some("b")),
            ("=== RUN   TestB\n=== RUN   TestA\n--- PASS: TestA (0.00s)\n", Some("TestB")),
            ("test_a (t.T.test_a) ... ok\n", None),
        ] {
            assert_eq!(unfinished_test(log), test, "{log}");
        }
    }
}
