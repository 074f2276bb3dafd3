//! A second copy of what `undo` needs, outside the workspace. `git clean -fdx` deletes the first.

use std::path::{Path, PathBuf};
use std::{fs, io};

use divvy_task_model::State;
use itertools::Itertools;

use super::journal;
use super::sessions::Sessions;
use crate::config::Config;

/// The latest sessions that changed anything.
const KEPT: usize = 20;
/// Tells this repository from a later one at the same path.
const OWNER: &str = "repository";

pub(crate) fn folder(mirrors: &Path) -> PathBuf {
    mirrors.join("history")
}

/// The copies' folder, and what marks them as this repository's. `None` where git could not delete the sessions.
fn place(config: &Config) -> Option<(PathBuf, String)> {
    let workspace = dunce::canonicalize(&config.workdir).ok()?;
    let git = workspace.ancestors().find_map(|folder| folder.join(".git").metadata().ok())?;
    config.datadir.starts_with(&config.workdir).then(|| {
        (folder(&config.mirrors_of(&workspace)), format!("{:?} {:?}", git.created().ok(), config.datadir))
    })
}

fn ids(history: &Path) -> Vec<String> {
    let entries = fs::read_dir(history).into_iter().flatten().flatten();
    entries.flat_map(|entry| entry.file_name().into_string()).filter(|id| id != OWNER).sorted().collect()
}

fn link(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    _ = fs::remove_file(to);
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

/// At the end of a run.
pub(crate) fn keep(config: &Config, state: &State) -> io::Result<()> {
    let steps = state.steps().concat();
    let Some((history, owner)) = place(config).filter(|_| !steps.is_empty()) else { return Ok(()) };
    let (session, copy) =
        (Sessions::new(&config.datadir).folder(&state.session), history.join(&state.session));
    let versions = steps.iter().flat_map(|change| [&change.before, &change.after]).flatten();
    for file in
        versions.map(|version| Path::new("contents").join(&version.hash)).chain([journal::FILE.into()])
    {
        link(&session.join(&file), &copy.join(&file))?;
    }
    fs::write(history.join(OWNER), owner)?;
    ids(&history).iter().rev().skip(KEPT).try_for_each(|old| fs::remove_dir_all(history.join(old)))
}

impl Sessions {
    /// Those of a workspace. If they have all been deleted, those that changed files are put back, without their transcripts.
    pub fn of(config: &Config) -> Self {
        let sessions = Self::new(&config.datadir);
        let Some((history, owner)) = place(config).filter(|(history, _)| history.exists()) else {
            return sessions;
        };
        let is_own = fs::read_to_string(history.join(OWNER)).is_ok_and(|known| known == owner);
        let is_deleted = !sessions.folder("").exists();
        for id in ids(&history) {
            if is_own && is_deleted {
                _ = sessions.put_back(&id, &history.join(&id));
            } else if !is_own || !sessions.folder(&id).exists() {
                _ = fs::remove_dir_all(history.join(id));
            }
        }
        sessions
    }

    fn put_back(&self, id: &str, copy: &Path) -> io::Result<()> {
        self.prepare("sessions")?;
        let contents = fs::read_dir(copy.join("contents"))?
            .flatten()
            .map(|entry| Path::new("contents").join(entry.file_name()));
        contents
            .chain([journal::FILE.into()])
            .try_for_each(|file| link(&copy.join(&file), &self.folder(id).join(&file)))
    }
}
