//! Files under one root, which no path or link can leave.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use divvy_task_model::{FileChange, FileKind, PathError, Version, normalise_path};
use globset::GlobSet;
use parking_lot::{Mutex, MutexGuard};

use crate::scan::{Role, forget_bytecode, is_borrowed, is_private, role_of_folder};
use crate::{Store, at};

/// The largest file that is read or written whole.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    #[error(transparent)]
    Outside(#[from] PathError),
    #[error("`{0}` does not exist")]
    Missing(String),
    #[error("`{0}` {1}")]
    Refused(String, &'static str),
    #[error("`{0}`: {1}")]
    Io(String, io::Error),
}

/// What may have been changed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Touched {
    /// Files that were written on purpose.
    pub paths: BTreeSet<String>,
    /// A command ran or a folder moved, so any file may differ.
    pub anything: bool,
    /// The words of the paths of the folders that were moved or deleted.
    pub words: BTreeSet<String>,
}

/// For work in place: is told of each write before it happens, so that it can be taken back after a crash.
pub struct Scribe {
    pub store: Store,
    pub note: Box<dyn Fn(FileChange) -> io::Result<()> + Send + Sync>,
}

pub struct Files {
    root: PathBuf,
    folder: Dir,
    hidden: Vec<PathBuf>,
    unreadable: GlobSet,
    scribe: Option<Scribe>,
    touched: Mutex<Touched>,
}

impl Files {
    /// `hidden` are whole paths that can be neither read nor written.
    pub fn open(root: &Path, hidden: Vec<PathBuf>) -> io::Result<Self> {
        let root = dunce::canonicalize(root).map_err(at(root))?;
        let folder = Dir::open_ambient_dir(&root, cap_std::ambient_authority()).map_err(at(&root))?;
        Ok(Self {
            root,
            folder,
            hidden,
            unreadable: GlobSet::empty(),
            scribe: None,
            touched: Mutex::default(),
        })
    }

    pub fn with_unreadable(self, unreadable: GlobSet) -> Self {
        Self { unreadable, ..self }
    }

    pub fn with_scribe(self, scribe: Scribe) -> Self {
        Self { scribe: Some(scribe), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn touched(&self) -> Touched {
        self.record().clone()
    }

    /// For whoever changes files by other means.
    pub fn touch_anything(&self) {
        self.record().anything = true;
    }

    /// For whoever changes this file by other means.
    pub fn touch(&self, path: &str) {
        self.record().paths.insert(path.to_owned());
    }

    fn record(&self) -> MutexGuard<'_, Touched> {
        self.touched.lock()
    }

    /// The one spelling of a path, with links followed. The root is the empty string.
    pub fn resolve(&self, path: &str) -> Result<String, FileError> {
        let path = self.spelled(path)?;
        let mut existing = Path::new(&path).ancestors().filter(|part| !part.as_os_str().is_empty());
        let Some(known) = existing.find(|part| self.root.join(part).symlink_metadata().is_ok()) else {
            return Ok(path);
        };
        if known != Path::new(&path) && is_borrowed(&self.root.join(known)) {
            return Err(FileError::Refused(path.clone(), "is in a folder that only commands can read"));
        }
        let real = dunce::canonicalize(self.root.join(known))
            .map_err(|_| FileError::Refused(path.clone(), "is a link that leads nowhere"))?;
        let inside = real.strip_prefix(&self.root).map_err(|_| PathError(path.clone()))?;
        let rest = Path::new(&path).strip_prefix(known).unwrap_or(Path::new(""));
        self.spelled(&inside.join(rest).to_string_lossy())
    }

    /// Like [`Self::resolve`], but a link at the end is itself meant.
    fn resolve_entry(&self, path: &str) -> Result<String, FileError> {
        let path = self.spelled(path)?;
        if path.is_empty() {
            return Err(FileError::Refused(
                ".".into(),
                "is the workspace itself, which cannot be deleted or moved",
            ));
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let entry = self.spelled(&format!("./{}/{name}", self.resolve(folder)?))?;
        if self.hidden.iter().any(|hidden| hidden.starts_with(self.root.join(&entry))) {
            return Err(FileError::Refused(entry, "holds divvy's own files"));
        }
        Ok(entry)
    }

    fn spelled(&self, path: &str) -> Result<String, FileError> {
        let inside = Path::new(path.trim()).strip_prefix(&self.root).map(Path::to_string_lossy);
        let path = normalise_path(inside.as_deref().unwrap_or(path))?;
        if path.split('/').any(is_private)
            || self.hidden.iter().any(|hidden| self.root.join(&path).starts_with(hidden))
        {
            return Err(FileError::Refused(path, "is private, and not open to tools"));
        }
        Ok(path)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|path| self.root.join(path).exists())
    }

    pub fn is_dir(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|path| self.root.join(path).is_dir())
    }

