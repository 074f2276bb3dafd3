//! A change to one file, by content hash.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// `before` is `None` for a new file, and `after` for a deleted one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// Relative to the workspace, with `/` between its parts.
    pub path: String,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
pub struct Version {
    /// The blake3 hash, in hex, of the content or of a link's target.
    pub hash: String,
    pub kind: FileKind,
    /// Its permissions. `None` where they are not known, and then any will do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    /// Of a file that is made or deleted: how many of the folders above it come and go with it. `None` for all that are empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_folders: Option<usize>,
}

impl Version {
    pub fn new(hash: String, kind: FileKind) -> Self {
        Self { hash, kind, mode: None, own_folders: None }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && self.kind == other.kind
            && self.mode.zip(other.mode).is_none_or(|(one, other)| one == other)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Executable,
    Symlink,
    /// Its path ends in `/`, and it has no content.
    Folder,
}

/// Adds a step to a file's history. It joins the one before, unless someone else changed the file in between.
pub(crate) fn add_step(history: &mut Vec<FileChange>, step: &FileChange) {
    match history.last_mut().filter(|last| last.after == step.before) {
        Some(last) => {
            let own_folders = last.after.as_ref().and_then(|made| made.own_folders);
            last.after =
                step.after.clone().map(|now| Version { own_folders: now.own_folders.or(own_folders), ..now });
        }
        None => history.push(step.clone()),
    }
}

/// From how each file was before the first of these steps, to how it is after the last.
pub(crate) fn net(steps: impl IntoIterator<Item = FileChange>) -> Vec<FileChange> {
    let mut net = BTreeMap::<String, FileChange>::new();
    for change in steps {
        net.entry(change.path.clone())
            .and_modify(|net| net.after.clone_from(&change.after))
            .or_insert(change);
    }
    net.into_values().filter(|change| change.before != change.after).collect()
}

/// What turns files with the changes `from` into files with the changes `to`. Both start from the same files.
pub fn between(from: &[FileChange], to: &[FileChange]) -> Vec<FileChange> {
    let mut steps: BTreeMap<&str, FileChange> =
        to.iter().map(|change| (&*change.path, change.clone())).collect();
    for FileChange { path, before, after } in from {
        let back = || FileChange { path: path.clone(), before: None, after: before.clone() };
        steps.entry(path).or_insert_with(back).before.clone_from(after);
    }
    steps.into_values().filter(|step| step.before != step.after).collect()
}
