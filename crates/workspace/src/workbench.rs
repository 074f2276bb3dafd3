//! The place where one worker's attempts happen.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use divvy_task_model::FileChange;

use crate::mirror::{Mirror, Side};
use crate::scan::{Role, Stamp, forget_bytecode, is_built, is_ignored, role_of_folder};
use crate::store::version;
use crate::{Store, Touched, at, dependencies, mirror_git, platform};

pub struct Workbench {
    mirror: Mirror,
    /// Where the work is done. The other side is the state before it.
    side: Side,
}

impl Workbench {
    /// Work happens in `copy`; or with `in_place` in the workspace, and `copy` is its snapshot.
    /// `hidden` are whole paths that are neither copied nor merged.
    pub fn new(workspace: &Path, copy: &Path, hidden: Vec<PathBuf>, in_place: bool) -> io::Result<Self> {
        fs::create_dir_all(copy).map_err(at(copy))?;
        let mirror = Mirror::new(dunce::canonicalize(workspace)?, dunce::canonicalize(copy)?, hidden);
        Ok(Self { mirror, side: if in_place { Side::Source } else { Side::Copy } })
    }

    pub fn root(&self) -> &Path {
        self.mirror.root(self.side)
    }

    pub fn is_in_place(&self) -> bool {
        self.side == Side::Source
    }

    /// Starts from the workspace as it is now.
    pub fn reset(&mut self) -> io::Result<()> {
        self.mirror.sync(!self.is_in_place())?;
        // A command that may not write to the packages could not create these.
        let folders = self.dependency_folders();
        folders
            .iter()
            .flat_map(|folder| dependencies::caches(folder))
            .for_each(|cache| _ = fs::create_dir(cache));
        match self.side {
            Side::Copy => mirror_git::sync(self.mirror.root(Side::Source), self.root()),
            Side::Source => Ok(()),
        }
    }

    /// What has changed since the reset, with both contents put in `store`.
    /// What commands built or the project ignores is left out, unless `touched` names it, it was moved,
    /// or it is the user's only copy.
    pub fn changes(&mut self, touched: &Touched, store: &Store) -> io::Result<Vec<FileChange>> {
        let mut paths = if touched.anything { self.mirror.suspects(self.side)? } else { Default::default() };
        let root = self.root();
        let was_users =
            |path: &str| self.is_in_place() && self.mirror.synced_version(path, Side::Source).is_some();
        let is_left_out = |path: &String| {
            (!was_users(path) && is_ignored(root, Path::new(path))) || is_built(&root.join(path))
        };
        let left_out: Vec<String> = paths.extract_if(.., is_left_out).collect();
        paths.extend(self.moved(&left_out, &paths)?);
        paths.extend(touched.paths.iter().cloned());
        let earlier = self.mirror.root(if self.is_in_place() { Side::Copy } else { Side::Source });
        let mut changes = Vec::new();
        for path in paths {
            let file = root.join(&path);
            if version(&file)?.as_ref() == self.mirror.synced_version(&path, self.side) {
                continue;
            }
            forget_bytecode(&file);
            let before = self.mirror.synced_version(&path, Side::Source).cloned();
            // If the workspace has moved on, this stores something else, and the change is a conflict.
            store.keep(&earlier.join(&path))?;
            changes.push(FileChange { path, before, after: store.keep(&file)? });
        }
        Ok(changes)
    }

    /// Of the files that are left out, those that the user had at another place, and those places.
    fn moved(&self, left_out: &[String], others: &BTreeSet<String>) -> io::Result<Vec<String>> {
        let is_gone = |path: &String| self.root().join(path).symlink_metadata().is_err();
        let gone: Vec<&String> = left_out.iter().chain(others).filter(|path| is_gone(path)).collect();
        let mut moved = Vec::new();
        for path in left_out.iter().filter(|path| self.mirror.synced_version(path, self.side).is_none()) {
            let is_kept_by_git = !is_ignored(self.root(), Path::new(path));
            if gone.is_empty() && !is_kept_by_git {
                continue;
            }
            let (file, twins) = (version(&self.root().join(path))?, self.mirror.twins(path, self.side)?);
            let was_it = |old: &&&String| self.mirror.synced_version(old, self.side) == file.as_ref();
            // An empty file is like any other, so its name must agree too.
            let is_empty = self.root().join(path).metadata().is_ok_and(|found| found.len() == 0);
            let origins = gone.iter().filter(was_it).filter(|old| !is_empty || twins.contains(old));
            let origins: Vec<String> = origins.map(|old| old.to_string()).collect();
            if !origins.is_empty() || (is_kept_by_git && !twins.is_empty()) {
                moved.extend(origins.into_iter().chain([path.clone()]));
            }
        }
        Ok(moved)
    }

