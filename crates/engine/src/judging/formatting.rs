//! What a formatter makes of the files that an attempt has changed is part of its work.

use divvy_syntax::is_source;
use divvy_task_model::{FileChange, FileKind, Version};
use divvy_verifier::formatted;

use crate::error::Flow;
use crate::workdir::copies::WorkCopy;

const MAX_FILES: usize = 50;

/// Has the project's own formatter go over the changed sources. Says whether it has rewritten any.
pub(super) async fn format(copy: &WorkCopy<'_>, changes: &[FileChange]) -> Flow<bool> {
    let (WorkCopy { workdir, files, .. }, processes, mut has_written) = (copy, copy.processes(), false);
    let sources = changes.iter().filter(|change| is_own_source(change) && !workdir.config.only_checks);
    for FileChange { path, before, .. } in sources.take(MAX_FILES) {
        let (Ok(old), Ok(new)) = (workdir.log.store.content(before.as_ref()), files.read(path)) else {
            continue;
        };
        if let Some(tidy) = formatted(&processes, files, path, (&old, &new)).await? {
            has_written |= files.write(path, &tidy).is_ok();
        }
    }
    Ok(has_written)
}

/// The changes as they are now, if a check has rewritten one of their sources. In place, that may have been the user.
pub(super) fn as_rewritten(copy: &WorkCopy<'_>, changes: &[FileChange]) -> Flow<Option<Vec<FileChange>>> {
    let mut now = changes.to_vec();
    for change in now.iter_mut().filter(|change| is_own_source(change) && !copy.in_place) {
        change.after =
            copy.workdir.log.store.keep(&copy.files.root().join(&change.path))?.or(change.after.take());
    }
    now.retain(|change| change.before != change.after);
    Ok(Some(now).filter(|now| now != changes))
}

fn is_own_source(change: &FileChange) -> bool {
    is_source(&change.path)
        && change.after.as_ref().is_some_and(|Version { kind, .. }| *kind != FileKind::Symlink)
}
