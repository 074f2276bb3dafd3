//! `cargo test`, which writes no report on a stable toolchain, and cargo-nextest.

use std::io;
use std::path::Path;

use divvy_syntax::Language;

use super::settings::{Lines, Settings};
use super::{Finished, Report, Runner, has_word, junit, quoted, without_quiet};

pub(super) struct Cargo;

fn to_the_end(arguments: &str) -> String {
    let flag = if has_word(arguments, &["--no-fail-fast", "--fail-fast"]) { "" } else { " --no-fail-fast" };
    format!("{flag}{}", without_quiet(arguments))
}

impl Runner for Cargo {
    fn names(&self) -> &'static [&'static str] {
        &["cargo test"]
    }

    fn reporting(&self, arguments: &str, _folder: &Path) -> io::Result<String> {
        Ok(to_the_end(arguments))
    }

    fn names_tests(&self, arguments: &str) -> bool {
        !has_word(arguments, &["--no-run"])
    }

    fn selecting(&self, arguments: &str, tests: &[&str]) -> Option<String> {
        let dashes = if has_word(arguments, &["--"]) { "" } else { " --" };
        Some(format!("{arguments}{dashes} {}", shlex::try_join(tests.iter().copied()).ok()?))
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Rust)
    }

    fn settings(&self) -> &'static [Settings] {
        &[
            Settings {
                paths: "Cargo.toml",
                lines: Lines::Setting("test doctest harness autotests required-features default-members"),
            },
            Settings {
                paths: ".cargo/config.toml .cargo/config",
                lines: Lines::Setting("runner test rustflags rustc rustc-wrapper"),
            },
        ]
    }
}

pub(super) struct Nextest;

impl Runner for Nextest {
    fn names(&self) -> &'static [&'static str] {
        &["cargo nextest run"]
    }

    /// Only a file of settings can ask it for a report. The project's own settings outrank that.
    fn reporting(&self, arguments: &str, folder: &Path) -> io::Result<String> {
        let (settings, report) = (folder.join("nextest.toml"), folder.join(junit::FILE));
        let report = serde_json::to_string(&report)?;
        std::fs::write(&settings, format!("[profile.default.junit]\npath = {report}\n"))?;
        let flag = quoted(format!("divvy:{}", settings.display()));
        Ok(format!(" --tool-config-file {flag}{}", to_the_end(arguments)))
    }

    fn read(&self, run: &Finished<'_>) -> Option<Report> {
        junit::report(&run.folder.join(junit::FILE))
    }

    /// A project may have sent the report elsewhere. nextest itself fails if it runs no test.
    fn names_tests(&self, _arguments: &str) -> bool {
        false
    }

    fn selecting(&self, arguments: &str, tests: &[&str]) -> Option<String> {
        Cargo.selecting(arguments, tests)
    }

    fn settings(&self) -> &'static [Settings] {
        &[Settings { paths: "nextest.toml", lines: Lines::Setting("default-filter retries run-wrapper") }]
    }
}
