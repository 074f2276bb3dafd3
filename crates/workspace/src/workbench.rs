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
use crate::{Store, Touched, at, dependencies, platform};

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
        self.mirror.sync(!self.is_in_place())
    }

    /// What has changed since the reset, with both contents put in `store`.
    /// What commands built or the project ignores is left out, unless `touched` names it or it is the user's only copy.
    pub fn changes(&mut self, touched: &Touched, store: &Store) -> io::Result<Vec<FileChange>> {
        let mut paths = if touched.anything { self.mirror.suspects(self.side)? } else { Default::default() };
        let root = self.root();
        let was_users =
            |path: &str| self.is_in_place() && self.mirror.synced_version(path, Side::Source).is_some();
        paths.retain(|path| {
            (was_users(path) || !is_ignored(root, Path::new(path))) && !is_built(&root.join(path))
        });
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
