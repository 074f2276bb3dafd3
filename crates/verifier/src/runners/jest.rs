//! jest, and vitest, which writes the same report.

use divvy_diagnostics::places_in;
use divvy_task_model::TestStatus;
use serde::Deserialize;

use super::report::from_stack_trace;
use super::{Finished, Report, Runner, TestReport, USUAL, any_of, quoted};

const FILE: &str = "report.json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    test_results: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub(super) const JEST: Runner = Runner {
    names: &["jest"],
    reporting: |arguments, folder| {
        Ok(format!("{arguments} --json --outputFile={}", quoted(folder.join(FILE))))
    },
    read: read_report,
    selecting: |arguments, tests| {
        let is_free = !arguments.contains(" -t ") && !arguments.contains("--testNamePattern");
        is_free.then(|| format!("{arguments} -t {}", quoted(any_of(tests) + "$")))
    },
    runs_in_scripts: true,
    loaded: &["jest.config."],
    ..USUAL
};

/// A test is named `FILE > SUITE > TITLE`.
fn read_report(run: &Finished<'_>) -> Option<Report> {
    let report: Run = serde_json::from_slice(&std::fs::read(run.folder.join(FILE)).ok()?).ok()?;
    let root = format!("{}{}", run.seen_root.display(), std::path::MAIN_SEPARATOR);
    let own_place =
        |frame: &str| places_in(&frame.replace(&root, "")).pop().map(|(path, line)| format!("{path}:{line}"));
    let mut tests = Vec::new();
    for file in &report.test_results {
        let path = file.name.strip_prefix(&root).unwrap_or(&file.name);
        if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
            let detail = from_stack_trace(&file.message, own_place);
            tests.push(TestReport { name: format!("(load) {path}"), status: TestStatus::Failed, detail });
        }
        for test in &file.assertion_results {
            let titles = test.ancestor_titles.iter().chain([&test.title]).filter(|title| !title.is_empty());
            let failure = test.failure_messages.iter().flatten().next();
            tests.push(TestReport {
                name: titles.fold(path.to_owned(), |name, title| format!("{name} > {title}")),
                status: match test.status.as_str() {
                    "passed" => TestStatus::Passed,
                    "failed" => TestStatus::Failed,
                    _ => TestStatus::Skipped,
                },
                detail: failure.map(|trace| from_stack_trace(trace, own_place)).unwrap_or_default(),
            });
        }
    }
    Some(tests.into_iter().collect())
}

pub(super) const VITEST: Runner = Runner {
    names: &["vitest"],
    reporting: |arguments, folder| {
        let file = quoted(folder.join(FILE));
        Ok(format!("{arguments} --reporter=default --reporter=json --outputFile.json={file}"))
    },
    read: JEST.read,
    selecting: JEST.selecting,
    runs_in_scripts: true,
    loaded: &["vitest.config."],
    ..USUAL
};
