//! The mounts that make up a command's view of the files on Linux.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use rustix::io::Errno;
use rustix::mount::{MountFlags, mount, mount_bind_recursive};

use super::Bounds;
use super::namespaces::{c_path, checked};

const TMP: &str = "/tmp";

/// Prepared beforehand, since the child that makes it may not allocate.
pub(super) struct Mount {
    at: CString,
    what: What,
}

enum What {
    Writable(CString),
    ReadOnly(CString),
    /// With its options. Where the kernel refuses it, the lower folder is shown to be read.
    Overlay(CString, CString),
    Emptiness,
}

impl Mount {
    fn new(at: &Path, what: What) -> io::Result<Self> {
        Ok(Self { at: c_path(at)?, what })
    }

    fn writable(from: &Path, at: &Path) -> io::Result<Self> {
        Self::new(at, What::Writable(c_path(from)?))
    }

    fn read_only(from: &Path, at: &Path) -> io::Result<Self> {
        Self::new(at, What::ReadOnly(c_path(from)?))
    }

    /// What is written goes to `upper` in the `layer`, which is made here.
    pub(super) fn overlay(lower: &Path, at: &Path, layer: &Path) -> io::Result<Self> {
        let [upper, work] = ["upper", "work"].map(|name| layer.join(name));
        [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
        // Without `volatile`, each unmount would wait for the whole disk.
        let mut options = b"userxattr,volatile".to_vec();
        for (name, path) in [(",lowerdir=", lower), (",upperdir=", &upper), (",workdir=", &work)] {
            let escaped = path
                .as_os_str()
                .as_encoded_bytes()
                .replace("\\", "\\\\")
                .replace(",", "\\,")
                .replace(":", "\\:");
            options.extend(name.bytes().chain(escaped));
        }
        Self::new(at, What::Overlay(CString::new(options)?, c_path(lower)?))
    }

    pub(super) fn make(&self) -> io::Result<()> {
        let at = &*self.at;
        match &self.what {
            What::Writable(from) => bind(from, at, false),
            What::ReadOnly(from) => bind(from, at, true),
            What::Overlay(options, lower) => {
                mount(c"overlay", at, c"overlay", MountFlags::empty(), &**options)
                    .or_else(|_| bind(lower, at, true))
            }
            What::Emptiness => match mount(c"none", at, c"tmpfs", MountFlags::RDONLY, None) {
                Err(Errno::NOTDIR) => Ok(mount_bind_recursive(c"/dev/null", at)?),
                // It lies under one that is covered already.
                Err(Errno::NOENT) => Ok(()),
                made => Ok(made?),
            },
        }
    }
}

/// The mounts below it stay as they are.
fn bind(from: &CStr, at: &CStr, is_read_only: bool) -> io::Result<()> {
    mount_bind_recursive(from, at)?;
    let (attr_set, attr_clr) =
        if is_read_only { (libc::MOUNT_ATTR_RDONLY, 0) } else { (0, libc::MOUNT_ATTR_RDONLY) };
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    // SAFETY: the path and `change` outlive the call, and the size is that of `change`.
    let changed = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            at.as_ptr(),
            0,
            &raw const change,
            size_of_val(&change),
        )
    };
    // What the system itself keeps from being written stays so.
    checked(changed >= 0 || !is_read_only)
}

