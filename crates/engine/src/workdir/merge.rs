//! Bringing work that has passed into the workspace.

use divvy_task_model::{Event, Failure, FailureKind, FileChange};
use divvy_workspace::{apply, commit, conflicts, remove_leftovers, revert};

use crate::error::Flow;
use crate::hurdle::{Hurdle, failure};
use crate::storage::undo::replaced_packages;
use crate::sync::{blocking, blocking_here};
use crate::workdir::copies::WorkCopy;
use crate::workdir::root::Workdir;

/// Of the files that are left out.
const LISTED: usize = 50;

/// All of it merges, or with a conflict none of it.
pub(crate) async fn merge(
    copy @ WorkCopy { workdir, .. }: &WorkCopy<'_>,
    index: usize,
    changes: Vec<FileChange>,
    summary: String,
    millis: u64,
) -> Flow<Hurdle> {
    let _alone = workdir.copies.merging.lock().await;
    if !copy.in_place
        && let Some(path) = conflicts(&workdir.path, &changes)?.first()
    {
        return Ok(Hurdle::Failed(conflict(workdir, path)));
    }
    if let Some(folder) = copy.with(|copy| Ok(copy.package_conflict())).await? {
        return Ok(Hurdle::Failed(conflict(workdir, &folder)));
    }
    workdir.log.emit(Event::Merging {
        node: workdir.log.id(index),
        changes: changes.clone(),
        summary: summary.clone(),
    })?;
    if !copy.in_place
        && let Hurdle::Failed(failure) = write(workdir, &changes).await?
    {
        return Ok(Hurdle::Failed(failure));
    }
    for folder in copy.with(|copy| copy.new_packages()).await? {
        workdir.log.emit(Event::Installed { folder: folder.clone() })?;
        let seq = workdir.log.read(|state| state.installs.last().map(|own| own.seq));
        let kept = replaced_packages(&workdir.session_folder(), seq.unwrap_or_default());
        copy.with(move |copy| copy.deliver_packages(&folder, &kept)).await?;
    }
    let paths =
        copy.with(|copy| Ok(copy.side_effects().iter().take(LISTED).cloned().collect::<Vec<_>>())).await?;
    if !paths.is_empty() {
        workdir.log.emit(Event::LeftOut { paths })?;
    }
    let merged = changes.clone();
    let left = copy.with(move |copy| Ok(copy.left_behind(&merged))).await?;
    if !left.is_empty() {
        workdir.log.warn(format!(
            "these are left as they were, since divvy moves no caches, installed packages or names that are not UTF-8: {}",
            left.join(", ")
        ))?;
    }
    pass_leaf(workdir, index, &changes, summary, millis).map(|()| Hurdle::Passed)
}

/// Ends a merge that a dead run had begun.
pub(crate) async fn complete_merge(workdir: &Workdir) -> Flow<()> {
    let Some((index, changes, summary)) = workdir.log.read(|state| state.merging.clone()) else {
        return Ok(());
    };
    remove_leftovers(&workdir.path, &changes);
    match write(workdir, &changes).await? {
        Hurdle::Failed(failure) => {
            workdir.log.emit(Event::AttemptFailed { node: workdir.log.id(index), failure })
        }
        Hurdle::Passed => pass_leaf(workdir, index, &changes, summary, 0),
    }
}

async fn write(workdir: &Workdir, changes: &[FileChange]) -> Flow<Hurdle> {
    let (root, changes, store) = (workdir.path.clone(), changes.to_vec(), workdir.log.store.clone());
    let skipped = blocking(move || {
        let skipped = apply(&root, &changes, &store)?;
        if !skipped.is_empty() {
            revert(&root, &changes, &store)?;
        }
        Ok(skipped)
    });
    Ok(skipped.await?.first().map_or(Hurdle::Passed, |path| Hurdle::Failed(conflict(workdir, path))))
}

fn pass_leaf(
    workdir: &Workdir,
    index: usize,
    changes: &[FileChange],
    summary: String,
    millis: u64,
) -> Flow<()> {
    let task = workdir.log.read(|state| state.tree[index].task.clone());
    if workdir.config.git_commit {
        let files = changes.iter().map(|change| change.path.clone()).filter(|path| !path.ends_with('/'));
        let paths: Vec<String> = files.collect();
        let message = format!("{}\n\n{summary}\n", task.label());
        if let Err(error) = blocking_here(|| commit(&workdir.path, &paths, &message)) {
            workdir.log.warn(format!("task `{}` is merged but not committed: {error}", task.id))?;
        }
    }
    workdir.log.emit(Event::NodePassed { node: task.id, summary, millis })
}

/// Losing to another leaf or to the user is no stall, so the fingerprint moves with the file.
pub(crate) fn conflict(workdir: &Workdir, path: &str) -> Failure {
    let mut failure = failure(FailureKind::Conflict, format!("{path} was changed by someone else meanwhile"));
    failure.fingerprint =
        divvy_workspace::hash(format!("{:?}", divvy_workspace::version(&workdir.path.join(path))).as_bytes())
            [..16]
            .to_owned();
    failure
}
