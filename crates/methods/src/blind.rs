//! Handing in the work of a method whose model hears no objection.

use std::collections::HashSet;

use divvy_task_model::{Failure, FailureKind, FileChange};

use crate::attempt::{Acceptable, Attempt, Flow};
use crate::failure::failure;

/// A `candidate` that has failed is not checked again. Doubted work is passed over, but a doubt can be wrong too:
/// after `patience` different ones, the next is taken with its doubts.
pub(crate) async fn hand_in(
    Attempt { task, referee, .. }: &Attempt<'_>,
    changes: Vec<FileChange>,
    candidate: &str,
    patience: usize,
) -> Flow<Result<Acceptable, Failure>> {
    let (failures, candidate) = (&task.node().failures, Some(candidate.to_owned()));
    let tried = failures.iter().rfind(|earlier| earlier.candidate == candidate);
    let judged = match tried.filter(|earlier| earlier.kind != FailureKind::Slow) {
        Some(earlier) => Err(earlier.clone()),
        None => referee.hand_in(&changes, None).await?,
    };
    let suspects = failures.iter().filter(|failure| failure.kind == FailureKind::Suspect);
    let is_patient = suspects.map(|failure| &failure.candidate).collect::<HashSet<_>>().len() < patience;
    let mut failure = match judged {
        Ok(work) if is_patient && !work.doubts.is_empty() => failure(FailureKind::Suspect, &work.doubts[0]),
        Ok(work) => return Ok(Ok(work)),
        Err(failure) => failure,
    };
    (failure.changes, failure.candidate) = (changes, candidate);
    Ok(Err(failure))
}
