//! mocha, whose report is TAP on its output.

use std::io;
use std::path::Path;

use super::{LineCounts, Runner, quoted};

pub(super) struct Mocha;

impl Runner for Mocha {
    fn names(&self) -> &'static [&'static str] {
        &["_mocha", "mocha"]
    }

    /// Of two reporters, the last one counts. With `--bail`, one old failure would hide all later tests.
    fn reporting(&self, arguments: &str, _folder: &Path) -> io::Result<String> {
        Ok(format!("{arguments} --reporter tap --no-bail"))
    }

    /// Its report drops each `#` from a title, and methods are often titled `#name`.
    fn selecting(&self, arguments: &str, tests: &[&str]) -> Option<String> {
        let letter = |letter: char| format!("{}#*", fancy_regex::escape(&letter.to_string()));
        let titles: Vec<String> = tests.iter().map(|test| test.chars().map(letter).collect()).collect();
        Some(format!("{arguments} --grep {}", quoted(format!("({})$", titles.join("|")))))
    }

    fn runs_in_scripts(&self) -> bool {
        true
    }

    fn line_counts(&self) -> Option<LineCounts> {
        Some(LineCounts::V8)
    }

    fn loaded(&self) -> &'static [&'static str] {
        &[".mocharc"]
    }
}
