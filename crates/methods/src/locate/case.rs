//! Whether a leaf is about a bug, and what is known of that.

use std::io;

use divvy_analysis::{CodeMap, ItemId, likely_tests, names_function, renamed_in, speaks_of_fault};
use divvy_syntax::Kind;
use divvy_task_model::{Author, CheckResult, SuspectLine, TestStatus, is_load_failure};
use divvy_verifier::{Runs, Trials, is_worth_tracing, of_files_with};
use itertools::Itertools;

use super::Bug;
use super::ranking::Ranking;
use super::suspects::{as_reached, function};
use crate::attempt::{Attempt, Clues, Project};

/// For a function of which only one failing test is known.
pub(crate) const ONCE: Runs = Runs { failed: 1.0, passed: 0.0 };

/// A bug, and the check that shows it or is to get a test for it.
pub(crate) struct Case {
    pub(crate) bug: Bug,
    pub(crate) check: CheckResult,
    pub(crate) map: CodeMap,
}

impl Case {
    /// `None` where the task is no repair: it has code to write or to rename, or neither a failure nor a report.
    pub(crate) fn of(attempt: &Attempt<'_>) -> Option<Self> {
        let (node, Project { files, index, .. }) = (attempt.task.node(), &attempt.project);
        let (Clues { symptoms, map, results, aim }, task) = (attempt.task.clues(), &node.task);
        let named: Vec<ItemId> =
            map.functions().filter(|&place| names_function(&symptoms.goal, map.item(place))).collect();
        let results = || results.iter();
        let owed = |result: &CheckResult| -> Vec<String> {
            let in_scope = likely_tests(result, &symptoms.goal, (files, index));
            let is_owed = |test: &String| {
                symptoms.failing.contains(test) && (symptoms.owes_all || in_scope.contains(test))
            };
            let is_gained = |test: &String| node.gain.as_ref().is_some_and(|gain| gain.tests.contains(test));
            result.failing().map(str::to_owned).filter(|test| is_owed(test) && !is_gained(test)).collect()
        };
        let is_report = speaks_of_fault(&symptoms.goal) && !named.is_empty();
        let shows_bug = |result: &&CheckResult| {
            !owed(result).is_empty()
                || (!result.passed && result.tests.is_empty() && speaks_of_fault(&symptoms.goal))
        };
        let check = results()
            .find(shows_bug)
            .or_else(|| results().find(|result| is_report && result.names_all && !result.tests.is_empty()))?;
        let failing = owed(check);
        let named_test = failing.first().and_then(|test| map.test(test));
        let is_test = |test: &ItemId| map.item(*test).kind == Kind::Test;
        let logged = map.test_in_log(&check.log).filter(|_| {
            (!failing.is_empty() || check.tests.is_empty()) && !named_test.as_ref().is_some_and(is_test)
        });
        let reached = match logged {
            Some(test) => map.ran(test).into_iter().map(|place| (place, ONCE)).collect(),
            None => symptoms.reached(&map, &failing),
        };
        let has_stub = named
            .iter()
            .chain(reached.iter().map(|(place, _)| place))
            .any(|&place| symptoms.is_stub(&map, place))
            || map
                .functions()
                .any(|place| map.item(place).unfinished && task.functions.contains(&map.item(place).path()));
        let writes_anew = has_stub
            || task.outputs.iter().any(|path| !files.exists(path))
            || !renamed_in(&symptoms.goal, &map).is_empty();
        if writes_anew || failing.iter().any(|test| is_load_failure(test)) {
            return None;
        }
        let function = |place: ItemId| function(&map, place);
        // The survey's own guesses are not the user's words.
        let is_guessed = node.author == Author::Code && !task.functions.is_empty();
        let words = if is_guessed { aim } else { task.instructions.clone() };
        let bug = Bug {
            named: named
                .into_iter()
                .filter(|&place| names_function(&words, map.item(place)))
                .map(function)
                .collect(),
            report: [words].into_iter().chain(task.constraints.clone()).join("\n"),
            test: logged.or(named_test).map(function),
            reached: as_reached(&map, &reached),
            failing,
        };
        let mut check = check.clone();
        check.tests.extend(
            node.gain.iter().flat_map(|gain| &gain.tests).map(|test| (test.clone(), TestStatus::Passed)),
        );
        Some(Self { bug, check, map })
    }

    /// The bug is reported, and the check's tests do not show it.
    pub(crate) fn needs_test(&self) -> bool {
        self.bug.failing.is_empty() && !self.check.tests.is_empty()
    }

    pub(crate) async fn trials<'a>(&self, project: &Project<'a>) -> io::Result<Trials<'a>> {
        let Project { files, check_timeout, .. } = *project;
        Trials::start(project.processes(), files, &self.check, &self.bug.failing, check_timeout).await
    }

    /// For a model with tools to start from. Empty unless tests fail.
    pub(crate) async fn suspect_lines(mut self, project: &Project<'_>) -> io::Result<Vec<SuspectLine>> {
        if self.bug.failing.is_empty() || !is_worth_tracing(&self.check) {
            return Ok(Vec::new());
        }
        // The tests beside the failing ones tell the most.
        if let Some(beside) =
            of_files_with(&self.check.command, &self.bug.failing).filter(|_| self.check.is_large())
        {
            self.check.command = beside;
        }
        Ok(Ranking::of(&self.bug, project.files, &mut self.trials(project).await?).await?.lines())
    }
}
