//! The parts of a log that are about certain tests.

use crate::{Rule, lines, test_function};

/// Lines that start what a runner has to say about one test. The first group names it.
static HEADINGS: [Rule; 8] = [
    // divvy's own, above what a report says
    Rule::new("=== FAILED ", r"^=== FAILED (.*)$"),
    Rule::new("ok ", r"^(?:not )?ok \d+ (?!- )(.*)$"),
    Rule::new(": ", r"^(?:FAIL|ERROR): (\w+) \("),
    Rule::new("__ ", r"^_{2,} (?:ERROR (?:collecting|at \w+ of) )?(?:\w+\.)?([^\s\[]+).* _{2,}$"),
    Rule::new("---- ", r"^---- (?:.*(?:::| - ))?(\w+).* stdout ----$"),
    Rule::new("=== ", r"^=== (?:RUN|CONT|NAME) +(\w+)"),
    Rule::new("# Subtest: ", r"^ *# Subtest: (.*)$"),
    Rule::new("ms)", r"^ *[✖✔] (.*) \([\d.]+ms\)$"),
];
const ENDS: &[&str] = &["=====", "failures:", "Ran ", "ℹ ", "FAIL\t"];

/// What the log says about these tests. Empty if it has no part of its own for any of them.
pub fn report_on(log: &str, tests: &[String]) -> String {
    let wanted: Vec<&str> = tests.iter().map(|test| test_function(test)).collect();
    let mut inside = false;
    let kept = lines(log).filter(|line| {
        match HEADINGS.iter().find_map(|heading| heading.find(line)) {
            Some(heading) => inside = wanted.contains(&heading.at(1)),
            None => inside &= !ENDS.iter().any(|end| line.starts_with(end)),
        }
        inside && !line.trim_matches(['-', '^', '~', ' ']).is_empty()
    });
    kept.flat_map(|line| [line, "\n"]).collect()
}
