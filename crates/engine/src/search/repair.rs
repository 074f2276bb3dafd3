//! The search that changes a few lines. The crate `divvy-repair` does the work.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use divvy_repair::{Found, Limits, RepairError, Watcher};
use divvy_task_model::{Candidate, CheckResult, Event, FailureKind, Method, Origin, SuspectLine};

use crate::config::Technique;
use crate::error::Flow;
use crate::search::bug::Case;
use crate::search::leaf::Leaf;
use crate::search::proposal::{Proposal, Search, Work};
use crate::storage::log::Log;
use crate::verdict::failure;
use crate::workdir::merge::conflict;

/// Kept from the time left for a question that is under way. The checks of the leaf and the goal get theirs on top.
const RESERVE: Duration = Duration::from_secs(12);
const ORIGINS: &[(Technique, Origin)] = &[
    (Technique::Tweaks, Origin::Tweak),
    (Technique::Insertions, Origin::Insertion),
    (Technique::Blocks, Origin::Block),
];

pub(crate) struct Repair<'a>(pub(crate) &'a Leaf<'a>);

#[async_trait]
impl Search for Repair<'_> {
    async fn propose(&mut self) -> Flow<Proposal> {
        if self.0.bug().is_none() {
            return Ok(Proposal::Unfit);
        }
        self.0.begin(Method::Repair)?;
        // Restored work has moved the lines.
        match self.0.bug() {
            Some(case) => self.0.repair(case).await,
            None => Ok(Proposal::Failed(failure(FailureKind::Exhausted, "there is code to write first"))),
        }
    }
}

impl Leaf<'_> {
    async fn repair(&self, mut case: Case) -> Flow<Proposal> {
        let Self { node, files, .. } = self;
        let limits = self.search_limits(&case.check);
        let needs_test = case.bug.failing.is_empty() && !case.check.tests.is_empty();
        if needs_test && !self.reproduce(&mut case).await? {
            return Ok(Proposal::Failed(failure(
                FailureKind::Exhausted,
                "the model wrote no test that shows the reported bug",
            )));
        }
        let watcher = EventWatcher { log: self.log, node: &node.task.id };
        let search = divvy_repair::Search::start(
            &case.bug,
            files,
            self.trials(&case).await?,
            &self.worker.model,
            limits,
            &watcher,
        )
        .await?;
        let repair = match search.run().await {
            Ok(Found::Whole(repair)) => repair,
            Ok(Found::Part(repair)) if self.config.uses(Technique::Gains) => repair,
            Ok(_) => {
                return Ok(Proposal::Failed(failure(
                    FailureKind::Exhausted,
                    "no change to a few lines made the tests pass",
                )));
            }
            Err(RepairError::Model(error)) => return Err(self.models.stopped_by(error)),
            Err(error) => return Err(std::io::Error::other(error).into()),
        };
        let (path, line, id) = (&repair.candidate.path, repair.candidate.line, || node.task.id.clone());
        // In place, the user may have edited the file during the search.
        if files.read(path).unwrap_or_default() != repair.original {
            return Ok(Proposal::Failed(conflict(self.workdir, path)));
        }
        files.write(path, &repair.content).map_err(std::io::Error::other)?;
        self.log.emit(Event::Chose {
            node: id(),
            candidate: repair.candidate.clone(),
            reason: repair.reason,
        })?;
        repair.doubts.into_iter().try_for_each(|text| self.log.emit(Event::Doubted { node: id(), text }))?;
        Ok(Proposal::Change(Work {
            summary: format!("Changed {path}:{line}."),
            repair: Some(divvy_workspace::hash(&repair.content)),
            reproduced: needs_test.then_some((case.check.command, case.bug.failing)),
            ..Work::default()
        }))
    }

    fn search_limits(&self, check: &CheckResult) -> Limits {
        let Self { node, index, .. } = self;
        let (own, checking) =
            (self.time_left(), self.checker.longest_time(&check.command).unwrap_or_default());
        let left = own
            .into_iter()
            .chain(self.models.budget.time_left())
            .min()
            .map(|left| left.saturating_sub(RESERVE + 3 * checking));
        let mut limits = Limits::default();
        limits.deadline = left.and_then(|left| Instant::now().checked_add(left));
        (limits.seed, limits.temperature) =
            (self.models.sampling(*index, node.attempts).seed, self.config.temperature);
        limits.without = ORIGINS
            .iter()
            .filter(|(technique, _)| !self.config.uses(*technique))
            .map(|(_, origin)| *origin)
            .collect();
        limits.refused = node.failures.iter().filter_map(|failure| failure.candidate.clone()).collect();
        limits
    }
}

/// A failure to record an event halts the run by itself.
struct EventWatcher<'a> {
    log: &'a Log,
    node: &'a str,
}

impl Watcher for EventWatcher<'_> {
    fn ranked(&self, lines: Vec<SuspectLine>) {
        _ = self.log.emit(Event::Suspected { node: self.node.to_owned(), lines });
    }

    fn tried(&self, candidate: Candidate, outcome: String) {
        _ = self.log.emit(Event::Tried { node: self.node.to_owned(), candidate, outcome });
    }
}
