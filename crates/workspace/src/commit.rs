//! Committing a leaf's own files with the user's git, so that their signing, filters and sparse checkout hold.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::{Repository, RepositoryState};

use crate::git::{git, top_of};

const NO_PATHS: &[&str] = &[];
/// For a user who has told git no name.
const IDENTITY: &[&str] = &["-c", "user.name=divvy", "-c", "user.email=divvy@localhost"];

/// Commits `paths` as they are now. Whatever else is staged stays staged, and out of the commit.
/// A file in a submodule is committed there, and then the submodule's new state is.
pub fn commit(workspace: &Path, paths: &[String], message: &str) -> Result<(), String> {
    let workspace = dunce::canonicalize(workspace).map_err(|error| error.to_string())?;
    let own = top_of(&workspace).ok_or("this is no git repository")?;
    let mut by_repository = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    let add = |all: &mut BTreeMap<_, Vec<_>>, path: PathBuf| {
        all.entry(path.parent().and_then(top_of).unwrap_or(own.clone())).or_default().push(path)
    };
    paths.iter().for_each(|path| add(&mut by_repository, workspace.join(path)));
    // A submodule sorts after the repository that holds it.
    while let Some((top, paths)) = by_repository.pop_last() {
        commit_in(&top, &paths, message)?;
        if top != own && top.join(".git").is_file() {
            add(&mut by_repository, top);
        }
    }
    Ok(())
}

/// Whether git has ever been given a file with this content.
pub fn is_in_history(workspace: &Path, content: &[u8]) -> bool {
    let blob = git2::Oid::hash_object(git2::ObjectType::Blob, content);
    Repository::discover(workspace)
        .is_ok_and(|repository| blob.is_ok_and(|blob| repository.find_blob(blob).is_ok()))
}

fn commit_in(top: &Path, paths: &[PathBuf], message: &str) -> Result<(), String> {
    if Repository::open(top).is_ok_and(|repository| repository.state() != RepositoryState::Clean) {
        return Err("a merge or rebase is under way".to_owned());
    }
    let listed = git(top, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"], paths)?;
    let known: Vec<&str> = listed.split_terminator('\0').collect();
    if known.is_empty() {
        return Ok(());
    }
    git(top, &["add", "--all", "--force", "--sparse"], &known)?;
    let staged = git(top, &["diff", "--cached", "--name-only", "--no-renames", "-z"], &known)?;
    let staged: Vec<&str> = staged.split_terminator('\0').collect();
    if staged.is_empty() {
        return Ok(());
    }
    let identity = if git(top, &["var", "GIT_COMMITTER_IDENT"], NO_PATHS).is_ok() { &[] } else { IDENTITY };
    git(top, &[identity, &["commit", "--quiet", "--only", "--message", message]].concat(), &staged).map(drop)
}
