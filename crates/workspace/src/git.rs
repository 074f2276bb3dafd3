//! Committing a leaf's own files.

use std::path::Path;

use git2::build::TreeUpdateBuilder;
use git2::{Error, FileMode, Repository, Signature};

use crate::platform;

pub fn is_repository(workspace: &Path) -> bool {
    Repository::discover(workspace).is_ok_and(|repository| !repository.is_bare())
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
