//! Handing a leaf's bug to the search for a small change.

use std::time::{Duration, Instant};

use divvy_repair::{Bug, Found, Limits, RepairError, Search, Watcher, rank};
use divvy_task_model::{
    Candidate, CheckResult, Event, Failure, FailureKind, Origin, SuspectLine, TestStatus, is_load_failure,
};
use divvy_verifier::Trials;

use super::Attempt;
use super::outputs::{renamed_in, speaks_of_fault};
use super::worker::{Work, Worker};
use crate::Technique;
use crate::checks::{concerning, duties, failure, names_function};
use crate::code_map::{CodeMap, Place};
use crate::error::Flow;
use crate::run::{Run, lock};
use crate::suspects::Clues;

const REACHED: usize = 16;
/// Kept from the time left for a question that is under way. The checks of the leaf and the goal get theirs on top.
const RESERVE: Duration = Duration::from_secs(12);
const ORIGINS: &[(Technique, Origin)] = &[
    (Technique::Tweaks, Origin::Tweak),
    (Technique::Insertions, Origin::Insertion),
    (Technique::Blocks, Origin::Block),
];

/// A bug, and the check that shows it or is to get a test for it.
pub(super) struct Case {
    pub(super) bug: Bug,
    pub(super) check: CheckResult,
    pub(super) map: CodeMap,
}

