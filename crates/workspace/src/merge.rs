//! Putting a change set into the workspace, and taking it out again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use divvy_task_model::{FileChange, FileKind, Version, normalise_path};

use crate::scan::{forget_bytecode, is_private};
use crate::store::version;
use crate::{Store, at, platform, unless_missing};

/// How the name of a file that is being written starts and ends.
const UNFINISHED: (&str, &str) = (".divvy-", ".part");

/// The paths that are now neither as the change found them nor as it leaves them.
pub fn conflicts(root: &Path, changes: &[FileChange]) -> io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for change in changes {
        let now = version(&place(root, change)?)?;
        if now != change.before && now != change.after {
            paths.push(change.path.clone());
        }
    }
    Ok(paths)
}

/// Each file is replaced in one step, so this can be run again after a crash.
/// A file that is in conflict is left alone, and returned.
pub fn apply(root: &Path, changes: &[FileChange], store: &Store) -> io::Result<Vec<String>> {
    let mut skipped = Vec::new();
    // A file may take the place of a folder, and a folder that of a file.
    let (mut deletions, mut writes): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.after.is_none());
    deletions.sort_by(|one, other| other.path.cmp(&one.path));
    writes.sort_by(|one, other| one.path.cmp(&other.path));
    for change in deletions.into_iter().chain(writes) {
        let file = place(root, change)?;
        let now = version(&file)?;
        if now == change.after {
            continue;
        }
        if now != change.before || is_behind_a_link(root, &file) {
            skipped.push(change.path.clone());
            continue;
        }
        forget_bytecode(&file);
        match &change.after {
            Some(after) => write(&file, after, store),
            None => delete(root, &file, change.before.as_ref()),
        }
        .map_err(at(&file))?;
    }
    Ok(skipped)
}

/// Takes the changes back. A file that has been edited since is left alone, and returned.
pub fn revert(root: &Path, changes: &[FileChange], store: &Store) -> io::Result<Vec<String>> {
    let turned = |change: &FileChange| FileChange {
        path: change.path.clone(),
        before: change.after.clone(),
        after: change.before.clone(),
    };
    apply(root, &changes.iter().map(turned).collect::<Vec<_>>(), store)
}

