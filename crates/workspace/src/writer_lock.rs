//! One writer at a time.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use crate::at;

/// Held until it is dropped, or its process dies.
#[derive(Debug)]
pub struct WriterLock(File);

impl WriterLock {
    /// `None` if someone else holds it.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        fs::create_dir_all(path.parent().unwrap_or(path)).map_err(at(path))?;
        let file = File::options().create(true).append(true).read(true).open(path).map_err(at(path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(at(path)(error)),
        }
    }
}

impl Drop for WriterLock {
    /// A child that is just being started shares the handle, so closing it would not be enough.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}
