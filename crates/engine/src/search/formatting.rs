//! What a formatter makes of the files that an attempt has changed is part of its work.

use divvy_syntax::is_source;
use divvy_task_model::{FileChange, FileKind, Version};
use divvy_verifier::formatted;

use crate::error::Flow;
use crate::search::leaf::Leaf;

const MAX_FILES: usize = 50;

impl Leaf<'_> {
    /// The attempt's changes, once the project's own formatter has been over them.
    pub(crate) async fn formatted_changes(&self) -> Flow<Vec<FileChange>> {
        let (changes, mut has_written) = (self.changes().await?, false);
        let processes = self.workdir.shell.scope(&self.copy.root);
        let sources = changes.iter().filter(|change| is_own_source(change) && !self.config.only_checks);
        for FileChange { path, before, .. } in sources.take(MAX_FILES) {
            let old = before.as_ref().map_or(Ok(Vec::new()), |old| self.log.store.get(&old.hash));
            let (Ok(old), Ok(new)) = (old, self.files.read(path)) else { continue };
            if let Some(tidy) = formatted(&processes, &self.files, path, (&old, &new)).await? {
                has_written |= self.files.write(path, &tidy).is_ok();
            }
        }
        if has_written { self.changes().await } else { Ok(changes) }
    }

    /// The changes as they are now, if a check has rewritten one of their sources. In place, that may have been the user.
    pub(crate) fn as_rewritten(&self, changes: &[FileChange]) -> Flow<Option<Vec<FileChange>>> {
        let mut now = changes.to_vec();
        for change in now.iter_mut().filter(|change| is_own_source(change) && !self.copy.in_place) {
            change.after = self.log.store.keep(&self.copy.root.join(&change.path))?.or(change.after.take());
        }
        now.retain(|change| change.before != change.after);
        Ok(Some(now).filter(|now| now != changes))
    }
}

fn is_own_source(change: &FileChange) -> bool {
    is_source(&change.path)
        && change.after.as_ref().is_some_and(|Version { kind, .. }| *kind != FileKind::Symlink)
}
