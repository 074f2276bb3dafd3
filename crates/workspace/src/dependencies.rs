//! Folders of installed packages: their caches, changes to them, and bringing new ones from a mirror to the workspace.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

use crate::{at, platform};

/// Files in which installers write the folder's own absolute path.
const SCRIPT_FOLDERS: &[&str] = &["bin", "Scripts"];
const PATH_ENDINGS: &[&str] = &[".pth", "_finder.py", "pyvenv.cfg", ".egg-link"];

/// Folders in `node_modules` to which tools write as they run, each with what shows that it may be needed.
const CACHES: &[(&str, &str)] =
    &[(".cache", ".bin"), (".tmp", "typescript"), (".vite", "vite"), (".vite-temp", "vite")];

/// Tools write these too, and change no package by that.
const TRACES: &[&str] = &["__pycache__", ".lock"];

pub(crate) fn caches(folder: &Path) -> impl Iterator<Item = PathBuf> {
    CACHES.iter().filter(|(_, user)| folder.join(user).exists()).map(|(name, _)| folder.join(name))
}

pub(crate) fn changed_since(folder: &Path, time: SystemTime) -> Option<PathBuf> {
    let time = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as i128;
    let mut walker = ignore::WalkBuilder::new(folder);
    walker.standard_filters(false).filter_entry(|entry| {
        !CACHES.iter().map(|(name, _)| name).chain(TRACES).any(|name| entry.file_name() == *name)
    });
    let is_newer =
        |entry: &ignore::DirEntry| entry.metadata().is_ok_and(|found| platform::change_time(&found) >= time);
    walker.build().flatten().find(is_newer).map(ignore::DirEntry::into_path)
}

/// Adds to and replaces in the workspace's folder, and removes nothing from it.
pub(crate) fn deliver(mirror: &Path, workspace: &Path, folder: &Path) -> io::Result<()> {
    for entry in ignore::WalkBuilder::new(mirror.join(folder)).standard_filters(false).build().flatten() {
        let from = entry.path();
        let to = workspace.join(from.strip_prefix(mirror).unwrap_or(folder));
        deliver_one(from, &to, mirror, workspace).map_err(at(&to))?;
    }
    Ok(())
}

fn deliver_one(from: &Path, to: &Path, mirror: &Path, workspace: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    // pnpm's files are links into a store that all of the user's projects share, so never write through one.
    if to.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        fs::remove_file(to)?;
    }
    if metadata.is_dir() {
        return fs::create_dir_all(to);
    }
    if to.is_dir() {
        return Ok(());
    }
    if metadata.is_symlink() {
        let target = fs::read_link(from)?;
        return platform::symlink(
            &target.strip_prefix(mirror).map_or(target.clone(), |rest| workspace.join(rest)),
            to,
        );
    }
    let holds_paths =
        SCRIPT_FOLDERS.iter().any(|name| from.parent().is_some_and(|parent| parent.ends_with(name)))
            || PATH_ENDINGS.iter().any(|ending| from.to_string_lossy().ends_with(ending));
    match holds_paths.then(|| fs::read(from)).transpose()?.filter(|content| !content.contains(&0)) {
        Some(text) => {
            let [old, new] = [mirror, workspace].map(|root| root.as_os_str().as_encoded_bytes());
            fs::write(to, text.replace(old, new))?;
            fs::set_permissions(to, metadata.permissions())
        }
        None => reflink_copy::reflink_or_copy(from, to).map(drop),
    }
}
