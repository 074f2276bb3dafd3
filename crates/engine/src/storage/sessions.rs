//! The sessions in a data folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use divvy_task_model::{EarlierRun, Event, FileChange, Record, State, Status};
use divvy_workspace::{Store, WriterLock, hash, is_tracked, make_private, patch};
use itertools::Itertools;
use serde_json::Value;

use super::journal;
use super::recorder::Recorder;
use super::standing::Standing;
use super::undo::{Undone, undo};
use crate::error::EngineError;

/// In a session's folder, from the start of a command in place until what it has changed is recorded.
pub(crate) const IN_COMMAND: &str = "in-command";

/// How many sessions back a chat looks for a run, and how much of its patch it keeps.
const RECALLED: usize = 4;
const RECALLED_BYTES: usize = 1500;

#[derive(Debug, Clone)]
pub struct Sessions {
    datadir: PathBuf,
}

impl Sessions {
    pub fn new(datadir: impl Into<PathBuf>) -> Self {
        Self { datadir: datadir.into() }
    }

    pub(crate) fn folder(&self, id: &str) -> PathBuf {
        self.datadir.join("sessions").join(id)
    }

    pub(crate) fn store(&self, id: &str) -> Store {
        Store::new(self.folder(id).join("contents"))
    }

    /// For a session that starts now. Ids sort by time.
    pub fn new_id() -> String {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        time.replace(['-', ':', 'Z'], "").replace(['T', '.'], "-")
    }

    /// Makes a new session's folder, with the `wanted` id if that is one and is free.
    pub(crate) fn create(&self, mut wanted: Option<&str>) -> io::Result<String> {
        loop {
            let is_id = |id: &&str| id.chars().all(|c| c.is_ascii_digit() || c == '-');
            let id = wanted.take().filter(is_id).map_or_else(Self::new_id, str::to_owned);
            self.prepare("sessions")?;
            match fs::create_dir(self.folder(&id)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => return made.map(|()| id),
            }
        }
    }

