//! How a task's tests stand, and which functions the failing ones reach.

use std::collections::{HashMap, HashSet};

use divvy_task_model::{CheckResult, Task, TestStatus};
use divvy_verifier::{Runs, Spot};
use divvy_workspace::Files;
use itertools::Itertools;

use crate::code_map::{CodeMap, ItemId, Traces};
use crate::goal::names_function;
use crate::index::Index;

const COUNTED_TESTS: usize = 200;
/// Passing tests, from which a project counts as working.
const WORKING_FROM: usize = 8;
const PLACEHOLDER_ERRORS: &[&str] = &["implemented", "todo"];

/// What a task asks for, and how its tests stand.
#[non_exhaustive]
pub struct Symptoms {
    pub goal: String,
    pub failing: Vec<String>,
    passing: Vec<String>,
    /// What the failing checks printed.
    pub log: String,
    causes: String,
    /// All of the failing tests must pass, whatever the goal speaks of.
    pub owes_all: bool,
    /// A check fails without naming a test.
    pub unexplained: bool,
}

/// Lines move as the work goes on, so traces are kept by name.
pub fn named_traces(index: &Index, files: &Files, traced: &[(Spot, Vec<Spot>)]) -> Traces {
    let mut outlines = HashMap::new();
    let mut named = |(path, line): &Spot| {
        let language = divvy_syntax::Language::of(path)?;
        let items = outlines
            .entry(path.clone())
            .or_insert_with(|| index.outline(language, &files.read(path).unwrap_or_default()));
        Some((path.clone(), items.iter().rfind(|item| item.lines.contains(line))?.path()))
    };
    let mut traces = Traces::new();
    for (test, spots) in traced {
        let functions = spots.iter().filter_map(&mut named).collect();
        traces.extend(named(test).map(|test| (test, functions)));
    }
    traces
}

impl Symptoms {
    /// `results` are the latest of the task's checks.
    pub fn new(task: &Task, results: &[&CheckResult], must_pass_whole: bool) -> Self {
        let with =
            |status| results.iter().flat_map(move |result| result.tests_with(status)).map(str::to_owned);
        Self {
            goal: task.instructions.clone(),
            failing: with(TestStatus::Failed)
                .filter(|test| task.tests.is_empty() || task.tests.contains(test))
                .collect(),
            passing: with(TestStatus::Passed).collect(),
            log: results.iter().map(|result| result.log.as_str()).collect(),
            causes: results.iter().flat_map(|result| &result.causes).cloned().join("\n"),
            owes_all: must_pass_whole || !task.tests.is_empty(),
            unexplained: results.iter().any(|result| !result.passed && result.tests.is_empty()),
        }
    }

    /// In a project too large to read whole, the `wanted` files are read in any case.
    pub fn map(&self, index: &Index, files: &Files, traces: &Traces, wanted: &[String]) -> CodeMap {
        let is_failing = |name: &str| {
            self.failing
                .iter()
                .any(|test| name.rsplit('.').next() == Some(divvy_diagnostics::test_function(test)))
        };
        let ran =
            traces.iter().filter(|((_, name), _)| is_failing(name)).flat_map(|(_, functions)| functions);
        let paths: HashSet<&str> = ran.map(|(path, _)| path.as_str()).collect();
        let mut hints =
            self.failing.iter().take(COUNTED_TESTS).chain(wanted).map(String::as_str).chain(paths);
        CodeMap::read(index, files, &format!("{} {}", self.goal, hints.join(" "))).with_traces(traces)
    }

    /// Whether the function is still to be written. A working project has empty hooks and abstract methods,
    /// so there the goal must name it, or a failing test must call it or fail on a placeholder.
    pub fn is_stub(&self, map: &CodeMap, place: ItemId) -> bool {
        let item = map.item(place);
        let is_working = self.passing.len() >= WORKING_FROM.max(self.failing.len());
        let is_called = || {
            self.failing
                .iter()
                .filter_map(|test| map.test(test))
                .any(|test| map.item(test).uses.contains(&item.name))
        };
        let is_blamed = || PLACEHOLDER_ERRORS.iter().any(|words| self.causes.to_lowercase().contains(words));
        item.unfinished
            && !map.is_overridden(place)
            && (!is_working
                || names_function(&self.goal, item)
                || is_blamed()
                || (item.owner.is_none() && is_called()))
    }

    /// The functions that these failing tests reach, the nearest first, each with how many of all tests do.
    pub fn reached(&self, map: &CodeMap, tests: &[String]) -> Vec<(ItemId, Runs)> {
        let ran = |tests: &[String]| -> Vec<ItemId> {
            let mut seen = HashSet::new();
            let places = tests.iter().filter_map(|test| map.test(test)).filter(|test| seen.insert(*test));
            places.take(COUNTED_TESTS).flat_map(|test| map.ran(test)).collect()
        };
        let (mut runs, own) = (HashMap::<ItemId, Runs>::new(), ran(tests));
        own.iter().for_each(|place| runs.entry(*place).or_default().failed += 1.0);
        ran(&self.passing).iter().for_each(|place| runs.entry(*place).or_default().passed += 1.0);
        let written =
            own.into_iter().filter(|&place| !map.item(place).unfinished || self.is_stub(map, place));
        written.filter_map(|place| Some((place, runs.remove(&place)?))).collect()
    }
}
