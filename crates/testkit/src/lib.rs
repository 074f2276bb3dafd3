//! A scripted model server and other helpers for divvy's tests.

mod answer;
mod request;
mod server;

use std::fs;
use std::path::Path;

pub use answer::Answer;
pub use request::{ChatRequest, Visit};
pub use server::ScriptedServer;

/// Writes each `(relative path, content)` under `root`, with the folders that it needs.
pub fn write_files(root: &Path, files: &[(&str, &str)]) {
    for (path, content) in files {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(root))
            .and_then(|()| fs::write(&path, content))
            .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    }
}
