//! A copy of the workspace that is brought up to date at the cost of what differs.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use divvy_task_model::Version;

use crate::scan::{BORROWED, Listing, Scanner, Stamp, forget_bytecode, is_borrowed, is_ignored};
use crate::store::version;
use crate::{at, platform, unless_missing};

/// Where commands work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Workplace {
    InPlace,
    /// In a mirror at a path of its own, which links to the folders that it does not copy.
    Linked,
    /// In a mirror that they see at the workspace's path, with those folders mounted in it.
    Mounted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Source,
    Copy,
}

/// A file as of the last sync. Each pair is by [`Side`].
struct Entry {
    /// `None` where the stamp is too fresh to prove anything.
    stamps: [Option<Stamp>; 2],
    /// They differ only for a link that had to be pointed into the copy.
    versions: [Version; 2],
}

pub(crate) struct Mirror {
    roots: [PathBuf; 2],
    hidden: Vec<PathBuf>,
    files: HashMap<OsString, Entry>,
    /// With their modes.
    pub(crate) folders: HashMap<OsString, Option<u32>>,
    shared: BTreeSet<OsString>,
    /// Of the shared folders, those of which the copy has its own. A sync leaves them alone.
    pub(crate) owned: BTreeSet<PathBuf>,
    /// Of the latest suspects, the folders that are new and empty, gone, or have another mode. Each ends in `/`.
    pub(crate) odd_folders: BTreeSet<String>,
    /// Of the latest suspects, those whose names are not UTF-8.
    pub(crate) unnamed: Vec<PathBuf>,
}

impl Mirror {
    pub(crate) fn new(source: PathBuf, copy: PathBuf, hidden: Vec<PathBuf>) -> Self {
        Self {
            roots: [source, copy],
            hidden,
            files: HashMap::new(),
            folders: HashMap::new(),
            shared: BTreeSet::new(),
            owned: BTreeSet::new(),
            odd_folders: BTreeSet::new(),
            unnamed: Vec::new(),
        }
    }

    pub(crate) fn root(&self, side: Side) -> &Path {
        &self.roots[side as usize]
    }

    pub(crate) fn list(&self, side: Side) -> io::Result<Listing> {
        let (shares, none) = (side == Side::Source, BTreeSet::new());
        Scanner {
            root: self.root(side),
            hidden: &self.hidden,
            shares,
            shared: if shares { &none } else { &self.shared },
        }
        .list()
    }