impl Attempt<'_> {
    /// `None` where the task is no repair: it has code to write or to rename, or neither a failure nor a report.
    pub(super) fn bug(&self) -> Option<Case> {
        let Self { run, index, node, files, standing, .. } = self;
        let (clues, duties) =
            run.read(|state| (Clues::of(state, *index), duties(state, *index, &state.defaults)));
        let (map, task) = (clues.map(run, files), &node.task);
        let named: Vec<Place> =
            map.functions().filter(|&place| names_function(&clues.goal, map.item(place))).collect();
        let results = || duties.iter().filter_map(|duty| standing.get(&duty.command));
        let owed = |result: &CheckResult| -> Vec<String> {
            let concerning = concerning(result, &clues.goal, &[], files, run);
            let is_owed =
                |test: &String| clues.failing.contains(test) && (clues.owes_all || concerning.contains(test));
            let is_gained = |test: &String| node.gain.as_ref().is_some_and(|gain| gain.tests.contains(test));
            result
                .tests_with(TestStatus::Failed)
                .map(str::to_owned)
                .filter(|test| is_owed(test) && !is_gained(test))
                .collect()
        };
        let is_report = speaks_of_fault(&clues.goal) && !named.is_empty();
        let shows_bug = |result: &&CheckResult| {
            !owed(result).is_empty()
                || (!result.passed && result.tests.is_empty() && speaks_of_fault(&clues.goal))
        };
        let check = results()
            .find(shows_bug)
            .or_else(|| results().find(|result| is_report && result.names_all && !result.tests.is_empty()))?;
        let failing = owed(check);
        let reached = clues.suspects(&map, &failing);
        let has_stub = named.iter().chain(reached.first()).any(|&place| clues.is_stub(&map, place))
            || map
                .functions()
                .any(|place| map.item(place).unfinished && task.functions.contains(&map.item(place).path()));
        let writes_anew = has_stub
            || task.outputs.iter().any(|path| !files.exists(path))
            || !renamed_in(&clues.goal, &map).is_empty();
        if writes_anew || failing.iter().any(|test| is_load_failure(test)) {
            return None;
        }
        let function = |place: Place| (map.path(place).to_owned(), map.item(place).lines.clone());
        let mut bug = Bug::default();
        // The survey's own guesses are not the user's words.
        let is_guessed = node.author == divvy_task_model::Author::Code && !task.functions.is_empty();
        let words =
            run.read(|state| if is_guessed { state.goal().to_owned() } else { task.instructions.clone() });
        bug.named = named
            .into_iter()
            .filter(|&place| names_function(&words, map.item(place)))
            .map(function)
            .collect();
        bug.report = [words].into_iter().chain(task.constraints.clone()).collect::<Vec<_>>().join("\n");
        bug.test = failing.first().and_then(|test| map.test(test)).map(function);
        (bug.reached, bug.failing) = (reached.into_iter().take(REACHED).map(function).collect(), failing);
        let mut check = check.clone();
        check.tests.extend(
            node.gain.iter().flat_map(|gain| &gain.tests).map(|test| (test.clone(), TestStatus::Passed)),
        );
        Some(Case { bug, check, map })
    }

    async fn trials(&self, Case { bug, check, .. }: &Case) -> std::io::Result<Trials<'_>> {
        let processes = self.run.shell.scope(&self.bench.root);
        Trials::start(processes, &self.files, check, &bug.failing, self.run.config().check_timeout).await
    }

    /// For a model with tools to start from. Empty unless tests fail.
    pub(super) async fn suspect_lines(&self) -> Flow<Vec<SuspectLine>> {
        match self
            .bug()
            .filter(|case| !case.bug.failing.is_empty() && crate::checks::is_worth_tracing(&case.check))
        {
            Some(case) => Ok(rank(&case.bug, &self.files, &mut self.trials(&case).await?).await?),
            None => Ok(Vec::new()),
        }
    }

    pub(super) async fn repair(&self, worker: &Worker<'_>, mut case: Case) -> Flow<Result<Work, Failure>> {
        let Self { run, node, files, .. } = self;
        let limits = self.search_limits(&case.check);
        let needs_test = case.bug.failing.is_empty() && !case.check.tests.is_empty();
        if needs_test && !self.reproduce(worker, &mut case).await? {
            return Ok(Err(failure(
                FailureKind::Exhausted,
                "the model wrote no test that shows the reported bug",
            )));
        }
        let teller = Teller { run, node: &node.task.id };
        let search =
            Search::start(&case.bug, files, self.trials(&case).await?, &worker.model, limits, &teller)
                .await?;
        let repair = match search.run().await {
            Ok(Found::Whole(repair)) => repair,
            Ok(Found::Part(repair)) if run.uses(Technique::Gains) => repair,
            Ok(_) => {
                return Ok(Err(failure(
                    FailureKind::Exhausted,
                    "no change to a few lines made the tests pass",
                )));
            }
            Err(RepairError::Model(error)) => return Err(run.stopped_by(error)),
            Err(error) => return Err(std::io::Error::other(error).into()),
        };
        let (path, line, id) = (&repair.candidate.path, repair.candidate.line, || node.task.id.clone());
        // In place, the user may have edited the file during the search.
        if files.read(path).unwrap_or_default() != repair.original {
            return Ok(Err(super::merge::conflict(run, path)));
        }
        files.write(path, &repair.content).map_err(std::io::Error::other)?;
        run.emit(Event::Chose { node: id(), candidate: repair.candidate.clone(), reason: repair.reason })?;
        repair.doubts.into_iter().try_for_each(|text| run.emit(Event::Doubted { node: id(), text }))?;
        Ok(Ok(Work {
            summary: format!("Changed {path}:{line}."),
            repair: Some(divvy_workspace::hash(&repair.content)),
            reproduced: needs_test.then_some((case.check.command, case.bug.failing)),
            ..Work::default()
        }))
    }

    fn search_limits(&self, check: &CheckResult) -> Limits {
        let Self { run, node, index, .. } = self;
        let own = run.config().limits.time_left(node).map(|left| left.saturating_sub(self.started.elapsed()));
        let checking = lock(&run.check_times).get(&check.command).copied().unwrap_or_default();
        let left = own
            .into_iter()
            .chain(run.time_left())
            .min()
            .map(|left| left.saturating_sub(RESERVE + 3 * checking));
        let mut limits = Limits::default();
        limits.deadline = left.and_then(|left| Instant::now().checked_add(left));
        (limits.seed, limits.temperature) =
            (run.sampling(*index, node.attempts).seed, run.config().temperature);
        limits.without = ORIGINS
            .iter()
            .filter(|(technique, _)| !run.uses(*technique))
            .map(|(_, origin)| *origin)
            .collect();
        limits.refused = node.failures.iter().filter_map(|failure| failure.candidate.clone()).collect();
        limits
    }
}

/// A failure to record an event halts the run by itself.
struct Teller<'a> {
    run: &'a Run,
    node: &'a str,
}

impl Watcher for Teller<'_> {
    fn ranked(&self, lines: Vec<SuspectLine>) {
        _ = self.run.emit(Event::Suspected { node: self.node.to_owned(), lines });
    }

    fn tried(&self, candidate: Candidate, outcome: String) {
        _ = self.run.emit(Event::Tried { node: self.node.to_owned(), candidate, outcome });
    }
}
