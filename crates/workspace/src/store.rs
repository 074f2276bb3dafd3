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
pub struct Store(PathBuf);

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn put(&self, bytes: &[u8]) -> io::Result<String> {
        self.put_from(bytes, false)
    }

    /// Removes what a killed run had only begun to store.
    pub fn remove_leftovers(&self) {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".tmp"))
            .for_each(|entry| _ = fs::remove_file(entry.path()));
    }

    pub fn get(&self, hash: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(hash)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn open(&self, hash: &str) -> io::Result<File> {
        // A journal is input, so its hash must not be a path.
        let hash = blake3::Hash::from_hex(hash).map_err(io::Error::other)?;
        let path = self.0.join(hash.to_hex().as_str());
        File::open(&path).map_err(at(&path))
    }

    /// For content that is to replace a user's file.
    pub(crate) fn open_checked(&self, hash: &str) -> io::Result<File> {
        let mut file = self.open(hash)?;
        if hash_of(&mut file)? != hash {
            let stored = self.0.join(hash);
            return Err(io::Error::other(format!(
                "its stored copy {} is damaged, so it is left as it is",
                stored.display()
            )));
        }
        file.rewind()?;
        Ok(file)
    }

    /// Stores what is at `path`. `None` if that is no file or link.
    pub(crate) fn keep(&self, path: &Path) -> io::Result<Option<Version>> {
        read_version(path, |content| self.put_from(content, true))
    }

    /// `durable`: it may be the only copy of a user's file, and must outlast a power cut.
    fn put_from(&self, mut content: impl Read, durable: bool) -> io::Result<String> {
        fs::create_dir_all(&self.0).map_err(at(&self.0))?;
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        io::copy(&mut content, &mut file)?;
        file.rewind()?;
        let hash = hash_of(&mut file)?;
        if !self.0.join(&hash).exists() {
            if durable {
                file.as_file().sync_data()?;
            }
            file.persist(self.0.join(&hash))?;
        }
        Ok(hash)
    }
}

/// What is at `path` now. `None` if that is no file or link.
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
        Ok(if metadata.is_symlink() {
            let hash = digest(&mut fs::read_link(path)?.as_os_str().as_encoded_bytes())?;
            Some(Version { hash, kind: FileKind::Symlink })
        } else if metadata.is_file() {
            let kind = if platform::is_executable(&metadata) { FileKind::Executable } else { FileKind::File };
            Some(Version { hash: digest(&mut File::open(path)?)?, kind })
        } else {
            None
        })
    };
    Ok(unless_missing(read()).map_err(at(path))?.flatten())
}
