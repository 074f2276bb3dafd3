//! Bringing work that has passed into the workspace.

use divvy_task_model::{Event, Failure, FailureKind, FileChange};
use divvy_workspace::{apply, commit, conflicts, remove_leftovers, revert};

use crate::bench::Bench;
use crate::checks::failure;
use crate::error::Flow;
use crate::run::{Run, blocking};

/// All of it merges, or with a conflict none of it.
pub(super) async fn merge(
    run: &Run,
    index: usize,
    bench: &Bench<'_>,
    changes: Vec<FileChange>,
    summary: String,
    millis: u64,
) -> Flow<Option<Failure>> {
    let _alone = run.merging.lock().await;
    if !bench.in_place {
        if let Some(path) = conflicts(&run.workspace, &changes)?.first() {
            return Ok(Some(conflict(run, path)));
        }
        bench.with(|bench| bench.deliver_dependencies()).await?;
    }
    run.emit(Event::Merging { node: run.id(index), changes: changes.clone(), summary: summary.clone() })?;
    if !bench.in_place
        && let Some(failure) = write(run, &changes).await?
    {
        return Ok(Some(failure));
    }
    conclude(run, index, &changes, summary, millis).map(|()| None)
}

/// Ends a merge that a dead run had begun.
pub(crate) async fn complete_merge(run: &Run) -> Flow<()> {
    let Some((index, changes, summary)) = run.read(|state| state.merging.clone()) else { return Ok(()) };
    remove_leftovers(&run.workspace, &changes);
    match write(run, &changes).await? {
        Some(failure) => run.emit(Event::AttemptFailed { node: run.id(index), failure }),
        None => conclude(run, index, &changes, summary, 0),
    }
}

async fn write(run: &Run, changes: &[FileChange]) -> Flow<Option<Failure>> {
    let (root, changes, store) = (run.workspace.clone(), changes.to_vec(), run.store.clone());
    let skipped = blocking(move || {
        let skipped = apply(&root, &changes, &store)?;
        if !skipped.is_empty() {
            revert(&root, &changes, &store)?;
        }
        Ok(skipped)
    });
    Ok(skipped.await?.first().map(|path| conflict(run, path)))
}

fn conclude(run: &Run, index: usize, changes: &[FileChange], summary: String, millis: u64) -> Flow<()> {
    let task = run.read(|state| state.tree[index].task.clone());
    if run.config().git_commit {
        let paths: Vec<String> = changes.iter().map(|change| change.path.clone()).collect();
        if let Err(error) = commit(&run.workspace, &paths, &format!("{}\n\n{summary}\n", task.label())) {
            run.warn(format!("task `{}` is merged but not committed: {error}", task.id))?;
        }
    }
    run.emit(Event::NodePassed { node: task.id, summary, millis })
}

/// Losing to another leaf or to the user is no stall, so the fingerprint moves with the file.
pub(super) fn conflict(run: &Run, path: &str) -> Failure {
    let mut failure = failure(FailureKind::Conflict, format!("{path} was changed by someone else meanwhile"));
    failure.fingerprint = divvy_workspace::hash(
        format!("{:?}", divvy_workspace::version(&run.workspace.join(path))).as_bytes(),
    )[..16]
        .to_owned();
    failure
}
