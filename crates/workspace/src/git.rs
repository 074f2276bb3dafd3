//! What git knows of the workspace, and committing a leaf's own files.

use std::path::Path;

use git2::build::TreeUpdateBuilder;
use git2::{DiffFile, DiffOptions, Error, FileMode, Repository, Signature};

use crate::{MAX_FILE_BYTES, platform};

/// Before and after.
type Contents = [Vec<u8>; 2];

pub fn is_repository(workspace: &Path) -> bool {
    Repository::discover(workspace).is_ok_and(|repository| !repository.is_bare())
}

pub fn is_tracked(file: &Path) -> bool {
    let look = || {
        let file = dunce::canonicalize(file).ok()?;
        let repository = Repository::discover(file.parent()?).ok()?;
        let top = dunce::canonicalize(repository.workdir()?).ok()?;
        repository.index().ok()?.get_path(file.strip_prefix(top).ok()?, 0)
    };
    look().is_some()
}

/// Each file under `workspace` that differs from the last commit, with its content there and now.
/// `staged`: as the index has it.
pub fn uncommitted(workspace: &Path, staged: bool) -> Result<Vec<(String, Contents)>, String> {
    let list = || -> Result<_, Error> {
        let repository = Repository::discover(workspace)?;
        let head = repository.head().and_then(|head| head.peel_to_tree()).ok();
        let diff = match staged {
            true => repository.diff_tree_to_index(head.as_ref(), None, None)?,
            false => repository.diff_tree_to_workdir_with_index(
                head.as_ref(),
                Some(DiffOptions::new().include_untracked(true).recurse_untracked_dirs(true)),
            )?,
        };
        let top = dunce::canonicalize(repository.workdir().unwrap_or(workspace)).unwrap_or_default();
        let stored = |file: DiffFile<'_>| {
            repository.find_blob(file.id()).map(|blob| blob.content().to_vec()).unwrap_or_default()
        };
        let files =
            diff.deltas().filter(|delta| delta.new_file().size() <= MAX_FILE_BYTES).filter_map(|delta| {
                let file = top.join(delta.new_file().path()?);
                let path =
                    file.strip_prefix(workspace).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
                let now = if staged || file.is_symlink() {
                    stored(delta.new_file())
                } else {
                    std::fs::read(&file).unwrap_or_default()
                };
                Some((path, [stored(delta.old_file()), now]))
            });
        Ok(files.collect())
    };
    list().map_err(|error| error.message().to_owned())
}

/// Commits `paths` as they are now. Whatever else is staged stays staged, and out of the commit.
pub fn commit(workspace: &Path, paths: &[String], message: &str) -> Result<(), String> {
    try_commit(workspace, paths, message).map_err(|error| error.message().to_owned())
}

fn try_commit(workspace: &Path, paths: &[String], message: &str) -> Result<(), Error> {
    let repository = Repository::discover(workspace)?;
    if repository.state() != git2::RepositoryState::Clean {
        return Err(Error::from_str("a merge or rebase is under way"));
    }
    let real = |path: &Path| dunce::canonicalize(path).map_err(|error| Error::from_str(&error.to_string()));
    let (top, workspace) = (real(repository.workdir().unwrap_or(workspace))?, real(workspace)?);
    let prefix = workspace.strip_prefix(&top).unwrap_or(Path::new(""));
    let parent = repository.head().ok().map(|head| head.peel_to_commit()).transpose()?;
    let base = match &parent {
        Some(parent) => parent.tree()?,
        None => repository.find_tree(repository.treebuilder(None)?.write()?)?,
    };
    let (mut index, mut update) = (repository.index()?, TreeUpdateBuilder::new());
    for path in paths.iter().map(|path| prefix.join(path)) {
        let is_tracked = base.get_path(&path).is_ok();
        match top.join(&path).symlink_metadata().ok().filter(|metadata| !metadata.is_dir()) {
            Some(metadata) if is_tracked || !repository.is_path_ignored(&path)? => {
                index.add_path(&path)?;
                let entry =
                    index.get_path(&path, 0).ok_or_else(|| Error::from_str("a file could not be staged"))?;
                let mode = match metadata.is_symlink() {
                    true => FileMode::Link,
                    false if platform::is_executable(&metadata) => FileMode::BlobExecutable,
                    false => FileMode::Blob,
                };
                update.upsert(entry.path, entry.id, mode)?;
            }
            None if is_tracked => {
                index.remove_path(&path)?;
                update.remove(&path)?;
            }
            _ => {}
        }
    }
    let tree = repository.find_tree(update.create_updated(&repository, &base)?)?;
    if tree.id() != base.id() {
        let author = repository.signature().or_else(|_| Signature::now("divvy", "divvy@localhost"))?;
        index.write()?;
        repository.commit(
            Some("HEAD"),
            &author,
            &author,
            message,
            &tree,
            &parent.iter().collect::<Vec<_>>(),
        )?;
    }
    Ok(())
}
