//! Whether a leaf is about a bug, and what is known of that.

use divvy_analysis::{CodeMap, ItemId, likely_tests, names_function, renamed_in, speaks_of_fault};
use divvy_repair::{Bug, rank};
use divvy_syntax::Kind;
use divvy_task_model::{CheckResult, SuspectLine, TestStatus, is_load_failure};
use divvy_verifier::{Runs, Trials};

use crate::checks::baseline::is_worth_tracing;
use crate::checks::required::goal_checks;
use crate::context::suspects::{as_reached, function};
use crate::error::Flow;
use crate::search::leaf::Leaf;

/// For a function of which only one failing test is known.
pub(super) const ONCE: Runs = Runs { failed: 1.0, passed: 0.0 };

/// A bug, and the check that shows it or is to get a test for it.
pub(super) struct Case {
    pub(super) bug: Bug,
    pub(super) check: CheckResult,
    pub(super) map: CodeMap,
}

impl Leaf<'_> {
    /// `None` where the task is no repair: it has code to write or to rename, or neither a failure nor a report.
    pub(super) fn bug(&self) -> Option<Case> {
        let Self { index, node, files, latest_results, .. } = self;
        let symptoms = self.checker.symptoms(*index);
        let required = self.log.read(|state| goal_checks(state, *index));
        let (map, task) = (self.checker.map(&symptoms, files, &[]), &node.task);
        let named: Vec<ItemId> =
            map.functions().filter(|&place| names_function(&symptoms.goal, map.item(place))).collect();
        let results = || required.iter().filter_map(|check| latest_results.get(&check.command));
        let owed = |result: &CheckResult| -> Vec<String> {
            let in_scope = likely_tests(result, &symptoms.goal, (files, self.workdir.index()));
            let is_owed = |test: &String| {
                symptoms.failing.contains(test) && (symptoms.owes_all || in_scope.contains(test))
            };
            let is_gained = |test: &String| node.gain.as_ref().is_some_and(|gain| gain.tests.contains(test));
            result
                .tests_with(TestStatus::Failed)
                .map(str::to_owned)
                .filter(|test| is_owed(test) && !is_gained(test))
                .collect()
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
        let mut bug = Bug::default();
        // The survey's own guesses are not the user's words.
        let is_guessed = node.author == divvy_task_model::Author::Code && !task.functions.is_empty();
        let words = self.log.read(|state| if is_guessed { state.aim() } else { task.instructions.clone() });
        bug.named = named
            .into_iter()
            .filter(|&place| names_function(&words, map.item(place)))
            .map(function)
            .collect();
        bug.report = [words].into_iter().chain(task.constraints.clone()).collect::<Vec<_>>().join("\n");
        bug.test = logged.or(named_test).map(function);
        (bug.reached, bug.failing) = (as_reached(&map, &reached), failing);
        let mut check = check.clone();
        check.tests.extend(
            node.gain.iter().flat_map(|gain| &gain.tests).map(|test| (test.clone(), TestStatus::Passed)),
        );
        Some(Case { bug, check, map })
    }

    pub(super) async fn trials(&self, Case { bug, check, .. }: &Case) -> std::io::Result<Trials<'_>> {
        let processes = self.workdir.shell.scope(&self.copy.root);
        Trials::start(processes, &self.files, check, &bug.failing, self.config.check_timeout).await
    }

    /// For a model with tools to start from. Empty unless tests fail.
    pub(super) async fn suspect_lines(&self) -> Flow<Vec<SuspectLine>> {
        match self.bug().filter(|case| !case.bug.failing.is_empty() && is_worth_tracing(&case.check)) {
            Some(case) => Ok(rank(&case.bug, &self.files, &mut self.trials(&case).await?).await?),
            None => Ok(Vec::new()),
        }
    }
}