    pub fn may_read(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|path| !self.unreadable.is_match(path))
    }

    /// The whole path of a file that may be read, for a library that opens it by itself.
    pub fn locate(&self, path: &str) -> Result<PathBuf, FileError> {
        Ok(self.root.join(self.readable(path)?.0))
    }

    /// Its one spelling, and its size.
    fn readable(&self, path: &str) -> Result<(String, u64), FileError> {
        let path = self.resolve(path)?;
        if self.unreadable.is_match(&path) {
            return Err(FileError::Refused(path, "may not be read, by the user's rules"));
        }
        let metadata = self.folder.metadata(format!("./{path}")).map_err(failed(&path))?;
        if !metadata.is_file() {
            return Err(FileError::Refused(path, "is a folder or a device, not a file"));
        }
        Ok((path, metadata.len()))
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>, FileError> {
        let (path, size) = self.readable(path)?;
        if size > MAX_FILE_BYTES {
            return Err(FileError::Refused(
                path,
                "is over the limit of 8 MiB; look at a part of it with a command",
            ));
        }
        self.folder.read(&path).map_err(failed(&path))
    }

    /// Bytes that are not UTF-8 show as U+FFFD.
    pub fn read_text(&self, path: &str) -> Result<String, FileError> {
        Ok(String::from_utf8_lossy(&crate::as_utf8(self.read(path)?)).into_owned())
    }

    /// Makes missing folders. An existing file keeps its mode, and a link stays a link.
    pub fn write(&self, path: &str, content: &[u8]) -> Result<(), FileError> {
        if content.len() as u64 > MAX_FILE_BYTES {
            return Err(FileError::Refused(path.to_owned(), "would be over the limit of 8 MiB"));
        }
        self.write_any_size(path, content)
    }

    pub fn write_any_size(&self, path: &str, content: &[u8]) -> Result<(), FileError> {
        let path = self.resolve(path)?;
        let whole = self.root.join(&path);
        if whole.exists() && !whole.is_file() {
            return Err(FileError::Refused(path, "is a folder or a device, not a file"));
        }
        let own_folders = whole.ancestors().skip(1).take_while(|folder| !folder.exists()).count();
        self.make_parent(&path)?;
        self.record().paths.insert(path.clone());
        forget_bytecode(&whole);
        match &self.scribe {
            Some(scribe) => self.write_noted(scribe, &path, content, own_folders),
            None => self.folder.write(&path, content),
        }
        .map_err(failed(&path))
    }

    fn write_noted(
        &self,
        Scribe { store, note }: &Scribe,
        path: &str,
        content: &[u8],
        own_folders: usize,
    ) -> io::Result<()> {
        let before = store.keep(&self.root.join(path))?;
        let kind = before.as_ref().map_or(FileKind::File, |before| before.kind);
        let change = FileChange {
            path: path.to_owned(),
            before,
            after: Some(Version {
                own_folders: Some(own_folders),
                ..Version::new(store.put(content)?, kind)
            }),
        };
        note(change.clone())?;
        match crate::apply(&self.root, &[change], store)?.is_empty() {
            true => Ok(()),
            false => Err(io::Error::other("it was changed by someone else meanwhile")),
        }
    }

    pub fn remove(&self, path: &str, recursive: bool) -> Result<(), FileError> {
        let path = self.resolve_entry(path)?;
        let is_folder = self.folder.symlink_metadata(&path).map_err(failed(&path))?.is_dir();
        if is_folder && !recursive {
            return Err(FileError::Refused(
                path,
                "is a folder; set recursive to true to delete it with all in it",
            ));
        }
        self.note(&path, is_folder);
        if is_folder { self.folder.remove_dir_all(&path) } else { self.folder.remove_file(&path) }
            .map_err(failed(&path))
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<(), FileError> {
        let (from, to) = (self.resolve_entry(from)?, self.resolve_entry(to)?);
        let is_folder = self.folder.symlink_metadata(&from).map_err(failed(&from))?.is_dir();
        if Path::new(&to).starts_with(&from) {
            return Err(FileError::Refused(from, "cannot be moved into itself"));
        }
        if self.folder.symlink_metadata(&to).is_ok() {
            return Err(FileError::Refused(
                to,
                "already exists; give the whole new path, or delete it first",
            ));
        }
        self.make_parent(&to)?;
        self.note(&from, is_folder);
        self.note(&to, is_folder);
        self.folder.rename(&from, &self.folder, &to).map_err(failed(&from))
    }

    fn note(&self, path: &str, is_folder: bool) {
        let mut touched = self.record();
        touched.anything |= is_folder;
        touched.words.extend(crate::delivery::words(path).filter(|_| is_folder).map(str::to_owned));
        touched.paths.insert(path.to_owned());
    }

    fn make_parent(&self, path: &str) -> Result<(), FileError> {
        path.rsplit_once('/')
            .map_or(Ok(()), |(folder, _)| self.folder.create_dir_all(folder).map_err(failed(folder)))
    }

    /// What is under a folder, in order, without what is ignored, installed or built. Folders end in `/`.
    pub fn walk(
        &self,
        folder: &str,
        max_depth: Option<usize>,
    ) -> Result<impl Iterator<Item = String> + use<>, FileError> {
        let folder = self.resolve(folder)?;
        let (root, hidden) = (self.root.clone(), self.hidden.clone());
        if !root.join(&folder).exists() {
            return Err(FileError::Missing(folder));
        }
        let mut walker = ignore::WalkBuilder::new(root.join(&folder));
        walker.hidden(false).require_git(false).git_global(false).parents(!folder.is_empty());
        walker.max_depth(max_depth).sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
            !is_private(&entry.file_name().to_string_lossy())
                && !hidden.iter().any(|hidden| hidden == entry.path())
                && (entry.file_type().is_some_and(|kind| kind.is_file())
                    || role_of_folder(entry.path()) == Role::Source)
        });
        Ok(walker.build().flatten().filter_map(move |entry| {
            let is_folder = entry.file_type()?.is_dir();
            let path =
                entry.path().strip_prefix(&root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
            (entry.depth() > 0 || !is_folder).then(|| if is_folder { path + "/" } else { path })
        }))
    }
}

fn failed(path: &str) -> impl FnOnce(io::Error) -> FileError {
    move |error| match error.kind() {
        io::ErrorKind::NotFound => FileError::Missing(path.to_owned()),
        _ => FileError::Io(path.to_owned(), error),
    }
}
