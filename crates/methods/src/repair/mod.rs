//! Repair that a small model can do: rank the lines, try many small changes to them, and keep the likeliest that passes.

mod agenda;
mod choice;
mod edit;
mod prompt;
mod reproduce;
mod review;
mod search;
mod test_writer;

use std::time::{Duration, Instant};

use async_trait::async_trait;
use divvy_task_model::{Event, FailureKind, Origin};
use divvy_workspace::hash;

use self::reproduce::reproduce;
use self::search::{Found, Limits, LineSearch};
use crate::attempt::{Attempt, Flow};
use crate::blind::hand_in;
use crate::failure::failure;
use crate::locate::case::Case;
use crate::proposal::{Proposal, Search, Work};
use crate::technique::Technique;

/// Another repair costs much, so the second that is doubted is taken.
const PATIENCE: usize = 1;
/// Kept from the time left for a question that is under way. The checks of the leaf and the goal get theirs on top.
const RESERVE: Duration = Duration::from_secs(12);
const ORIGINS: &[(Technique, Origin)] = &[
    (Technique::Tweaks, Origin::Tweak),
    (Technique::Insertions, Origin::Insertion),
    (Technique::Blocks, Origin::Block),
];

pub(crate) struct Repair;

#[async_trait]
impl Search for Repair {
    async fn propose(&self, attempt: &Attempt<'_>) -> Flow<Proposal> {
        if Case::of(attempt).is_none() {
            return Ok(Proposal::Unfit);
        }
        let Attempt { task, project, asking, referee, .. } = attempt;
        task.begin(true)?;
        let exhausted = |why| Ok(Proposal::Failed(failure(FailureKind::Exhausted, why)));
        // Restored work has moved the lines.
        let Some(mut case) = Case::of(attempt) else { return exhausted("there is code to write first") };
        let (limits, needs_test) = (limits(attempt, &case.check.command), case.needs_test());
        if needs_test && !reproduce(attempt, &mut case).await? {
            return exhausted("the model wrote no test that shows the reported bug");
        }
        let trials = case.trials(project).await?;
        let search =
            LineSearch::start(&case.bug, project.files, trials, asking.model(), limits, *task).await?;
        let repair = match search.run().await? {
            Found::Whole(repair) => repair,
            Found::Part(repair) if task.uses(Technique::Gains) => repair,
            _ => return exhausted("no change to a few lines made the tests pass"),
        };
        let (path, candidate) = (&repair.candidate.path, hash(&repair.content));
        // In place, the user may have edited the file during the search.
        if project.files.read(path).unwrap_or_default() != repair.original {
            return Ok(Proposal::Failed(referee.conflict(path)));
        }
        project.files.write(path, &repair.content)?;
        let (summary, id) =
            (format!("Changed {path}:{}.", repair.candidate.line), || task.node().task.id.clone());
        task.record(Event::Chose { node: id(), candidate: repair.candidate, reason: repair.reason })?;
        repair.doubts.into_iter().try_for_each(|text| task.record(Event::Doubted { node: id(), text }))?;
        Ok(match hand_in(attempt, referee.finished_changes().await?, &candidate, PATIENCE).await? {
            Ok(work) => Proposal::Passed(Work {
                summary,
                changes: work.changes,
                doubts: work.doubts,
                left_out: Vec::new(),
                candidate: Some(candidate),
                reproduced: needs_test.then_some((case.check.command, case.bug.failing)),
            }),
            Err(failure) => Proposal::Failed(failure),
        })
    }
}

fn limits(Attempt { task, asking, clock, .. }: &Attempt<'_>, check: &str) -> Limits {
    let left = clock.time_left(check, 3).map(|left| left.saturating_sub(RESERVE));
    let unused = ORIGINS.iter().filter(|(technique, _)| !task.uses(*technique));
    Limits {
        deadline: left.and_then(|left| Instant::now().checked_add(left)),
        seed: asking.sampling(task.node().attempts).seed,
        temperature: asking.temperature(),
        without: unused.map(|(_, origin)| *origin).collect(),
        refused: task.node().failures.iter().filter_map(|failure| failure.candidate.clone()).collect(),
    }
}
