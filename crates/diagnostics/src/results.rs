//! Each test's result, from the output of unittest, pytest, cargo, go test, node and mocha.

use std::collections::BTreeMap;

use divvy_task_model::TestStatus;
use itertools::Itertools;

use crate::{Rule, lines};

/// Stands between a name and its count, from the second test that has it.
const NAMESAKE: &str = " ~";

type Results = Vec<(String, TestStatus)>;
const RUNNERS: &[fn(&str) -> Results] = &[unittest, pytest, cargo, go, tap, mocha, node_spec];

/// A file of tests that could not be loaded is named `(load) FILE`.
pub fn test_results(log: &str) -> BTreeMap<String, TestStatus> {
    let mut results = BTreeMap::new();
    for (name, status) in RUNNERS.iter().flat_map(|runner| runner(log)) {
        let known = results.entry(name).or_insert(status);
        *known = status.max(*known);
    }
    results
}

/// The name that a test has in its source.
pub fn test_function(test: &str) -> &str {
    let namesake = test.rsplit_once(NAMESAKE).filter(|(_, number)| number.parse::<u32>().is_ok());
    let test = namesake.map_or(test, |(name, _)| name);
    if let Some((_, item)) = test.strip_prefix("doc::").and_then(|test| test.split_once(" - ")) {
        return item.rsplit("::").next().unwrap_or(item);
    }
    let plain = test.split('[').next().unwrap_or(test);
    match (test.rsplit_once(" > "), plain.rsplit_once("::")) {
        (Some((_, name)), None) => name,
        (_, Some((_, name))) => name.split('/').next().unwrap_or(name),
        _ if test.contains(' ') => test,
        _ => test.rsplit('.').next().unwrap_or(test),
    }
}

fn status(word: &str) -> Option<TestStatus> {
    match word {
        "ok" | "PASS" | "PASSED" | "XPASS" | "✔" => Some(TestStatus::Passed),
        "FAIL" | "FAILED" | "ERROR" | "SUBFAILED" | "not ok" | "✖" | "unexpected success" => {
            Some(TestStatus::Failed)
        }
        "SKIP" | "SKIPPED" | "XFAIL" | "ignored" | "skipped" | "expected failure" | "﹣" => {
            Some(TestStatus::Skipped)
        }
        _ => None,
    }
}

/// JavaScript's runners name a test once, and without its file. So a name that comes again is another test's.
fn numbered(results: Results) -> Results {
    let mut counts = BTreeMap::<String, u32>::new();
    let number = |(name, status): (String, TestStatus)| {
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        (if count == 1 { name } else { format!("{name}{NAMESAKE}{count}") }, status)
    };
    results.into_iter().map(number).collect()
}

fn load_failure(file: &str) -> String {
    format!("(load) {file}")
}

fn unittest(log: &str) -> Results {
    static TEST: Rule = Rule::new(" (", r"^(?:(FAIL|ERROR): )?(\w+) \(([\w.]+)\)( \.\.\.|$| [(\[])");
    static END: Rule = Rule::new(
        "",
        r"(?:^|\.\.\. )(ok|FAIL|ERROR|skipped|expected failure|unexpected success)(?: ['\x22].*)?$",
    );
    let (mut results, mut open) = (Results::new(), None);
    let summary_follows = log.contains("\nRan ");
    for line in lines(log).filter(|_| summary_follows) {
        if let Some(test) = TEST.find(line) {
            let (function, place) = (test.at(2), test.at(3));
            let name = match function {
                _ if place.contains("_FailedTest") => load_failure(function),
                "setUpClass" | "setUpModule" => load_failure(place),
                _ => format!("{}.{function}", place.strip_suffix(&format!(".{function}")).unwrap_or(place)),
            };
            match status(test.at(1)) {
                Some(status) => results.push((name, status)),
                // It passed unless the report says otherwise: what a test prints can hide its `ok`.
                None => results.extend(open.replace(name).map(|earlier| (earlier, TestStatus::Passed))),
            }
        }
        if line.starts_with("Ran ") {
            results.extend(open.take().map(|last| (last, TestStatus::Passed)));
        } else if let Some(status) = open.as_ref().and_then(|_| status(END.find(line)?.at(1))) {
            results.extend(open.take().map(|name| (name, status)));
        }
    }
    results
}

fn pytest(log: &str) -> Results {
    static SUMMARY: Rule = Rule::new(
        ".py",
        r"^(PASSED|FAILED|ERROR|XFAIL|XPASS|SUBFAILED)(?:[(\[].*?[)\]])? (\S+\.py(?:::[^\s\[]+(?:\[.*?\](?= - |$))?)?)(?: - .*)?$",
    );
    static VERBOSE: Rule = Rule::new(".py::", r"^(\S+\.py::.+?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b");
    let found = lines(log).filter_map(|line| {
        let summary = SUMMARY.find(line).map(|found| (found.at(2), found.at(1)));
        let (name, word) = summary.or_else(|| VERBOSE.find(line).map(|found| (found.at(1), found.at(2))))?;
        Some((if name.contains("::") { name.to_owned() } else { load_failure(name) }, status(word)?))
    });
    found.collect()
}

