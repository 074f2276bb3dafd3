//! Finding the workspace's repository, and running the user's own git in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use git2::Repository;
use itertools::Itertools;

/// A hook or a monitor may be a file that a model wrote, and would run outside the sandbox.
const OPTIONS: &[&str] = &[
    "--literal-pathspecs",
    "--no-optional-locks",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.fsmonitor=false",
];

pub fn is_repository(workspace: &Path) -> bool {
    top_of(workspace).is_some()
}

/// The root of the nearest repository at or above a folder, which need not exist.
pub(crate) fn top_of(folder: &Path) -> Option<PathBuf> {
    let repository = Repository::discover(folder.ancestors().find(|folder| folder.is_dir())?).ok()?;
    dunce::canonicalize(repository.workdir()?).ok()
}

pub fn is_tracked(file: &Path) -> bool {
    let look = || {
        let file = dunce::canonicalize(file).ok()?;
        let repository = Repository::discover(file.parent()?).ok()?;
        let top = dunce::canonicalize(repository.workdir()?).ok()?;
        Some(match repository.index() {
            Ok(index) => index.get_path(file.strip_prefix(top).ok()?, 0).is_some(),
            // The library cannot read a sparse index.
            Err(_) => {
                repository.head().ok()?.peel_to_tree().ok()?.get_path(file.strip_prefix(top).ok()?).is_ok()
            }
        })
    };
    look() == Some(true)
}

/// What the commits of a repository hold.
pub(crate) struct Committed(Repository, PathBuf);

impl Committed {
    pub(crate) fn at(folder: &Path) -> Option<Self> {
        Some(Self(Repository::discover(folder).ok()?, top_of(folder)?))
    }

    /// Whether the latest commit has this file of the working tree as it is.
    pub(crate) fn holds_now(&self, file: &Path) -> bool {
        file.strip_prefix(&self.1)
            .is_ok_and(|path| self.0.status_file(path).is_ok_and(|status| status.is_empty()))
    }

    pub(crate) fn has_ever_held(&self, file: &Path) -> bool {
        git2::Oid::hash_file(git2::ObjectType::Blob, file).is_ok_and(|blob| self.0.find_blob(blob).is_ok())
    }
}

/// Takes the files that git tracks out of these paths in the `workspace`.
pub(crate) fn drop_tracked(workspace: &Path, paths: &mut std::collections::BTreeSet<String>) {
    let found = || Some((Repository::discover(workspace).ok()?.index().ok()?, top_of(workspace)?));
    if let Some((index, top)) = (!paths.is_empty()).then(found).flatten() {
        let folder = workspace.strip_prefix(top).unwrap_or(Path::new(""));
        paths.retain(|path| index.get_path(&folder.join(path), 0).is_none());
    }
}

/// What it prints, or why it failed.
pub(crate) fn git(top: &Path, arguments: &[&str], paths: &[impl AsRef<OsStr>]) -> Result<String, String> {
    let mut command = Command::new("git");
    command.current_dir(top).args(OPTIONS).args(arguments).stdin(Stdio::null());
    command.args((!paths.is_empty()).then_some("--")).args(paths);
    let output = command.output().map_err(|error| format!("git cannot be started: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(String::from_utf8_lossy(&output.stderr).split_whitespace().join(" ")),
    }
}
