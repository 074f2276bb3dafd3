//! A workbench's installed packages. It borrows the workspace's, until it needs its own.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Workbench, Workplace};
use crate::dependencies::{self, Family};
use crate::mirror::{Side, borrow, remove};
use crate::scan::{Role, Stamp, role_of_folder};

impl Workbench {
    /// The folders that a mirror does not copy, from the root.
    pub fn shared_folders(&self) -> Vec<PathBuf> {
        self.mirror.shared().map(Path::to_owned).collect()
    }

    pub(super) fn package_folders(&self) -> Vec<PathBuf> {
        let has_packages = |folder: &PathBuf| {
            role_of_folder(&self.mirror.root(Side::Source).join(folder)) == Role::Dependencies
        };
        self.shared_folders().into_iter().filter(has_packages).collect()
    }

    /// How the paths in the workspace's packages start, and how those in its own do.
    fn seen_roots(&self) -> [&Path; 2] {
        [Side::Source, if self.place == Workplace::Linked { Side::Copy } else { Side::Source }]
            .map(|side| self.mirror.root(side))
    }

    /// Gives the mirror its own copy of these packages, for an install command to change. Says which are new to that.
    pub fn ready_for_install(&mut self, family: Family) -> io::Result<Vec<PathBuf>> {
        let (now, mut folders) = (SystemTime::now(), self.take_own(family)?);
        folders.retain(|folder| !self.installed.contains_key(folder));
        self.installed.extend(folders.iter().map(|folder| (folder.clone(), now)));
        Ok(folders)
    }

    /// Goes back to the workspace's packages in these folders, since an install that fails may have emptied them.
    pub fn abandon_install(&mut self, folders: &[PathBuf]) -> io::Result<()> {
        for folder in folders {
            self.installed.remove(folder);
            self.mirror.owned.remove(folder);
            remove(&self.root().join(folder))?;
            borrow(&self.earlier().join(folder), &self.root().join(folder), self.place)?;
        }
        self.copied = None;
        self.ready_packages()
    }

    /// A folder that the work has installed to, and that has changed in the workspace since it was copied.
    pub fn package_conflict(&self) -> Option<String> {
        let is_changed = |(folder, time): &(&PathBuf, &SystemTime)| {
            dependencies::is_modified(&self.earlier().join(folder), **time)
        };
        self.installed.iter().find(is_changed).map(|(folder, _)| folder.display().to_string())
    }

    fn take_own(&mut self, family: Family) -> io::Result<Vec<PathBuf>> {
        let (workspace, mut folders) = (self.mirror.root(Side::Source).to_owned(), self.package_folders());
        folders.retain(|folder| !self.is_in_place() && Family::of(&workspace.join(folder)) == Some(family));
        for folder in &folders {
            if self.mirror.owned.insert(folder.clone()) {
                remove(&self.root().join(folder))?;
                dependencies::copy(&workspace.join(folder), &self.root().join(folder), self.seen_roots())?;
            }
        }
        Ok(folders)
    }

    /// Before a sync. A copy is costly, so one that is still the same as the workspace's stays.
    pub(super) fn drop_changed_packages(&mut self) {
        let is_intact = |time| {
            let mut all = self
                .mirror
                .owned
                .iter()
                .flat_map(|own| [Side::Source, Side::Copy].map(|side| self.mirror.root(side).join(own)));
            all.all(|folder| folder.is_dir() && dependencies::changed_since(&folder, time).is_none())
        };
        if !self.installed.is_empty() || !self.copied.is_some_and(is_intact) {
            (self.mirror.owned, self.installed, self.copied) = Default::default();
        }
    }

    /// After a sync.
    pub(super) fn ready_packages(&mut self) -> io::Result<()> {
        let workspace = self.mirror.root(Side::Source).to_owned();
        // Through a link, their own links would lead to the workspace's code.
        if self.place == Workplace::Linked
            && self.copied.is_none()
            && crate::hazard::has_linked_packages(&workspace)
        {
            self.take_own(Family::Node)?;
            self.copied = Some(SystemTime::now());
        }
        // A command that may not write to the packages could not create these.
        let folders = self.package_folders().into_iter().filter(|_| self.is_in_place());
        let caches: Vec<PathBuf> =
            folders.flat_map(|own| Vec::from_iter(dependencies::caches(&workspace.join(own)))).collect();
        caches.into_iter().for_each(|cache| _ = std::fs::create_dir(cache));
        Ok(())
    }

    /// Puts back the links to the packages, where a command has put a folder of its own in their place.
    /// Says whether it had.
    pub fn relink_packages(&self) -> io::Result<bool> {
        let mut was_replaced = false;
        for folder in self
            .package_folders()
            .iter()
            .filter(|own| self.place == Workplace::Linked && !self.mirror.owned.contains(*own))
        {
            let link = self.root().join(folder);
            if !link.is_symlink() && link.exists() {
                remove(&link)?;
                borrow(&self.mirror.root(Side::Source).join(folder), &link, self.place)?;
                was_replaced = true;
            }
        }
        Ok(was_replaced)
    }

    /// The first file or folder among the packages in use that has changed since then. Caches do not count.
    pub fn package_changed_since(&self, time: SystemTime) -> Option<String> {
        self.package_folders().iter().find_map(|folder| {
            let root =
                self.mirror.root(if self.mirror.owned.contains(folder) { Side::Copy } else { Side::Source });
            Some(
                dependencies::changed_since(&root.join(folder), time)?
                    .strip_prefix(root)
                    .ok()?
                    .display()
                    .to_string(),
            )
        })
    }

    /// The folders of packages that the work has made or installed to, from the root.
    pub fn new_packages(&self) -> io::Result<Vec<String>> {
        if self.is_in_place() {
            return Ok(Vec::new());
        }
        let (shared, listed) = (self.shared_folders(), self.mirror.list(Side::Copy)?.into_iter());
        let folders =
            listed.filter(|(_, stamp)| *stamp == Stamp::Shared).map(|(folder, _)| PathBuf::from(folder));
        let new = folders.filter(|folder| self.installed.contains_key(folder) || !shared.contains(folder));
        Ok(new.filter_map(|folder| Some(folder.to_str()?.to_owned())).collect())
    }

    /// Puts one of those into the workspace, and what it replaces into the folder `kept`.
    pub fn deliver_packages(&self, folder: &str, kept: &Path) -> io::Result<()> {
        let [workspace, own] = self.seen_roots();
        dependencies::deliver(&self.root().join(folder), &workspace.join(folder), [own, workspace], kept)
    }
}
