//! A folder for what divvy and a check hand each other.

use std::io;

use divvy_workspace::Processes;
use tempfile::TempDir;

/// One that commands may write, also in the sandbox.
pub(crate) fn scratch_folder(processes: &Processes) -> io::Result<TempDir> {
    processes.shell().variable("TMPDIR").map_or_else(tempfile::tempdir, tempfile::tempdir_in)
}
