//! Node's own runner, which names every test however it is called.

use std::io;
use std::path::Path;

use super::settings::{Lines, Settings};
use super::{LineCounts, Runner, any_of, quoted};

pub(super) struct Node;

impl Runner for Node {
    fn names(&self) -> &'static [&'static str] {
        &["node --test"]
    }

    fn reporting(&self, arguments: &str, _folder: &Path) -> io::Result<String> {
        Ok(arguments.to_owned())
    }

    fn selecting(&self, arguments: &str, tests: &[&str]) -> Option<String> {
        Some(format!(" --test-name-pattern {}{arguments}", quoted(any_of(tests))))
    }

    fn line_counts(&self) -> Option<LineCounts> {
        Some(LineCounts::V8)
    }

    fn settings(&self) -> &'static [Settings] {
        &[Settings { paths: ".npmrc", lines: Lines::Setting("script-shell ignore-scripts node-options") }]
    }
}
