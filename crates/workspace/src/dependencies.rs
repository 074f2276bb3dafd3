//! Folders of installed packages: their caches, changes to them, and moving them between a mirror and the workspace.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use bstr::ByteSlice;

use crate::mirror::remove;
use crate::{at, platform};

/// In the folder where an install keeps what it has replaced: the old packages, and a file from the time of the install.
const OLD: &str = "old";
const STAMP: &str = "delivered";

/// The installers that keep their packages in one kind of folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Node,
    Python,
}

impl Family {
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        match folder.ends_with("node_modules") {
            true => Some(Self::Node),
            false => folder.join("pyvenv.cfg").exists().then_some(Self::Python),
        }
    }
}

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
    first_newer(folder, |found| platform::change_time(found) >= time)
}

/// Unlike [`changed_since`], this is blind to the further links that an installer makes to a file.
pub(crate) fn is_modified(folder: &Path, since: SystemTime) -> bool {
    first_newer(folder, |found| found.modified().is_ok_and(|time| since <= time && time <= SystemTime::now()))
        .is_some()
}

fn first_newer(folder: &Path, is_new: impl Fn(&fs::Metadata) -> bool) -> Option<PathBuf> {
    let mut walker = ignore::WalkBuilder::new(folder);
    walker.standard_filters(false).filter_entry(|entry| {
        !CACHES.iter().map(|(name, _)| name).chain(TRACES).any(|name| entry.file_name() == *name)
    });
    // A folder's time also moves when a cache is made in it.
    let is_newer = |entry: &ignore::DirEntry| {
        let is_cached = || TRACES.iter().any(|name| entry.path().join(name).exists());
        entry.metadata().is_ok_and(|found| is_new(&found) && !(found.is_dir() && is_cached()))
    };
    walker.build().flatten().find(is_newer).map(ignore::DirEntry::into_path)
}

/// Copies a folder. Paths that start with the first of the `roots` then start with the second.
pub(crate) fn copy(from: &Path, to: &Path, [old, new]: [&Path; 2]) -> io::Result<()> {
    for entry in ignore::WalkBuilder::new(from).standard_filters(false).build() {
        let entry = entry.map_err(io::Error::other)?;
        let to = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        copy_one(entry.path(), &to, old, new).map_err(at(&to))?;
    }
    Ok(())
}

fn shift(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).or_else(|_| copy(from, to, [from, from]).and_then(|()| remove(from)))
}

/// Puts a mirror's packages at `folder` in the workspace, and what was there into `kept`.
pub(crate) fn deliver(own: &Path, folder: &Path, roots: [&Path; 2], kept: &Path) -> io::Result<()> {
    let staged = folder.with_file_name(".divvy-packages.part");
    remove(&staged)?;
    [kept, folder.parent().unwrap_or(folder)].into_iter().try_for_each(fs::create_dir_all)?;
    if roots[0] == roots[1] { shift(own, &staged) } else { copy(own, &staged, roots) }?;
    if folder.exists() {
        shift(folder, &kept.join(OLD))?;
    }
    fs::rename(&staged, folder)?;
    fs::write(kept.join(STAMP), "")
}

/// Undoes a delivery to `folder` that has left the old packages in `kept`. Says whether it has: what was installed since stays.
pub fn take_packages_back(folder: &Path, kept: &Path) -> io::Result<bool> {
    const TICK: std::time::Duration = std::time::Duration::from_nanos(1);
    let (old, delivered) = (kept.join(OLD), kept.join(STAMP).metadata().and_then(|stamp| stamp.modified()));
    match delivered {
        // Putting a later delivery back has changed the folder's own time.
        Ok(time)
            if folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .any(|entry| is_changed(&entry.path(), time + TICK)) =>
        {
            return Ok(false);
        }
        Err(_) if !old.exists() => return Ok(false),
        _ => remove(folder)?,
    }
    if old.exists() {
        shift(&old, folder)?;
    }
    remove(kept).map(|()| true)
}

/// A link may lead into another folder of packages, which is taken back by itself.
fn is_changed(entry: &Path, time: SystemTime) -> bool {
    let is_cache = CACHES.iter().map(|(name, _)| name).chain(TRACES).any(|name| entry.ends_with(name));
    match entry.is_symlink() {
        true => entry.symlink_metadata().and_then(|link| link.modified()).is_ok_and(|made| made >= time),
        false => !is_cache && changed_since(entry, time).is_some(),
    }
}

fn copy_one(from: &Path, to: &Path, old: &Path, new: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_dir() {
        fs::create_dir_all(to)?;
        return fs::set_permissions(
            to,
            platform::with_mode(metadata.permissions(), platform::mode(&metadata).map(|mode| mode | 0o700)),
        );
    }
    if metadata.is_symlink() {
        let target = fs::read_link(from)?;
        return platform::symlink(
            &target.strip_prefix(old).map_or(target.clone(), |rest| new.join(rest)),
            to,
        );
    }
    let holds_paths =
        SCRIPT_FOLDERS.iter().any(|name| from.parent().is_some_and(|parent| parent.ends_with(name)))
            || PATH_ENDINGS.iter().any(|ending| from.to_string_lossy().ends_with(ending));
    match holds_paths.then(|| fs::read(from)).transpose()?.filter(|content| !content.contains(&0)) {
        Some(text) => {
            let [old, new] = [old, new].map(|root| root.as_os_str().as_encoded_bytes());
            fs::write(to, text.replace(old, new))?;
            fs::set_permissions(to, metadata.permissions())
        }
        None => fs::copy(from, to).map(drop),
    }
}