fn cargo(log: &str) -> Results {
    static TARGET: Rule = Rule::new("Running ", r"^\s+Running .*[/\\](\w+)-[0-9a-f]+(?:\.exe)?\)$");
    static TEST: Rule = Rule::new(
        "test ",
        r"^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)",
    );
    let mut target = "";
    let found = lines(log).filter_map(|line| {
        target = TARGET
            .find(line)
            .map_or(if line.contains(" Doc-tests ") { "doc" } else { target }, |found| found.at(1));
        let test = TEST.find(line)?;
        Some((format!("{target}::{}", test.at(1)), status(test.at(2))?))
    });
    found.collect()
}

fn go(log: &str) -> Results {
    static TEST: Rule = Rule::new("--- ", r"--- (PASS|FAIL|SKIP): (\S+) \(");
    static PACKAGE: Rule = Rule::new("\t", r"^(?:ok  |FAIL)\t(\S+)( \[(?:build|setup) failed\])?");
    let (mut results, mut unplaced) = (Results::new(), Vec::new());
    for line in lines(log) {
        if let Some(test) = TEST.find(line) {
            unplaced.extend(status(test.at(1)).map(|status| (test.at(2), status)));
        } else if let Some(package) = PACKAGE.find(line) {
            results.extend(
                unplaced.drain(..).map(|(name, status)| (format!("{}::{name}", package.at(1)), status)),
            );
            results.extend(
                (!package.at(2).is_empty()).then(|| (load_failure(package.at(1)), TestStatus::Failed)),
            );
        }
    }
    results
}

/// Node names a suite before its tests, and gives its result after them.
#[derive(Default)]
struct Nesting<'a> {
    open: Vec<(usize, &'a str)>,
    /// The indent of the last result, which tells a suite's from a test's.
    last: usize,
    results: Results,
}

impl<'a> Nesting<'a> {
    fn enter(&mut self, indent: &str, name: &'a str) {
        self.open.retain(|(level, _)| *level < indent.len());
        self.open.push((indent.len(), name));
        self.last = 0;
    }

    fn end(&mut self, indent: &str, name: &str, status: TestStatus) {
        let is_file = |name: &str| [".js", ".mjs", ".cjs", ".ts"].iter().any(|ending| name.ends_with(ending));
        let is_suite = std::mem::replace(&mut self.last, indent.len()) > indent.len();
        self.open.retain(|(level, _)| *level < indent.len());
        let mut path =
            self.open.iter().map(|(_, suite)| *suite).filter(|suite| !is_file(suite)).chain([name]);
        match status {
            _ if is_suite => {}
            TestStatus::Failed if is_file(name) => self.results.push((load_failure(name), status)),
            _ if is_file(name) => {}
            _ => self.results.push((path.join(" > "), status)),
        }
    }
}

fn tap(log: &str) -> Results {
    static START: Rule = Rule::new("# Subtest: ", r"^( *)# Subtest: (.*)$");
    static END: Rule = Rule::new("ok ", r"^( *)(ok|not ok) \d+ - (.*?)( # (?:SKIP|TODO).*)?$");
    let mut nesting = Nesting::default();
    for line in lines(log).filter(|line| line.contains(" - ") || line.contains("# Subtest")) {
        if let Some(start) = START.find(line) {
            nesting.enter(start.at(1), start.at(2));
        } else if let Some(end) = END.find(line) {
            let status = status(end.at(2)).filter(|_| end.at(4).is_empty()).unwrap_or(TestStatus::Skipped);
            nesting.end(end.at(1), end.at(3), status);
        }
    }
    numbered(nesting.results)
}

/// Its TAP has no dash before a name, and no nesting.
fn mocha(log: &str) -> Results {
    static TEST: Rule = Rule::new("ok ", r"^(ok|not ok) \d+ (?!- )(.*?)( # SKIP.*)?$");
    let tests = lines(log).filter_map(|line| TEST.find(line));
    let status = |test: &crate::Groups<'_>| {
        status(test.at(1)).filter(|_| test.at(3).is_empty()).unwrap_or(TestStatus::Skipped)
    };
    numbered(tests.map(|test| (test.at(2).to_owned(), status(&test))).collect())
}

fn node_spec(log: &str) -> Results {
    static LINE: Rule = Rule::new("", r"^( *)(▶|✔|✖|﹣|⚠) (.*?)( \([\d.]+ms\))?( # .*)?$");
    let mut nesting = Nesting::default();
    let report = log.split_once("\nℹ tests ").map_or("", |(report, _)| report);
    for found in lines(report).filter_map(|line| LINE.find(line)) {
        match status(found.at(2)).filter(|_| found.at(5).is_empty()) {
            None if found.at(4).is_empty() => nesting.enter(found.at(1), found.at(3)),
            status => nesting.end(found.at(1), found.at(3), status.unwrap_or(TestStatus::Skipped)),
        }
    }
    numbered(nesting.results)
}