    /// Makes a folder that git ignores. A data folder that was already there may hold the user's own files.
    pub(super) fn prepare(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.datadir.join(name);
        let ignored = if self.datadir.exists() { &folder } else { &self.datadir };
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
        if !folder.exists() {
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(ignored.join(".gitignore"), "*\n"))
                .map_err(named)?;
        }
        make_private(&folder).map_err(named)?;
        Ok(folder)
    }

    /// Makes this process the workspace's one writer. `mirrors` is shared by all data folders.
    pub(crate) fn lock_workspace(
        &self,
        workspace: &Path,
        mirrors: Option<&Path>,
    ) -> Result<Vec<WriterLock>, EngineError> {
        let own = self.prepare("locks")?.join(&hash(workspace.as_os_str().as_encoded_bytes())[..16]);
        let cause = format!("another divvy is working in {}", workspace.display());
        let busy = || EngineError::new(&cause, "wait for it, or stop it with Ctrl-C");
        let places = [own].into_iter().chain(mirrors.map(|mirrors| mirrors.join("lock")));
        places.map(|place| WriterLock::take(&place)?.ok_or_else(busy)).collect()
    }

    /// The oldest first.
    pub fn list(&self) -> Vec<String> {
        let entries = fs::read_dir(self.datadir.join("sessions")).into_iter().flatten().flatten();
        let begun = entries.filter(|entry| journal::has_begun(&entry.path()));
        begun.filter_map(|entry| entry.file_name().into_string().ok()).sorted().collect()
    }

    /// The session with this id, or with `None` the latest.
    pub fn find(&self, id: Option<&str>) -> Result<String, EngineError> {
        let found = self.list().into_iter().rfind(|known| id.is_none_or(|id| id.trim() == known));
        found.ok_or_else(|| match id {
            Some(id) => {
                EngineError::new(format!("there is no session `{id}`"), "`divvy sessions` lists them")
            }
            None => EngineError::new(
                format!("there is no session in {}", self.datadir.display()),
                "start one with `divvy run GOAL`, or check --workdir",
            ),
        })
    }

    /// Like [`Self::find`], for a session whose settings and checks are to be obeyed.
    pub fn find_own(&self, id: &str) -> Result<String, EngineError> {
        let id = self.find(Some(id))?;
        if is_tracked(&self.folder(&id).join(journal::FILE)) {
            let cause = format!(
                "session {id} came with the repository, so its settings and commands may not be yours"
            );
            return Err(EngineError::new(
                cause,
                "start a new run; or read its journal, and remove it from git with `git rm -r --cached`",
            ));
        }
        Ok(id)
    }

    pub fn records(&self, id: &str) -> Result<Vec<Record>, EngineError> {
        Ok(self.records_from(id, 0)?.0)
    }

    /// For following a session: the records from a place in its journal, at first 0, and the place to go on from.
    pub fn records_from(&self, id: &str, place: u64) -> Result<(Vec<Record>, u64), EngineError> {
        journal::read(&self.folder(id), place)
    }

    /// Of its journal, in bytes. It grows with each event.
    pub fn size(&self, id: &str) -> u64 {
        self.folder(id).join(journal::FILE).metadata().map_or(0, |journal| journal.len())
    }

    pub fn state(&self, id: &str) -> Result<State, EngineError> {
        Ok(Recorder::new(None, &self.records(id)?).state)
    }

    pub fn is_live(&self, id: &str) -> bool {
        let lock = self.folder(id).join(journal::LOCK);
        lock.exists() && matches!(WriterLock::take(&lock), Ok(None))
    }

    pub fn standing(&self, state: &State, workspace: &Path) -> Standing {
        let is_live = state.outcome.is_none() && self.is_live(&state.session);
        Standing::of(state.outcome.as_ref(), &state.net_changes(), workspace, is_live)
    }

    /// The run that a chat which begins now is told of: the latest, if it has ended, stands, and is among the last sessions.
    pub fn earlier_run(&self, workspace: &Path) -> Option<EarlierRun> {
        let mut states =
            self.list().into_iter().rev().take(RECALLED).flat_map(|id| self.state(&self.find_own(&id)?));
        let state = states.find(|state| state.chat.is_none())?;
        let standing =
            Some(self.standing(&state, workspace)).filter(|own| own.status != Status::Undone.name())?;
        let mut patch = self.patch(&state.session, &state.net_changes()).ok()?;
        patch.truncate(patch.floor_char_boundary(RECALLED_BYTES));
        state.as_earlier_run(standing.verdict, patch)
    }

    /// A file's content, by the hash in one of the session's changes.
    pub fn content(&self, id: &str, hash: &str) -> Result<Vec<u8>, EngineError> {
        Ok(self.store(id).get(hash)?)
    }

    /// The request and replies of a model call, by the hash in its event.
    pub fn transcript(&self, id: &str, hash: &str) -> Result<Value, EngineError> {
        Ok(serde_json::from_slice(&self.store(id).get(hash)?).map_err(io::Error::from)?)
    }

    /// All that the session changed, as a patch.
    pub fn diff(&self, id: &str) -> Result<String, EngineError> {
        self.patch(id, &self.state(id)?.net_changes())
    }

    /// Changes from the session's events, as a patch.
    pub fn patch(&self, id: &str, changes: &[FileChange]) -> Result<String, EngineError> {
        Ok(patch(changes, &self.store(id))?)
    }

    /// Takes back what the session changed in `workspace`.
    pub fn undo(&self, id: &str, workspace: &Path) -> Result<Undone, EngineError> {
        let workspace = dunce::canonicalize(workspace)?;
        let _locks = self.lock_workspace(&workspace, None)?;
        let mut recorder = Recorder::open(&self.folder(&self.find_own(id)?))?;
        let mut undone = undo(&workspace, &recorder.state.steps(), &self.store(id))?;
        undone.take_installs_back(&workspace, &recorder.state.installs, &self.folder(id))?;
        recorder
            .record(Event::Reverted { restored: undone.restored.clone(), skipped: undone.skipped.clone() })?;
        Ok(undone)
    }

    /// The sessions before the last `keep`, but never the latest, a live one, or one that died with work half done in your files.
    pub fn old(&self, keep: usize) -> Vec<String> {
        let mut ids = self.list();
        ids.truncate(ids.len().saturating_sub(keep.max(1)));
        let is_half_done = |id: &str| {
            self.folder(id).join(IN_COMMAND).exists()
                || self.state(id).is_ok_and(|state| !state.unsettled.is_empty() || state.merging.is_some())
        };
        ids.retain(|id| !self.is_live(id) && !is_half_done(id));
        ids
    }

    /// Deletes the [`old`](Self::old) sessions, and returns them.
    pub fn prune(&self, keep: usize) -> Result<Vec<String>, EngineError> {
        let ids = self.old(keep);
        ids.iter().try_for_each(|id| fs::remove_dir_all(self.folder(id)))?;
        Ok(ids)
    }
}
