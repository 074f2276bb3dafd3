//! A change to one file, by content hash.

use serde::{Deserialize, Serialize};

/// `before` is `None` for a new file, and `after` for a deleted one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// Relative to the workspace, with `/` between its parts.
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// The blake3 hash, in hex, of the content or of a link's target.
    pub hash: String,
    pub kind: FileKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Executable,
    Symlink,
}

/// Adds a step to a file's history. It joins the one before, unless someone else changed the file in between.
pub(crate) fn add_step(history: &mut Vec<FileChange>, step: &FileChange) {
    match history.last_mut().filter(|last| last.after == step.before) {
        Some(last) => last.after.clone_from(&step.after),
        None => history.push(step.clone()),
    }
}