    /// After the merge of `changes`: what the work did in its mirror and the workspace does not show.
    pub fn left_behind(&self, changes: &[FileChange]) -> Vec<String> {
        let workspace = self.mirror.root(Side::Source);
        let deleted = changes.iter().filter(|change| change.after.is_none());
        let folders: BTreeSet<&Path> =
            deleted.flat_map(|change| Path::new(&change.path).ancestors().skip(1)).collect();
        let gone = folders.iter().filter(|folder| !self.root().join(folder).exists());
        let remains = gone.flat_map(|folder| fs::read_dir(workspace.join(folder))).flatten().flatten();
        let remains = remains.filter_map(|entry| Some(entry.path().strip_prefix(workspace).ok()?.to_owned()));
        let is_cache = |path: &Path| path.ends_with("__pycache__") || folders.contains(path);
        let unnamed = self.mirror.unnamed.iter().filter(|_| !self.is_in_place()).cloned();
        let all: BTreeSet<PathBuf> = remains.filter(|path| !is_cache(path)).chain(unnamed).collect();
        all.iter().map(|path| path.display().to_string()).collect()
    }

    /// In place: what differs from the snapshot that a dead run left, and was last changed by `until`.
    pub fn changes_of_dead_run(&mut self, until: SystemTime, store: &Store) -> io::Result<Vec<FileChange>> {
        let [workspace, snapshot] = [Side::Source, Side::Copy].map(|side| self.mirror.root(side));
        let (now, then) = (self.mirror.list(Side::Source)?, self.mirror.list(Side::Copy)?);
        let files = now.iter().chain(&then).filter(|(_, stamp)| matches!(stamp, Stamp::File { .. }));
        let until = until.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as i128;
        let mut changes = Vec::new();
        for path in files.filter_map(|(path, _)| path.to_str()).collect::<BTreeSet<_>>() {
            let [file, old] = [workspace, snapshot].map(|root| root.join(path));
            // A deletion shows in the time of the folder.
            let changed = file
                .ancestors()
                .find_map(|entry| entry.symlink_metadata().ok())
                .map(|found| platform::change_time(&found));
            let is_product = is_built(&file) || (!old.exists() && is_ignored(workspace, Path::new(path)));
            if changed <= Some(until) && !old.is_symlink() && version(&file)? != version(&old)? && !is_product
            {
                let path = path.replace(std::path::MAIN_SEPARATOR, "/");
                changes.push(FileChange { path, before: store.keep(&old)?, after: store.keep(&file)? });
            }
        }
        Ok(changes)
    }

    /// The workspace's folders of installed packages, to which the mirror links.
    pub fn dependency_folders(&self) -> Vec<PathBuf> {
        self.mirror.shared().filter(|folder| role_of_folder(folder) == Role::Dependencies).collect()
    }

    /// Puts back the links to the packages, where a command has put a folder of its own in their place.
    /// Says whether it had.
    pub fn relink_packages(&self) -> io::Result<bool> {
        let (workspace, mut was_replaced) = (self.mirror.root(Side::Source), false);
        for folder in self.dependency_folders().iter().filter(|_| !self.is_in_place()) {
            let link = self.root().join(folder.strip_prefix(workspace).unwrap_or(folder));
            if !link.is_symlink() && link.exists() {
                crate::mirror::remove(&link)?;
                platform::symlink(folder, &link)?;
                was_replaced = true;
            }
        }
        Ok(was_replaced)
    }

    /// The first file or folder among the workspace's packages that has changed since then. Caches do not count.
    pub fn package_changed_since(&self, time: SystemTime) -> Option<String> {
        let found =
            self.dependency_folders().iter().find_map(|folder| dependencies::changed_since(folder, time))?;
        Some(found.strip_prefix(self.mirror.root(Side::Source)).ok()?.display().to_string())
    }

    /// Copies the packages that were installed in the mirror to the workspace.
    pub fn deliver_dependencies(&self) -> io::Result<()> {
        if self.is_in_place() {
            return Ok(());
        }
        let [copy, workspace] = [Side::Copy, Side::Source].map(|side| self.mirror.root(side));
        let installed =
            self.mirror.list(Side::Copy)?.into_iter().filter(|(_, stamp)| *stamp == Stamp::Shared);
        installed
            .into_iter()
            .try_for_each(|(folder, _)| dependencies::deliver(copy, workspace, Path::new(&folder)))
    }
}
