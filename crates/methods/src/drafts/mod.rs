//! The method that asks for whole functions or files, one question each.

mod agreement;
mod apply;
mod drafting;
mod neighbours;
mod prompt;
mod question;
mod spares;
mod targets;
mod watch;
mod wiring;

use async_trait::async_trait;
use divvy_task_model::Failure;
use divvy_workspace::hash;

use self::agreement::compare;
use self::drafting::{Drafter, Written};
use self::spares::Spares;
use self::targets::Targets;
use crate::attempt::{Attempt, Flow};
use crate::blind::hand_in;
use crate::proposal::{Proposal, Search, Work};

/// Another draft is cheap, so this many that are doubted are passed over.
const PATIENCE: usize = 4;

#[derive(Default)]
pub(crate) struct Drafts(Spares);

#[async_trait]
impl Search for Drafts {
    async fn propose(&self, attempt: &Attempt<'_>) -> Flow<Proposal> {
        let (task, drafter) = (attempt.task, Drafter { attempt, spares: &self.0 });
        let find_targets = || Targets::of(attempt, &self.0, &task.brief().task);
        let Some(mut targets) = find_targets() else { return Ok(Proposal::Unfit) };
        // A single function is drafted anew, and its gain is only shown.
        task.begin(task.node().task.functions.len() != 1)?;
        if task.node().gain.is_some() {
            targets = find_targets().unwrap_or(targets);
        }
        Ok(match drafter.draft(task.brief(), targets).await? {
            Ok(written) => judged(&drafter, &written).await?.map_or_else(Proposal::Failed, Proposal::Passed),
            Err(failure) => Proposal::Failed(failure),
        })
    }

    fn has_spares(&self, task: &str) -> bool {
        self.0.are_left_by(task)
    }

    fn drop_spares(&self, task: Option<&str>) {
        task.map_or_else(|| self.0.clear(), |task| self.0.drop_those_of(task));
    }
}

async fn judged(drafter: &Drafter<'_>, written: &[Written]) -> Flow<Result<Work, Failure>> {
    let (attempt, names) =
        (drafter.attempt, Vec::from_iter(written.iter().map(|own| own.target.to_string())));
    let changes = attempt.referee.finished_changes().await?;
    // To copy back one suspect is no repeat of copying back another.
    let candidate = hash(format!("{names:?} {changes:?}").as_bytes())[..16].to_owned();
    let (mut judged, mut difference) = (hand_in(attempt, changes, &candidate, PATIENCE).await?, None);
    if let (Ok(work), [only]) = (&judged, written) {
        let is_replaced;
        (is_replaced, difference) = compare(drafter, only, work).await?;
        if is_replaced {
            judged = hand_in(attempt, attempt.referee.finished_changes().await?, &candidate, 0).await?;
        }
    }
    Ok(judged.map(|work| Work {
        summary: format!("Wrote {}.", names.join(", ")),
        changes: work.changes,
        doubts: work.doubts.into_iter().chain(difference).collect(),
        candidate: Some(candidate),
        ..Work::default()
    }))
}