/// Removes the half-written files that a killed merge has left beside these.
pub fn remove_leftovers(root: &Path, changes: &[FileChange]) {
    let files = changes.iter().flat_map(|change| place(root, change));
    let folders: BTreeSet<PathBuf> = files.filter_map(|file| Some(file.parent()?.to_owned())).collect();
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(UNFINISHED.0) && name.ends_with(UNFINISHED.1) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn place(root: &Path, change: &FileChange) -> io::Result<PathBuf> {
    normalise_path(&change.path).map_err(io::Error::other)?;
    if change.path.split('/').any(is_private) {
        return Err(io::Error::other(format!("{} is private, and is never changed", change.path)));
    }
    Ok(root.join(&change.path))
}

/// A folder may have been swapped for a link, which could lead anywhere.
fn is_behind_a_link(root: &Path, file: &Path) -> bool {
    file.ancestors().skip(1).take_while(|folder| *folder != root).any(Path::is_symlink)
}

fn delete(root: &Path, file: &Path, old: Option<&Version>) -> io::Result<()> {
    // Only an empty folder can be removed like this.
    if old.is_some_and(|old| old.kind == FileKind::Folder) {
        _ = fs::remove_dir(file);
    } else {
        unless_missing(fs::remove_file(file))?;
    }
    let above = file.ancestors().skip(1).take_while(|folder| *folder != root);
    _ = above.take(old.and_then(|old| old.own_folders).unwrap_or(usize::MAX)).try_for_each(fs::remove_dir);
    Ok(())
}

/// Each new one belongs to the owner of the one above it, as where root works on a user's project.
fn make_folders(folder: &Path) -> io::Result<()> {
    let Some(above) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    make_folders(above)?;
    fs::create_dir(folder)?;
    above.metadata().map(|model| platform::own_like(folder, &model))
}

fn write(file: &Path, content: &Version, store: &Store) -> io::Result<()> {
    if content.kind == FileKind::Folder {
        make_folders(file)?;
        return fs::set_permissions(file, platform::with_mode(file.metadata()?.permissions(), content.mode));
    }
    let (folder, mut stored) = (file.parent().unwrap_or(file), store.open_checked(&content.hash)?);
    make_folders(folder)?;
    remove_if_hollow(file);
    let mut builder = platform::ordinary_file();
    builder.prefix(UNFINISHED.0).suffix(UNFINISHED.1);
    if content.kind == FileKind::Symlink {
        let target = String::from_utf8_lossy(&store.get(&content.hash)?).into_owned();
        let link = builder.make_in(folder, |link| platform::symlink(Path::new(&target), link))?;
        return Ok(link.into_temp_path().persist(file)?);
    }
    let mut fresh = builder.tempfile_in(folder)?;
    let replaced = fs::symlink_metadata(file).ok().filter(fs::Metadata::is_file);
    platform::own_like(fresh.path(), &replaced.clone().map_or_else(|| folder.metadata(), Ok)?);
    let permissions = match replaced {
        Some(replaced) => replaced.permissions(),
        None => {
            platform::with_mode(fresh.as_file().metadata()?.permissions(), store.private_mode(file, content))
        }
    };
    let permissions = platform::with_mode(permissions, content.mode);
    fresh
        .as_file()
        .set_permissions(platform::with_executable(permissions, content.kind == FileKind::Executable))?;
    io::copy(&mut stored, &mut fresh)?;
    fresh.as_file().sync_data()?;
    fresh.persist(file)?;
    Ok(())
}

/// Clears the way for a file where only empty folders are left.
fn remove_if_hollow(folder: &Path) {
    if !folder.is_symlink() {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| remove_if_hollow(&entry.path()));
        _ = fs::remove_dir(folder);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_copy_never_replaces_a_file() {
        let root = tempfile::tempdir().unwrap();
        let (file, store) = (root.path().join("a"), Store::new(root.path().join("store")));
        let before = Version::new(store.put(b"old").unwrap(), FileKind::File);
        fs::write(root.path().join("store").join(&before.hash), "ol").and(fs::write(&file, "new")).unwrap();
        let change = FileChange { path: "a".into(), before: Some(before), after: version(&file).unwrap() };
        assert!(revert(root.path(), &[change], &store).unwrap_err().to_string().contains("damaged"));
        assert_eq!(fs::read(file).unwrap(), b"new");
    }

    /// A project, a store, and the change that makes the file at this path.
    fn making(path: &str) -> (tempfile::TempDir, Store, [FileChange; 1]) {
        let root = tempfile::tempdir().unwrap();
        let store = Store::new(root.path().join("store"));
        let after = Some(Version::new(store.put(b"new").unwrap(), FileKind::File));
        (root, store, [FileChange { path: path.into(), before: None, after }])
    }

    #[test]
    fn only_a_third_content_is_a_conflict() {
        let (root, _, changes) = making("a");
        assert_eq!(conflicts(root.path(), &changes).unwrap(), [""; 0]);
        for (content, count) in [("new", 0), ("the user's", 1)] {
            fs::write(root.path().join("a"), content).unwrap();
            assert_eq!(conflicts(root.path(), &changes).unwrap().len(), count);
        }
    }

    #[test]
    fn empty_folders_give_way_to_a_file() {
        let (root, store, changes) = making("a");
        fs::create_dir_all(root.path().join("a/b")).unwrap();
        assert_eq!(apply(root.path(), &changes, &store).unwrap(), [""; 0]);
        assert_eq!(fs::read(root.path().join("a")).unwrap(), b"new");
    }

    #[test]
    #[cfg(unix)]
    fn nothing_is_written_through_a_folder_that_has_become_a_link() {
        let ((root, store, changes), outside) = (making("a/b"), tempfile::tempdir().unwrap());
        platform::symlink(outside.path(), &root.path().join("a")).unwrap();
        assert_eq!(apply(root.path(), &changes, &store).unwrap(), ["a/b"]);
        assert!(!outside.path().join("b").exists());
    }

    #[test]
    fn only_our_own_half_written_files_are_removed() {
        let (root, _, changes) = making("a");
        let files = [".divvy-1.part", ".divvy-notes", "film.part"].map(|name| root.path().join(name));
        files.iter().for_each(|file| fs::write(file, "").unwrap());
        remove_leftovers(root.path(), &changes);
        assert_eq!(files.map(|file| file.exists()), [false, true, true]);
    }
}