/// In the order of their making. `layers` is an empty folder, and `tmp` the one that stands for `/tmp`.
pub(super) fn view(bounds: &Bounds, layers: &Path, tmp: &Path) -> io::Result<Vec<Mount>> {
    let mut all = Vec::new();
    let has_own_tmp = !bounds.writable.iter().any(|folder| Path::new(TMP).starts_with(folder));
    // As mounts of their own, they stay writable when what holds them is shown read-only.
    let is_held = |folder: &&PathBuf| {
        folder.starts_with(TMP) || bounds.closed.iter().any(|home| folder.starts_with(home))
    };
    all.extend(bounds.writable.iter().filter(is_held).map(|folder| Mount::writable(folder, folder)));
    all.extend(bounds.shown.iter().map(|(from, at)| Mount::read_only(from, at)));
    for (number, (lower, at)) in bounds.throwaway.iter().enumerate() {
        all.push(Mount::overlay(lower, at, &layers.join(number.to_string())));
    }
    all.extend(bounds.read_only.iter().map(|path| Mount::read_only(path, path)));
    all.extend(bounds.reopened.iter().map(|path| Mount::writable(path, path)));
    all.extend(bounds.seen_at.iter().map(|workspace| Mount::writable(&bounds.root, workspace)));
    let is_apart =
        |secret: &&PathBuf| !bounds.writable.iter().chain(&bounds.seen_at).any(|own| own.starts_with(secret));
    let mut covered: Vec<PathBuf> = bounds.secret.iter().filter(is_apart).cloned().collect();
    if has_own_tmp {
        all.extend(own_tmp(bounds, layers, tmp));
        // The rule that opens `/tmp` also holds for all that is shown in it.
        covered.extend(
            bounds.closed.iter().filter(|own| own.starts_with(TMP)).flat_map(|own| unneeded(own, bounds)),
        );
    }
    // Landlock has no rule for a file's mode.
    let sealed = bounds
        .closed
        .iter()
        .filter(|home| !bounds.writable.iter().chain(&bounds.seen_at).any(|own| home.starts_with(own)));
    all.extend(
        sealed.filter(|home| !has_own_tmp || !home.starts_with(TMP)).map(|home| Mount::read_only(home, home)),
    );
    all.extend(covered.iter().map(|path| Mount::new(path, What::Emptiness)));
    all.into_iter().collect()
}

/// Of the real `/tmp`, it shows what commands need, and has a copy of what they have named.
fn own_tmp(bounds: &Bounds, layers: &Path, tmp: &Path) -> Vec<io::Result<Mount>> {
    let Bounds { writable, readable, sockets, named, seen_at, mentioned, secret, closed, throwaway, .. } =
        bounds;
    let needed = entries_of_tmp([writable, readable, sockets, named].into_iter().flatten().chain(seen_at));
    let mut all = Vec::new();
    for (number, entry) in needed.union(&entries_of_tmp(mentioned.iter())).enumerate() {
        let (from, at) = (Path::new(TMP).join(entry), tmp.join(entry));
        let (is_needed, is_new) = (needed.contains(entry), at.symlink_metadata().is_err());
        if at.is_symlink() || (!is_needed && secret.iter().chain(closed).any(|own| own.starts_with(&from))) {
            continue;
        }
        _ = match from.is_dir() {
            true => fs::create_dir(&at),
            false if is_needed => fs::File::create_new(&at).map(drop),
            false if is_new && from.is_file() => fs::copy(&from, &at).map(drop),
            false => continue,
        };
        let mut open = writable.iter().chain(seen_at).chain(throwaway.iter().map(|(_, at)| at));
        all.extend(match is_needed {
            true if open.any(|own| *own == from) => Some(Mount::writable(&from, &at)),
            true => Some(Mount::read_only(&from, &at)),
            // Commands may have made a folder of that name before.
            false => at
                .read_dir()
                .is_ok_and(|mut own| own.next().is_none() && from.read_dir().is_ok())
                .then(|| Mount::overlay(&from, &at, &layers.join(format!("tmp-{number}")))),
        });
    }
    all.push(Mount::writable(tmp, Path::new(TMP)));
    all
}

/// What lies under a closed folder, and neither is nor holds something that commands may use.
fn unneeded(path: &Path, bounds: &Bounds) -> Vec<PathBuf> {
    let open = || {
        bounds
            .readable
            .iter()
            .chain(&bounds.writable)
            .chain(&bounds.seen_at)
            .chain(bounds.shown.iter().map(|(_, at)| at))
    };
    match () {
        () if path.is_symlink() || open().any(|own| own == path) => Vec::new(),
        () if !open().any(|own| own.starts_with(path)) => vec![path.to_owned()],
        () => path
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| unneeded(&entry.path(), bounds))
            .collect(),
    }
}

/// The entries of the real `/tmp` that hold one of these.
fn entries_of_tmp<'a>(all: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
    let entries = all.filter_map(|path| Some(PathBuf::from(path.strip_prefix(TMP).ok()?.iter().next()?)));
    entries
        .filter(|entry| {
            entry.file_name().is_some()
                && Path::new(TMP).join(entry).exists()
                && !Path::new(TMP).join(entry).is_symlink()
        })
        .collect()
}
