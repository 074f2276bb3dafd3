//! The test runners that divvy knows. Each is one file, and one row of `RUNNERS`.

mod call;
mod cargo;
mod ctest;
mod go;
mod java;
mod jest;
pub(crate) mod junit;
mod minitest;
mod mocha;
mod node;
mod pytest;
mod report;
mod settings;
mod unittest;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use divvy_syntax::Language;
use itertools::Itertools;

pub(crate) use call::{Call, calls, rewritten, unquoted};
pub(crate) use report::{Report, TestReport};
use settings::Settings;
pub use settings::{changes_runner_settings, is_loaded_by_runner};

/// The first whose name a command calls is its runner.
const RUNNERS: &[&dyn Runner] = &[
    &unittest::Unittest,
    &unittest::Django,
    &pytest::Pytest,
    &pytest::Tox,
    &cargo::Cargo,
    &cargo::Nextest,
    &go::Go,
    &node::Node,
    &mocha::Mocha,
    &jest::Jest,
    &jest::Vitest,
    &java::Maven,
    &java::Gradle,
    &ctest::Ctest,
    &minitest::Minitest,
];

/// A call of a runner that has ended.
pub(crate) struct Finished<'a> {
    pub(crate) root: &'a Path,
    /// The path by which the runner knows the root.
    pub(crate) seen_root: &'a Path,
    /// The one that it was given for its report.
    pub(crate) folder: &'a Path,
    pub(crate) started: SystemTime,
    /// What the whole command has printed.
    pub(crate) output: &'a str,
}

/// The form in which a runner can count how often each line runs.
#[derive(Clone, Copy)]
pub(crate) enum LineCounts {
    GoProfile,
    V8,
}

pub(crate) trait Runner: Sync {
    /// The words that call it, the longest first.
    fn names(&self) -> &'static [&'static str];

    /// The arguments with which it names each test, or writes a report into `folder`. They must not change its verdict.
    fn reporting(&self, arguments: &str, folder: &Path) -> io::Result<String>;

    /// A statement for bash, to run before it.
    fn preamble(&self) -> &'static str {
        ""
    }

    /// `None` if there is no report, and then its output is read.
    fn read(&self, _run: &Finished<'_>) -> Option<Report> {
        None
    }

    /// Whether a call with these arguments is sure to run tests and name them.
    fn names_tests(&self, _arguments: &str) -> bool {
        true
    }

    /// The arguments with which it runs only the tests that have these names in their source.
    fn selecting(&self, _arguments: &str, _tests: &[&str]) -> Option<String> {
        None
    }

    /// The arguments with which it loads only those of its tests that are in these files.
    fn loading_only(&self, _arguments: &str, _files: &BTreeSet<&str>) -> Option<String> {
        None
    }

    /// The arguments with which it leaves out the tests that a call with the `other` arguments runs.
    fn leaving_out(&self, _arguments: &str, _other: &str, _root: &Path) -> Option<String> {
        None
    }

    /// If the output shows a crash that kept other tests from running: the arguments that list all, one on a line.
    fn listing_after_crash(&self, _arguments: &str, _output: &str) -> Option<String> {
        None
    }

    /// Whether it takes flags after those of a script in `package.json`.
    fn runs_in_scripts(&self) -> bool {
        false
    }

    fn line_counts(&self) -> Option<LineCounts> {
        None
    }

    /// Set only where it runs every test of the language that a project has.
    fn language(&self) -> Option<Language> {
        None
    }

    fn settings(&self) -> &'static [Settings] {
        &[]
    }

    /// Starts of the paths that it loads by their name alone, or that take its own place.
    fn loaded(&self) -> &'static [&'static str] {
        &[]
    }
}

/// The language of which a check runs every test, if it calls such a runner.
pub fn tested_language(check: &str) -> Option<Language> {
    calls(check, None).iter().find_map(|call| call.runner.language())
}

/// Safe as one word of a command. Text with a zero byte cannot be, and is left out.
fn quoted(text: impl AsRef<std::ffi::OsStr>) -> String {
    shlex::try_quote(&text.as_ref().to_string_lossy()).unwrap_or_default().into_owned()
}

/// A regular expression that matches any of the names.
fn any_of(tests: &[&str]) -> String {
    format!("({})", tests.iter().map(|test| fancy_regex::escape(test)).join("|"))
}

/// Such a flag chooses no tests.
pub(crate) fn is_about_output(word: &str) -> bool {
    ["-q", "-v", "-vv", "-x", "--quiet", "--verbose"].contains(&word)
}

fn has_word(arguments: &str, words: &[&str]) -> bool {
    arguments.split_whitespace().any(|word| words.contains(&word))
}

/// A quiet runner names no tests.
fn without_quiet(arguments: &str) -> String {
    let is_quiet = |word: &&str| ["-q", "--quiet"].contains(word);
    arguments.split(' ').filter(|word| !is_quiet(word)).join(" ")
}
