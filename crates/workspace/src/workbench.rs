//! The place where one worker's attempts happen.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use divvy_task_model::FileChange;

use crate::mirror::{Mirror, Side};
use crate::scan::{Stamp, forget_bytecode, is_built, is_ignored};
use crate::store::version;
use crate::{Store, Touched, at, dependencies};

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
    /// What commands built or the project ignores is left out, unless `touched` names it.
    pub fn changes(&mut self, touched: &Touched, store: &Store) -> io::Result<Vec<FileChange>> {
        let mut paths = if touched.anything { self.mirror.suspects(self.side)? } else { Default::default() };
        let root = self.root();
        paths.retain(|path| !is_ignored(root, Path::new(path)) && !is_built(&root.join(path)));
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