    /// Makes the copy equal to the source.
    pub(crate) fn sync(&mut self, place: Workplace) -> io::Result<()> {
        let (source, copy) = std::thread::scope(|scope| {
            let copy = scope.spawn(|| self.list(Side::Copy));
            (self.list(Side::Source), copy.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (source, mut copy) = (source?, copy?);
        self.unnamed.clear();
        self.shared = source
            .iter()
            .filter(|(_, stamp)| **stamp == Stamp::Shared)
            .map(|(path, _)| path.clone())
            .collect();
        self.files.retain(|path, _| matches!(source.get(path), Some(Stamp::File { .. })));
        let folder = |(path, stamp): (&OsString, &Stamp)| {
            if let Stamp::Folder(mode) = stamp { Some((path.clone(), *mode)) } else { None }
        };
        self.folders = source.iter().filter_map(folder).collect();
        self.remove_strays(&source, &mut copy, place)?;
        let mut due: Vec<_> =
            source.iter().filter(|(path, stamp)| !self.is_current(path, **stamp, &copy)).collect();
        due.sort_by_key(|(path, _)| *path);
        let (files, folders): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|(_, stamp)| matches!(stamp, Stamp::File { .. }));
        for (path, stamp) in folders {
            let [from, to] = self.roots.each_ref().map(|root| root.join(path));
            match stamp {
                Stamp::Folder(mode) => fs::create_dir_all(&to).and_then(|()| {
                    fs::set_permissions(&to, platform::with_mode(to.metadata()?.permissions(), usable(*mode)))
                }),
                _ => borrow(&from, &to, place),
            }
            .map_err(at(&to))?;
        }
        let synced = in_parallel(&files, |(path, stamp)| {
            let entry = self.sync_file(Path::new(path), **stamp, copy.get(*path).copied());
            entry.map_err(at(&self.root(Side::Copy).join(path)))
        });
        for ((path, _), entry) in files.into_iter().zip(synced) {
            match entry? {
                // Nothing else has written to the copy since, so by now most of its stamps prove something.
                Some(Entry { stamps: [source, copy], versions }) => self.files.insert(
                    path.clone(),
                    Entry { stamps: [source, copy.and_then(Stamp::settled)], versions },
                ),
                None => self.files.remove(path),
            };
        }
        Ok(())
    }

    fn is_current(&self, path: &OsStr, stamp: Stamp, copy: &Listing) -> bool {
        let Some(&copied) = copy.get(path) else { return false };
        match stamp {
            Stamp::Folder(mode) => copied == Stamp::Folder(usable(mode)),
            Stamp::Shared => true,
            Stamp::File { .. } => {
                self.files.get(path).is_some_and(|entry| entry.stamps == [Some(stamp), Some(copied)])
            }
        }
    }

    fn remove_strays(&self, source: &Listing, copy: &mut Listing, place: Workplace) -> io::Result<()> {
        let [from, to] = &self.roots;
        let strays = copy.extract_if(|path, stamp| match (source.get(path), stamp) {
            (Some(Stamp::Folder(_)), Stamp::Folder(_)) | (Some(Stamp::File { .. }), Stamp::File { .. }) => {
                false
            }
            (Some(Stamp::Shared), Stamp::Shared) if self.owned.contains(Path::new(path)) => false,
            (Some(Stamp::Shared), stamp) if place == Workplace::Mounted => {
                *stamp != Stamp::Shared || !is_borrowed(&to.join(path))
            }
            (Some(Stamp::Shared), _) => fs::read_link(to.join(path)).ok() != Some(from.join(path)),
            _ => true,
        });
        for (path, _) in strays {
            remove(&to.join(path))?;
        }
        Ok(())
    }

    /// `copied` is the stamp of what the copy has there. A file that vanished, or may not be read, is left out.
    fn sync_file(&self, path: &Path, stamp: Stamp, copied: Option<Stamp>) -> io::Result<Option<Entry>> {
        let ([from, to], source) = (self.roots.each_ref().map(|root| root.join(path)), stamp.settled());
        if copied.is_some() {
            if let Some(same) =
                version(&to)?.filter(|own| version(&from).ok().flatten().as_ref() == Some(own))
            {
                return Ok(Some(Entry { stamps: [source, copied], versions: [same.clone(), same] }));
            }
            remove(&to)?;
        }
        let is_link = match self.copy_file(path, &from, &to) {
            Err(_) if !matches!(version(&from), Ok(Some(_))) => return remove(&to).map(|()| None),
            is_link => is_link?,
        };
        let (copied, stamp) = (version(&to)?, Stamp::of(&to.symlink_metadata()?));
        let original = if is_link { version(&from)? } else { copied.clone() };
        Ok(original
            .zip(copied)
            .map(|versions| Entry { stamps: [source, Some(stamp)], versions: versions.into() }))
    }

    /// Makes one file of the copy as the source has it.
    pub(crate) fn restore(&self, path: &Path) -> io::Result<()> {
        let [from, to] = self.roots.each_ref().map(|root| root.join(path));
        remove(&to)?;
        to.parent().map(fs::create_dir_all).transpose()?;
        self.copy_file(path, &from, &to).map(drop)
    }

    /// Says whether the file is a link.
    fn copy_file(&self, path: &Path, from: &Path, to: &Path) -> io::Result<bool> {
        if let Ok(target) = fs::read_link(from) {
            return platform::symlink(&self.retarget(path, target), to).map(|()| true);
        }
        // That makes a clone where the file system can.
        fs::copy(from, to)?;
        forget_bytecode(to);
        // Build tools go by time: a source must look new, and what was built from an older one must not.
        let is_product =
            from.extension().is_none_or(|ending| ending == "o") && is_ignored(self.root(Side::Source), path);
        let time = if is_product { fs::metadata(from)?.modified()? } else { SystemTime::now() };
        _ = File::options().write(true).open(to).and_then(|file| file.set_modified(time));
        Ok(false)
    }

    /// A link must reach the copy's file if it pointed into the source, and the same file if it pointed out.
    fn retarget(&self, link: &Path, target: PathBuf) -> PathBuf {
        let [source, copy] = &self.roots;
        let from_root = link.parent().unwrap_or(link).join(&target);
        match target.strip_prefix(source) {
            Ok(inside) => copy.join(inside),
            Err(_) if divvy_task_model::normalise_path(&from_root.to_string_lossy()).is_err() => {
                source.join(from_root)
            }
            Err(_) => target,
        }
    }

    /// The folders that are not copied, from the root.
    pub(crate) fn shared(&self) -> impl Iterator<Item = &Path> {
        self.shared.iter().map(Path::new)
    }

    pub(crate) fn synced_version(&self, path: &str, side: Side) -> Option<&Version> {
        Some(
            &self.files.get(Path::new(path).components().collect::<PathBuf>().as_os_str())?.versions
                [side as usize],
        )
    }

    /// Of all that the copy holds now, but for caches and shared folders. `None` if that has more than plain files to it.
    pub(crate) fn fingerprint(&mut self) -> io::Result<Option<String>> {
        let mut changed = HashMap::new();
        for path in self.suspects(Side::Copy)? {
            let version = version(&self.root(Side::Copy).join(&path))?;
            changed.insert(Path::new(&path).components().collect::<PathBuf>().into_os_string(), version);
        }
        let kept = self.files.iter().filter(|(path, _)| !changed.contains_key(*path));
        let kept = kept.map(|(path, entry)| (path, &entry.versions[Side::Copy as usize]));
        let mut all: Vec<_> = kept
            .chain(changed.iter().filter_map(|(path, version)| Some((path, version.as_ref()?))))
            .collect();
        all.sort_unstable_by_key(|(path, _)| *path);
        let mut hasher = blake3::Hasher::new();
        for (path, Version { hash, kind, .. }) in all {
            hasher.update(path.as_encoded_bytes()).update(&[0, *kind as u8]).update(hash.as_bytes());
        }
        let is_plain = self.owned.is_empty() && self.odd_folders.is_empty() && self.unnamed.is_empty();
        Ok(is_plain.then(|| hasher.finalize().to_hex().to_string()))
    }

    /// The synced files that have the same name and content as this one of the copy or the source.
    pub(crate) fn twins(&self, path: &str, side: Side) -> io::Result<Vec<String>> {
        let name = Path::new(path).file_name();
        let mut namesakes =
            self.files.iter().filter(|(other, _)| Path::new(other).file_name() == name).peekable();
        let content = namesakes.peek().map(|_| version(&self.root(side).join(path))).transpose()?.flatten();
        let twins = namesakes.filter(|(_, entry)| content.as_ref() == Some(&entry.versions[side as usize]));
        Ok(twins
            .filter_map(|(other, _)| Some(other.to_str()?.replace(std::path::MAIN_SEPARATOR, "/")))
            .collect())
    }

    fn odd_folders(&self, now: &Listing, side: Side) -> BTreeSet<String> {
        let usual = self.root(Side::Copy).metadata().ok().and_then(|found| platform::mode(&found));
        let has_entries = |path: &OsString, side| {
            self.root(side).join(path).read_dir().is_ok_and(|mut own| own.next().is_some())
        };
        let present = now.iter().filter(|(path, stamp)| match (stamp, self.folders.get(*path)) {
            (Stamp::Folder(mode), Some(old)) => usable(*mode) != usable(*old),
            (Stamp::Folder(mode), None) => *mode != usual || !has_entries(path, side),
            _ => false,
        });
        let other = if side == Side::Copy { Side::Source } else { Side::Copy };
        let gone = self.folders.iter().filter(|(path, mode)| {
            !matches!(now.get(*path), Some(Stamp::Folder(_) | Stamp::Shared))
                && (**mode != usual || !has_entries(path, other))
        });
        let all = present.map(|(path, _)| path).chain(gone.map(|(path, _)| path));
        all.filter_map(|path| Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/") + "/")).collect()
    }

    /// The files on one side that may differ from the last sync.
    pub(crate) fn suspects(&mut self, side: Side) -> io::Result<BTreeSet<String>> {
        let listing = self.list(side)?;
        self.odd_folders = self.odd_folders(&listing, side);
        let gone = self.files.keys().filter(|path| !matches!(listing.get(*path), Some(Stamp::File { .. })));
        let mut suspects: Vec<OsString> = gone.cloned().collect();
        for (path, stamp) in listing.into_iter().filter(|(_, stamp)| matches!(stamp, Stamp::File { .. })) {
            match self.files.get_mut(&path) {
                Some(entry) if entry.stamps[side as usize] == Some(stamp) => {}
                Some(entry) => {
                    let settled = stamp.settled();
                    if version(&self.roots[side as usize].join(&path))?.as_ref()
                        == Some(&entry.versions[side as usize])
                    {
                        entry.stamps[side as usize] = settled;
                    } else {
                        suspects.push(path);
                    }
                }
                None => suspects.push(path),
            }
        }
        let own = suspects
            .iter()
            .filter(|path| !self.shared.iter().any(|shared| Path::new(path).starts_with(shared)));
        self.unnamed = own.clone().filter(|path| path.to_str().is_none()).map(PathBuf::from).collect();
        Ok(own.filter_map(|path| Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))).collect())
    }
}

/// The results in order. Each thread takes neighbours, since a folder takes one new file at a time.
fn in_parallel<T: Sync, R: Send>(all: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const SMALLEST_SHARE: usize = 256;
    let share =
        all.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(SMALLEST_SHARE);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            all.chunks(share).map(|own| scope.spawn(|| Vec::from_iter(own.iter().map(&work)))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// The copy of a folder must let a sync write to it.
fn usable(mode: Option<u32>) -> Option<u32> {
    mode.map(|mode| mode | 0o700)
}

/// Makes `to` stand for the workspace's folder `from`.
pub(crate) fn borrow(from: &Path, to: &Path, place: Workplace) -> io::Result<()> {
    match place {
        Workplace::InPlace => Ok(()),
        Workplace::Linked => platform::symlink(from, to),
        Workplace::Mounted => {
            fs::create_dir_all(to)?;
            fs::write(to.join(BORROWED), "")?;
            // divvy itself does not see the mount, and looks there for a project's programs.
            platform::symlink(&from.join(".bin"), &to.join(".bin"))
        }
    }
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    forget_bytecode(path);
    let Some(found) = unless_missing(fs::symlink_metadata(path))? else { return Ok(()) };
    let removed = match found.is_file() {
        true => fs::remove_file(path),
        false => fs::remove_dir_all(path).or_else(|_| {
            open_up(path);
            fs::remove_dir_all(path)
        }),
    };
    unless_missing(removed).map(drop).map_err(at(path))
}

/// Go's modules and an overlay's own folder are closed even to their owner.
fn open_up(folder: &Path) {
    if let Some(found) = folder.symlink_metadata().ok().filter(fs::Metadata::is_dir) {
        _ = fs::set_permissions(folder, platform::with_mode(found.permissions(), Some(0o700)));
        folder.read_dir().into_iter().flatten().flatten().for_each(|entry| open_up(&entry.path()));
    }
}
