//! Listing a tree with a stamp for each entry, and telling source from what tools leave behind.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use ignore::Match;
use ignore::gitignore::Gitignore;

use crate::{at, platform};

/// Never mirrored and never merged.
pub(crate) const PRIVATE: &[&str] = &[".git", ".divvy", ".hg", ".jj", ".svn"];
/// Each tree keeps its own.
const CACHES: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".next",
    ".gradle",
];
const BUILT_ENDINGS: &[&str] = &[
    ".pyc",
    ".o",
    ".class",
    ".tsbuildinfo",
    "nohup.out",
    ".coverage",
    ".db-wal",
    ".db-shm",
    ".db-journal",
    ".sqlite-wal",
    ".sqlite-shm",
    ".sqlite-journal",
    ".sqlite3-wal",
    ".sqlite3-shm",
    ".sqlite3-journal",
];
const BUILT_MAGIC: &[&[u8]] = &[b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\0"];
/// An ignored folder over either size is shared and not copied.
const COPIED_FILES: usize = 5_000;
const COPIED_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Source,
    /// Installed packages, which the trees share.
    Dependencies,
    Skipped,
}

pub(crate) fn is_private(name: &str) -> bool {
    PRIVATE.iter().any(|private| name.eq_ignore_ascii_case(private))
}

/// A file in a mirror's folder that is empty, and over which commands are shown the workspace's.
pub(crate) const BORROWED: &str = ".divvy";

/// Whether a mirror's folder only stands for the workspace's.
pub(crate) fn is_borrowed(folder: &Path) -> bool {
    folder.join(BORROWED).is_file()
}

pub(crate) fn role_of_folder(folder: &Path) -> Role {
    let name = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let is_cargos = || folder.with_file_name("Cargo.toml").exists() || folder.join("CACHEDIR.TAG").exists();
    let is_beside = |names: &[&str]| names.iter().any(|name| folder.with_file_name(name).exists());
    // CMake's cache holds the paths of the tree that it was made for.
    let is_cmakes = || folder.join("CMakeCache.txt").exists() && !folder.join("CMakeLists.txt").exists();
    if is_private(name)
        || CACHES.contains(&name)
        || name.ends_with(".egg-info")
        || (name == "target" && (is_cargos() || is_beside(&["pom.xml"])))
        || (name == "build" && is_beside(&["build.gradle", "build.gradle.kts"]))
        || (name.contains("build") && is_cmakes())
    {
        Role::Skipped
    } else if name == "node_modules" || (name.contains("env") && folder.join("pyvenv.cfg").exists()) {
        Role::Dependencies
    } else {
        Role::Source
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stamp {
    /// With its mode.
    Folder(Option<u32>),
    /// A folder that mirrors do not copy.
    Shared,
    File {
        len: u64,
        changed: i128,
    },
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self::File { len: metadata.len(), changed: platform::change_time(metadata) }
    }

    /// `None` while the file could still change within the same tick of the file system's clock.
    pub(crate) fn settled(self) -> Option<Self> {
        const SECOND: i128 = 1_000_000_000;
        let Self::File { changed, .. } = self else { return Some(self) };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i128;
        let tick = if changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        (now - changed > tick).then_some(self)
    }
}

/// By path relative to the root.
pub(crate) type Listing = HashMap<OsString, Stamp>;

pub(crate) struct Scanner<'a> {
    pub(crate) root: &'a Path,
    /// Whole paths that are left out.
    pub(crate) hidden: &'a [PathBuf],
    /// Whether large ignored folders are shared.
    pub(crate) shares: bool,
    /// These are, whatever they hold.
    pub(crate) shared: &'a BTreeSet<OsString>,
}

impl Scanner<'_> {
    pub(crate) fn list(&self) -> io::Result<Listing> {
        let mut listing = Listing::new();
        self.descend(Path::new(""), &mut Vec::new(), &mut listing).map_err(at(self.root))?;
        Ok(listing)
    }

    fn descend(&self, folder: &Path, rules: &mut Vec<Gitignore>, listing: &mut Listing) -> io::Result<()> {
        let whole = self.root.join(folder);
        let hidden: Vec<_> = self.hidden.iter().filter(|path| path.parent() == Some(&whole)).collect();
        let (mut folders, known_rules) = (Vec::new(), rules.len());
        for entry in fs::read_dir(&whole)?.flatten() {
            let (name, Ok(metadata)) = (entry.file_name(), entry.metadata()) else { continue };
            if name.to_str().is_some_and(is_private)
                || hidden.iter().any(|path| path.file_name() == Some(&name))
            {
                continue;
            }
            if self.shares && name == ".gitignore" {
                rules.push(Gitignore::new(entry.path()).0);
            }
            if metadata.is_dir() {
                folders.push((folder.join(name), platform::mode(&metadata)));
            } else if metadata.is_file() || metadata.is_symlink() {
                listing.insert(folder.join(name).into(), Stamp::of(&metadata));
            }
        }
        for (folder, mode) in folders {
            let whole = self.root.join(&folder);
            match role_of_folder(&whole) {
                Role::Skipped => {}
                Role::Source
                    if !(self.shared.contains(folder.as_os_str())
                        || (is_matched(rules, &whole, true) && is_large(&whole))) =>
                {
                    // A folder that may not be read counts as empty.
                    _ = self.descend(&folder, rules, listing);
                    listing.insert(folder.into(), Stamp::Folder(mode));
                }
                _ => _ = listing.insert(folder.into(), Stamp::Shared),
            }
        }
        rules.truncate(known_rules);
        Ok(())
    }
}

fn is_matched(rules: &[Gitignore], path: &Path, is_folder: bool) -> bool {
    let mut matches = rules.iter().rev().map(|rules| rules.matched_path_or_any_parents(path, is_folder));
    matches!(matches.find(|found| !found.is_none()), Some(Match::Ignore(_)))
}

fn is_large(folder: &Path) -> bool {
    let mut bytes = 0;
    ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten().enumerate().any(
        |(count, entry)| {
            bytes += entry.metadata().map_or(0, |metadata| metadata.len());
            count > COPIED_FILES || bytes > COPIED_BYTES
        },
    )
}

/// Whether a `.gitignore` under `root` covers the file.
pub fn is_ignored(root: &Path, path: &Path) -> bool {
    let files = path.ancestors().skip(1).map(|folder| root.join(folder).join(".gitignore"));
    let mut rules: Vec<_> = files.filter(|file| file.is_file()).map(|file| Gitignore::new(file).0).collect();
    rules.reverse();
    is_matched(&rules, &root.join(path), false)
}

pub(crate) fn is_built(file: &Path) -> bool {
    let mut start = [0; 4];
    BUILT_ENDINGS.iter().any(|ending| file.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
        || (fs::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && BUILT_MAGIC.contains(&&start[..]))
}

/// Python trusts its cache of a file whose size, and time to the second, are unchanged.
pub(crate) fn forget_bytecode(file: &Path) {
    let Some(stem) = file.file_name().and_then(OsStr::to_str).and_then(|name| name.strip_suffix(".py"))
    else {
        return;
    };
    let cache = file.with_file_name("__pycache__");
    for entry in fs::read_dir(&cache).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().split('.').next() == Some(stem) {
            _ = fs::remove_file(entry.path());
        }
    }
    _ = fs::remove_dir(cache);
}
