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

pub(crate) use call::{Call, calls, package_json, rewritten, unquoted};
pub(crate) use report::{Report, TestReport};
use settings::Settings;
pub use settings::{changes_runner_settings, is_loaded_by_runner};

/// The first whose name a command calls is its runner.
const RUNNERS: &[Runner] = &[
    unittest::UNITTEST,
    unittest::DJANGO,
    pytest::PYTEST,
    pytest::TOX,
    cargo::CARGO,
    cargo::NEXTEST,
    go::GO,
    node::NODE,
    mocha::MOCHA,
    jest::JEST,
    jest::VITEST,
    java::MAVEN,
    java::GRADLE,
    ctest::CTEST,
    minitest::MINITEST,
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

/// A function that gives `None` cannot do that for these arguments.
pub(crate) struct Runner {
    /// The words that call it, the longest first.
    pub(crate) names: &'static [&'static str],
    /// The arguments with which it names each test, or writes a report into the folder. They must not change its verdict.
    pub(crate) reporting: fn(arguments: &str, folder: &Path) -> io::Result<String>,
    /// A statement for bash, to run before it.
    pub(crate) preamble: &'static str,
    /// Without a report, its output is read.
    pub(crate) read: fn(&Finished<'_>) -> Option<Report>,
    /// Whether a call with these arguments is sure to run tests and name them.
    pub(crate) names_tests: fn(arguments: &str) -> bool,
    /// The arguments with which it runs only the tests that have these names in their source.
    pub(crate) selecting: fn(arguments: &str, tests: &[&str]) -> Option<String>,
    /// The arguments with which it loads only those of its tests that are in these files.
    pub(crate) loading_only: fn(arguments: &str, files: &BTreeSet<&str>) -> Option<String>,
    /// The arguments with which it leaves out the tests that a call with the `other` arguments runs.
    pub(crate) leaving_out: fn(arguments: &str, other: &str, root: &Path) -> Option<String>,
    /// If the output shows a crash that kept other tests from running: the arguments that list all, one on a line.
    pub(crate) listing_after_crash: fn(arguments: &str, output: &str) -> Option<String>,
    /// Whether it takes flags after those of a script in `package.json`.
    pub(crate) runs_in_scripts: bool,
    pub(crate) line_counts: Option<LineCounts>,
    /// Set only where it runs every test of the language that a project has.
    pub(crate) language: Option<Language>,
    pub(crate) settings: &'static [Settings],
    /// Starts of the paths that it loads by their name alone, or that take its own place.
    pub(crate) loaded: &'static [&'static str],
}

const USUAL: Runner = Runner {
    names: &[],
    reporting: |arguments, _| Ok(arguments.to_owned()),
    preamble: "",
    read: |_| None,
    names_tests: |_| true,
    selecting: |_, _| None,
    loading_only: |_, _| None,
    leaving_out: |_, _, _| None,
    listing_after_crash: |_, _| None,
    runs_in_scripts: false,
    line_counts: None,
    language: None,
    settings: &[],
    loaded: &[],
};

/// The language of which a check runs every test, if it calls such a runner.
pub fn tested_language(check: &str) -> Option<Language> {
    calls(check, None).iter().find_map(|call| call.runner.language)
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
