//! Node's own runner, whose report is TAP.

use std::io;
use std::path::Path;

use divvy_diagnostics::test_results;

use super::settings::{Lines, Settings};
use super::{LineCounts, Runner, TestReport, USUAL, any_of, quoted};

const REPORT: &str = "report.tap";

pub(super) const NODE: Runner = Runner {
    names: &["node --test"],
    reporting,
    read: |run| {
        let tap = std::fs::read(run.folder.join(REPORT)).ok()?;
        let root = format!("{}{}", run.seen_root.display(), std::path::MAIN_SEPARATOR);
        let tests = test_results(&String::from_utf8_lossy(&tap).replace(&root, ""));
        Some(tests.into_iter().map(|(name, status)| TestReport::new(name, status)).collect())
    },
    selecting: |arguments, tests| Some(format!(" --test-name-pattern {}{arguments}", quoted(any_of(tests)))),
    line_counts: Some(LineCounts::V8),
    settings: &[Settings {
        paths: ".npmrc",
        lines: Lines::Setting("script-shell ignore-scripts node-options"),
    }],
    ..USUAL
};

/// Node pairs reporters with destinations by their order, and wants as many of each.
fn reporting(arguments: &str, folder: &Path) -> io::Result<String> {
    let shown = match () {
        () if arguments.contains("--test-reporter-destination") => "",
        () if arguments.contains("--test-reporter") => " --test-reporter-destination=stdout",
        () => " --test-reporter=spec --test-reporter-destination=stdout",
    };
    let report = quoted(folder.join(REPORT));
    Ok(format!(" --test-reporter=tap --test-reporter-destination={report}{shown}{arguments}"))
}
