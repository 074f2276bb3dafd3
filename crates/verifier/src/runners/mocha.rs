//! mocha, whose report is TAP on its output.

use std::io;
use std::path::Path;

use super::{LineCounts, Runner, any_of, quoted};

pub(super) struct Mocha;

impl Runner for Mocha {
    fn names(&self) -> &'static [&'static str] {
        &["_mocha", "mocha"]
    }

    /// Of two reporters, the last one counts.
    fn reporting(&self, arguments: &str, _folder: &Path) -> io::Result<String> {
        Ok(format!("{arguments} --reporter tap"))
    }

    fn selecting(&self, arguments: &str, tests: &[&str]) -> Option<String> {
        Some(format!("{arguments} --grep {}", quoted(any_of(tests) + "$")))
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
