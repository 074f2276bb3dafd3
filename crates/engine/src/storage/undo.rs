//! Taking changes back, and saying exactly what that did to each file.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use divvy_task_model::{FileChange, Install, normalise_path};
use divvy_workspace::{Store, remove_leftovers, revert, take_packages_back, version};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Undone {
    /// Now as they were before the session. One that was so already is in no list.
    pub restored: Vec<String>,
    /// Edited since the session changed them, and so not as they were before it.
    pub skipped: Vec<String>,
    /// Of the restored files, those that the session had made.
    pub removed: Vec<String>,
    /// Of the skipped files, those that have lost the changes which the session made after that edit.
    pub partly: Vec<String>,
}

/// Where a session keeps the packages that an install has replaced.
pub(crate) fn replaced_packages(session: &Path, seq: u64) -> PathBuf {
    session.join(format!("packages-{seq}"))
}

impl Undone {
    pub(crate) fn take_installs_back(
        &mut self,
        workspace: &Path,
        installs: &[Install],
        session: &Path,
    ) -> io::Result<()> {
        for Install { folder, seq, .. } in installs.iter().rev() {
            let (kept, inside) =
                (replaced_packages(session, *seq), normalise_path(folder).map_err(io::Error::other)?);
            if kept.exists() && !inside.is_empty() {
                let is_back = take_packages_back(&workspace.join(inside), &kept)?;
                self.restored.retain(|own| own != folder);
                if is_back { &mut self.restored } else { &mut self.skipped }.push(folder.clone());
                self.removed.extend((!workspace.join(folder).exists()).then(|| folder.clone()));
            }
        }
        Ok(())
    }

    /// One for each file.
    pub fn lines(&self) -> Vec<String> {
        let restored = self.restored.iter().map(|path| match self.removed.contains(path) {
            true => format!("removed {path}"),
            false => format!("restored {path}"),
        });
        let skipped = self.skipped.iter().map(|path| match self.partly.contains(path) {
            true => format!("took back the later changes to {path}; those before your own edit stay"),
            false => format!("skipped {path}, which has been edited since"),
        });
        let lines: Vec<String> = restored.chain(skipped).collect();
        if lines.is_empty() { vec!["There is nothing to take back.".to_owned()] } else { lines }
    }
}

pub(crate) fn undo(workspace: &Path, steps: &[Vec<FileChange>], store: &Store) -> io::Result<Undone> {
    let mut found = BTreeMap::new();
    for change in steps.iter().flatten() {
        if !found.contains_key(&change.path) {
            found.insert(&change.path, (&change.before, version(&workspace.join(&change.path))?));
        }
    }
    for step in steps.iter().rev() {
        remove_leftovers(workspace, step);
        revert(workspace, step, store)?;
    }
    let mut undone = Undone::default();
    for (path, (original, was)) in found {
        let now = version(&workspace.join(path))?;
        if now != *original {
            undone.skipped.push(path.clone());
            undone.partly.extend((now != was).then(|| path.clone()));
        } else if now != was {
            undone.restored.push(path.clone());
            undone.removed.extend(now.is_none().then(|| path.clone()));
        }
    }
    Ok(undone)
}
