//! mocha, whose report is TAP on its output.

use super::{LineCounts, Runner, USUAL, quoted};

pub(super) const MOCHA: Runner = Runner {
    names: &["_mocha", "mocha"],
    // Of two reporters, the last one counts. With `--bail`, one old failure would hide all later tests.
    reporting: |arguments, _| Ok(format!("{arguments} --reporter tap --no-bail")),
    // Its report drops each `#` from a title, and methods are often titled `#name`.
    selecting: |arguments, tests| {
        let letter = |letter: char| format!("{}#*", fancy_regex::escape(&letter.to_string()));
        let titles: Vec<String> = tests.iter().map(|test| test.chars().map(letter).collect()).collect();
        Some(format!("{arguments} --grep {}", quoted(format!("({})$", titles.join("|")))))
    },
    runs_in_scripts: true,
    line_counts: Some(LineCounts::V8),
    loaded: &[".mocharc"],
    ..USUAL
};
