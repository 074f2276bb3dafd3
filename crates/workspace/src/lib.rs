//! The user's files and processes: confinement, mirrors, merging and commands.

mod background;
mod capture;
mod commit;
mod credentials;
mod delivery;
mod dependencies;
mod diff;
mod editable;
mod encoding;
mod environment;
mod files;
mod foreign;
mod git;
mod group;
mod hazard;
mod history;
mod known_secrets;
mod launcher;
mod merge;
mod mirror;
mod mirror_git;
mod platform;
mod process;
mod refusals;
mod sandbox;
mod scan;
mod shell;
mod store;
mod workbench;
mod writer_lock;

use std::io;
use std::path::Path;

pub use background::Activity;
pub use commit::{commit, is_in_history};
pub use credentials::{Secret, is_real_secret, is_secrets_file};
pub use dependencies::{Family, take_packages_back};
pub use diff::patch;
pub use editable::mirror_hazard;
pub use encoding::{as_utf8, in_encoding_of};
pub use environment::Environment;
pub use files::{FileError, Files, MAX_FILE_BYTES, Scribe, Touched};
pub use foreign::is_foreign;
pub use git::{is_repository, is_tracked};
pub use history::{GitFile, git_files, git_log, uncommitted};
pub use known_secrets::known_secrets;
pub use merge::{apply, conflicts, remove_leftovers, revert};
pub use mirror::Workplace;
pub use platform::{hide_arguments, ignores_hangup, make_private};
pub use process::{Dialogue, Output, Processes};
pub use sandbox::{Network, Sandbox};
pub use scan::is_ignored;
pub use shell::{Refusal, Shell};
pub use store::{Store, hash, version};
pub use workbench::Workbench;
pub use writer_lock::WriterLock;

/// Puts the path into an error, which the system leaves out.
fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// A file that is already gone is no error.
fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
