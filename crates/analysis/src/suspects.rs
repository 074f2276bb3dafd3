//! Which functions are likeliest to hold the bug that makes some tests fail.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use divvy_task_model::{CheckResult, Task, TestStatus};
use divvy_verifier::Spot;
use divvy_workspace::Files;

use crate::code_map::{CodeMap, ItemId, Traces};
use crate::goal::{file_name, names_function};
use crate::index::Index;

const RANKING_TESTS: usize = 200;
/// Passing tests, from which a project counts as working.
const WORKING_FROM: usize = 8;
const PLACEHOLDER_ERRORS: &[&str] = &["implemented", "todo"];

/// Whether the goal names it, whether an error arose in it, and its score.
type Rank = Reverse<(bool, bool, usize)>;

/// What a task asks for, and how its tests stand.
#[non_exhaustive]
pub struct Symptoms {
    pub goal: String,
    pub failing: Vec<String>,
    passing: Vec<String>,
    /// What the failing checks printed.
    log: String,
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
            causes: results.iter().flat_map(|result| &result.causes).cloned().collect::<Vec<_>>().join("\n"),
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
        let hints = self.failing.iter().take(RANKING_TESTS).chain(wanted).map(String::as_str).chain(paths);
        CodeMap::read(index, files, &format!("{} {}", self.goal, hints.collect::<Vec<_>>().join(" ")))
            .with_traces(traces)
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

    /// The functions that these failing tests reach: first those that the goal names, then those in which an error
    /// arose, then by their share of failing tests, which counts double in a trace, and then the nearest to a test.
    pub fn suspects(&self, map: &CodeMap, tests: &[String]) -> Vec<ItemId> {
        self.ranked(map, tests).into_iter().map(|(_, place)| place).collect()
    }

    /// The first few suspects, in the order to rewrite them. Among equals a callee comes first,
    /// since a rewrite of its caller can pass the tests and leave the bug.
    pub fn likeliest(&self, map: &CodeMap, tests: &[String], count: usize) -> Vec<ItemId> {
        let mut first: Vec<_> = self.ranked(map, tests).into_iter().take(count).rev().collect();
        first.sort_by_key(|(rank, _)| *rank);
        first.into_iter().map(|(_, place)| place).collect()
    }

    fn ranked(&self, map: &CodeMap, tests: &[String]) -> Vec<(Rank, ItemId)> {
        let places = |tests: &[String]| -> Vec<ItemId> {
            let mut seen = HashSet::new();
            tests
                .iter()
                .filter_map(|test| map.test(test))
                .filter(|test| seen.insert(*test))
                .take(RANKING_TESTS)
                .collect()
        };
        let (failing, mut seen) = (places(&self.failing), HashSet::new());
        let suspects: Vec<ItemId> = places(tests)
            .into_iter()
            .flat_map(|test| map.ran(test))
            .filter(|place| {
                seen.insert(*place) && (!map.item(*place).unfinished || self.is_stub(map, *place))
            })
            .collect();
        let count = |tests: &[ItemId]| {
            let mut counts = HashMap::<ItemId, usize>::new();
            tests
                .iter()
                .flat_map(|&test| map.ran(test))
                .for_each(|place| *counts.entry(place).or_default() += 1);
            counts
        };
        let (fails, runs) = (count(&failing), count(&[failing.clone(), places(&self.passing)].concat()));

        let rank = |place: &ItemId| {
            let fail = fails.get(place).copied().unwrap_or(0);
            let all = runs.get(place).copied().unwrap_or(0).max(fail).max(1);
            let is_in = |log| {
                traced_lines(log, file_name(map.path(*place)))
                    .any(|line| map.item(*place).lines.contains(&line))
            };
            // The square of the Ochiai score, but for a constant factor.
            let score = 1000 * fail * fail * (1 + usize::from(is_in(&self.log))) / all;
            Reverse((names_function(&self.goal, map.item(*place)), is_in(&self.causes), score))
        };
        let mut ranked: Vec<_> = suspects.into_iter().map(|place| (rank(&place), place)).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked
    }
}

/// The lines of a file that a log points at, as `file:12` or `file", line 12`.
fn traced_lines<'a>(log: &'a str, file: &'a str) -> impl Iterator<Item = usize> + 'a {
    log.match_indices(file).filter_map(move |(at, _)| {
        let rest = Some(&log[at + file.len()..])
            .filter(|_| !log[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))?;
        let number = rest.strip_prefix(':').or(rest.strip_prefix("\", line "))?;
        number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}
