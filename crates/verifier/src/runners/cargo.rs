//! `cargo test`, which writes no report on a stable toolchain, and cargo-nextest.

use std::io;
use std::path::Path;

use divvy_syntax::Language;

use super::settings::{Lines, Settings};
use super::{Runner, USUAL, has_word, junit, quoted, without_quiet};

fn to_the_end(arguments: &str) -> String {
    let flag = if has_word(arguments, &["--no-fail-fast", "--fail-fast"]) { "" } else { " --no-fail-fast" };
    format!("{flag}{}", without_quiet(arguments))
}

pub(super) const CARGO: Runner = Runner {
    names: &["cargo test"],
    reporting: |arguments, _| Ok(to_the_end(arguments)),
    names_tests: |arguments| !has_word(arguments, &["--no-run"]),
    selecting: |arguments, tests| {
        let dashes = if has_word(arguments, &["--"]) { "" } else { " --" };
        Some(format!("{arguments}{dashes} {}", shlex::try_join(tests.iter().copied()).ok()?))
    },
    language: Some(Language::Rust),
    settings: &[
        Settings {
            paths: "Cargo.toml",
            lines: Lines::Setting("test doctest harness autotests required-features default-members"),
        },
        Settings {
            paths: ".cargo/config.toml .cargo/config",
            lines: Lines::Setting("runner test rustflags rustc rustc-wrapper"),
        },
    ],
    ..USUAL
};

pub(super) const NEXTEST: Runner = Runner {
    names: &["cargo nextest run"],
    reporting: nextest_reporting,
    read: |run| junit::report(&run.folder.join(junit::FILE)),
    // A project may have sent the report elsewhere. nextest itself fails if it runs no test.
    names_tests: |_| false,
    selecting: CARGO.selecting,
    settings: &[Settings {
        paths: "nextest.toml",
        lines: Lines::Setting("default-filter retries run-wrapper"),
    }],
    ..USUAL
};

/// Only a file of settings can ask it for a report. The project's own settings outrank that.
fn nextest_reporting(arguments: &str, folder: &Path) -> io::Result<String> {
    let (settings, report) = (folder.join("nextest.toml"), folder.join(junit::FILE));
    let report = serde_json::to_string(&report)?;
    std::fs::write(&settings, format!("[profile.default.junit]\npath = {report}\n"))?;
    let flag = quoted(format!("divvy:{}", settings.display()));
    Ok(format!(" --tool-config-file {flag}{}", to_the_end(arguments)))
}
