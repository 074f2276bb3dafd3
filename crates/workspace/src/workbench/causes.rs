//! Which command has changed which file, and taking back what no command may do to the user's work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Workbench, Workplace};
use crate::delivery::words;
use crate::git::Committed;
use crate::mirror::{Side, borrow, remove};
use crate::scan::Stamp;

#[derive(Default)]
pub(super) struct Cause {
    /// The file as it was last seen.
    stamp: Option<Stamp>,
    /// Those of the commands that have changed it.
    pub(super) words: BTreeSet<String>,
}

impl Workbench {
    /// Notes what a command has changed. Gives the user's files that it had erased or moved unasked, which are now back.
    pub fn after_command(&mut self, command: &str) -> io::Result<Vec<String>> {
        if self.is_in_place() {
            return Ok(Vec::new());
        }
        let (words, paths) = (words(command).map(str::to_owned).collect(), self.differing()?);
        let changed = self.put_down_to(&words, &paths);
        let mut restored = self.restore_shared_folders(&changed)?;
        if words.contains("git") {
            let is_named = |path: &String| path.split('/').any(|part| words.contains(part));
            restored.extend(
                self.restore_uncommitted(changed.into_iter().filter(|path| !is_named(path)).collect())?,
            );
        }
        Ok(restored)
    }

    pub(super) fn differing(&mut self) -> io::Result<BTreeSet<String>> {
        let mut paths = self.mirror.suspects(self.side)?;
        paths.extend(self.mirror.odd_folders.clone());
        Ok(paths)
    }

    /// Of the `paths` that differ, gives those that have changed since the last look.
    pub(super) fn put_down_to(
        &mut self,
        words: &BTreeSet<String>,
        paths: &BTreeSet<String>,
    ) -> BTreeSet<String> {
        let mut changed = BTreeSet::new();
        for path in paths {
            let stamp = self.root().join(path).symlink_metadata().ok().map(|found| Stamp::of(&found));
            if self.causes.get(path).is_none_or(|cause| cause.stamp != stamp) {
                let cause = self.causes.entry(path.clone()).or_default();
                cause.stamp = stamp;
                cause.words.extend(words.iter().cloned());
                changed.insert(path.clone());
            }
        }
        changed
    }

    /// The mirror's git takes the user's work for part of the latest commit, so to leave or revert that would drop it.
    fn restore_uncommitted(&self, paths: BTreeSet<String>) -> io::Result<Vec<String>> {
        let Some(committed) = Committed::at(self.earlier()) else { return Ok(Vec::new()) };
        let mut restored = Vec::new();
        for path in paths.difference(&self.ignored(&paths)) {
            let (users, own) = (self.earlier().join(path), self.root().join(path));
            let is_dropped = own.symlink_metadata().is_err() || committed.has_ever_held(&own);
            if !is_dropped || users.symlink_metadata().is_err() || committed.holds_now(&users) {
                continue;
            }
            match path.ends_with('/') {
                true => fs::create_dir_all(&own)?,
                false => self.mirror.restore(Path::new(path))?,
            }
            restored.push(path.clone());
        }
        Ok(restored)
    }

    /// To move the link that stands for a large folder would deliver the link, and leave the folder.
    fn restore_shared_folders(&self, paths: &BTreeSet<String>) -> io::Result<Vec<String>> {
        let (shared, packages) = (self.shared_folders(), self.package_folders());
        let mut restored = Vec::new();
        for link in
            paths.iter().filter(|_| self.place == Workplace::Linked).map(|path| self.root().join(path))
        {
            let target = fs::read_link(&link).unwrap_or_default();
            let is_it =
                |folder: &&PathBuf| self.earlier().join(folder) == target && !packages.contains(folder);
            if let Some(folder) = shared.iter().find(is_it) {
                let place = self.mirror.root(Side::Copy).join(folder);
                remove(&link)?;
                if !place.exists() {
                    place.parent().map(fs::create_dir_all).transpose()?;
                    borrow(&target, &place, self.place)?;
                }
                restored.push(folder.display().to_string());
            }
        }
        Ok(restored)
    }
}
