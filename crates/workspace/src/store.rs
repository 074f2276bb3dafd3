//! Contents, kept once each under their hash.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use divvy_task_model::{FileKind, Version};

use crate::{at, platform, unless_missing};

pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

#[derive(Debug, Clone)]
pub struct Store {
    folder: PathBuf,
    spare: Option<PathBuf>,
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, spare: None }
    }

    /// Keeps a second copy of each content there, in case `git clean` takes the first.
    pub fn with_spare(self, spare: PathBuf) -> io::Result<Self> {
        unless_missing(fs::remove_dir_all(&spare))?;
        fs::create_dir_all(&spare)?;
        copy_missing(&self.folder, &spare)?;
        Ok(Self { spare: Some(spare), ..self })
    }

    /// So that nothing of a session outlasts its deletion.
    pub fn remove_spare(&self) {
        self.spare.iter().for_each(|spare| _ = fs::remove_dir_all(spare));
    }

    /// Puts back what has been deleted.
    pub fn restore(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        self.spare.iter().try_for_each(|spare| copy_missing(spare, &self.folder))
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<String> {
        self.put_from(bytes, false)
    }

    /// Removes what a killed run had only begun to store.
    pub fn remove_leftovers(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".tmp"))
            .for_each(|entry| _ = fs::remove_file(entry.path()));
    }

    pub fn get(&self, hash: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(hash)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Empty where there is no file.
    pub fn content(&self, version: Option<&Version>) -> io::Result<Vec<u8>> {
        version.map_or(Ok(Vec::new()), |version| self.get(&version.hash))
    }

    pub fn open(&self, hash: &str) -> io::Result<File> {
        // A journal is input, so its hash must not be a path.
        let hash = blake3::Hash::from_hex(hash).map_err(io::Error::other)?;
        let path = self.folder.join(hash.to_hex().as_str());
        let spare = || File::open(self.spare.as_ref()?.join(hash.to_hex().as_str())).ok();
        File::open(&path).or_else(|error| spare().ok_or(error)).map_err(at(&path))
    }

    /// For content that is to replace a user's file.
    pub(crate) fn open_checked(&self, hash: &str) -> io::Result<File> {
        let mut file = self.open(hash)?;
        if hash_of(&mut file)? != hash {
            let stored = self.folder.join(hash);
            return Err(io::Error::other(format!(
                "its stored copy {} is damaged, so it is left as it is",
                stored.display()
            )));
        }
        file.rewind()?;
        Ok(file)
    }

    /// Stores what is at `path`. `None` if that is no file or link. A path that ends in `/` means a folder.
    pub fn keep(&self, path: &Path) -> io::Result<Option<Version>> {
        read_version(path, |content| self.put_from(content, true))
    }

    /// For a session whose changes have no modes: that of a file of this name and content, if not everyone could read it.
    pub(crate) fn private_mode(&self, path: &Path, content: &Version) -> Option<u32> {
        fs::read_to_string(self.folder.join(mode_name(path, content))).ok()?.parse().ok()
    }

    fn keep_spare(&self, name: &str) {
        self.spare.iter().for_each(|spare| _ = link_or_copy(&self.folder.join(name), &spare.join(name)));
    }

    /// `durable`: it may be the only copy of a user's file, and must outlast a power cut.
    fn put_from(&self, mut content: impl Read, durable: bool) -> io::Result<String> {
        fs::create_dir_all(&self.folder).map_err(at(&self.folder))?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        io::copy(&mut content, &mut file)?;
        file.rewind()?;
        let hash = hash_of(&mut file)?;
        if !self.folder.join(&hash).exists() {
            if durable {
                file.as_file().sync_data()?;
            }
            file.persist(self.folder.join(&hash))?;
            self.keep_spare(&hash);
        }
        Ok(hash)
    }
}

fn mode_name(path: &Path, content: &Version) -> String {
    format!("{}-{:.16}.mode", content.hash, hash(path.file_name().unwrap_or_default().as_encoded_bytes()))
}

fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() { Ok(()) } else { fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop)) }
}

fn copy_missing(from: &Path, to: &Path) -> io::Result<()> {
    let mut entries = fs::read_dir(from).into_iter().flatten().flatten();
    entries.try_for_each(|entry| link_or_copy(&entry.path(), &to.join(entry.file_name())))
}

/// What is at `path` now. `None` if that is no file or link. A path that ends in `/` means a folder.
pub fn version(path: &Path) -> io::Result<Option<Version>> {
    read_version(path, hash_of)
}

fn hash_of(content: &mut dyn Read) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(content)?.finalize().to_hex().to_string())
}

fn read_version(
    path: &Path,
    digest: impl Fn(&mut dyn Read) -> io::Result<String>,
) -> io::Result<Option<Version>> {
    let read = || {
        let metadata = fs::symlink_metadata(path)?;
        let with_mode =
            |hash, kind| Some(Version { mode: platform::mode(&metadata), ..Version::new(hash, kind) });
        Ok(if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            with_mode(digest(&mut io::empty())?, FileKind::Folder).filter(|_| metadata.is_dir())
        } else if metadata.is_symlink() {
            let hash = digest(&mut fs::read_link(path)?.as_os_str().as_encoded_bytes())?;
            Some(Version::new(hash, FileKind::Symlink))
        } else if metadata.is_file() {
            let kind = if platform::is_executable(&metadata) { FileKind::Executable } else { FileKind::File };
            with_mode(digest(&mut File::open(path)?)?, kind)
        } else {
            None
        })
    };
    Ok(unless_missing(read()).map_err(at(path))?.flatten())
}
