//! The user's project, and what a run may do there.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use divvy_analysis::{CodeMap, Index};
use divvy_tools::{Permissions, Services};
use divvy_workspace::{Files, Shell, Workbench};
use globset::GlobSet;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::config::Config;
use crate::error::Flow;
use crate::storage::log::Log;
use crate::storage::sessions::Sessions;

pub(crate) struct Workdir {
    pub(crate) config: Arc<Config>,
    pub(crate) log: Arc<Log>,
    pub(crate) path: PathBuf,
    /// The folder that holds its mirrors.
    pub(crate) scratch: PathBuf,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) shell: Shell,
    pub(crate) permissions: Permissions,
    /// The files that `--protect` names.
    pub(crate) protected: GlobSet,
    pub(crate) services: Arc<Services>,
    pub(crate) copies: Copies,
}

/// The copies to work in, one for each step that is under way.
#[derive(Default)]
pub(crate) struct Copies {
    /// Set once the first mirror has been seen to serve.
    pub(super) trusted: OnceCell<()>,
    pub(super) made: AtomicUsize,
    pub(super) free: Mutex<Vec<Arc<Mutex<Workbench>>>>,
    /// Held while the workspace is written or copied.
    pub(super) merging: tokio::sync::Mutex<()>,
}

impl Workdir {
    pub(crate) fn code_map(&self, files: &Files, hints: &str) -> CodeMap {
        crate::sync::blocking_here(|| CodeMap::read(self.index(), files, hints))
    }

    pub(crate) fn session_folder(&self) -> PathBuf {
        Sessions::new(&self.config.datadir).folder(&self.log.read(|state| state.session.clone()))
    }

    /// There while a command runs in place, and touched as it does. After a crash, it tells the command's edits from the user's later ones.
    pub(super) fn pulse(&self) -> PathBuf {
        self.scratch.join("pulse")
    }

    pub(crate) fn index(&self) -> &Index {
        &self.services.index
    }

    /// The workspace itself, and no copy of it.
    pub(crate) fn own_files(&self) -> Flow<Files> {
        self.files(&self.path)
    }

    pub(super) fn files(&self, root: &Path) -> Flow<Files> {
        Ok(Files::open(root, self.hidden.clone())?.with_unreadable(self.permissions.unreadable()))
    }
}
