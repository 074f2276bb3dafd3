//! Checks that run in a folder below the root.

use std::path::{Path, PathBuf};

use divvy_diagnostics::places_in;

/// The folder in which a check of the form `cd FOLDER && …` runs. Its tools give paths from there.
#[derive(Debug, Clone, Default)]
pub(crate) struct CheckFolder(String);

impl CheckFolder {
    /// Also gives the rest of the command. Any other command runs in the root.
    pub(crate) fn of(command: &str) -> (Self, &str) {
        let entered = command.split_once(" && ").and_then(|(first, rest)| match &shlex::split(first)?[..] {
            [cd, folder] if cd == "cd" => Some((divvy_task_model::normalise_path(folder).ok()?, rest)),
            _ => None,
        });
        match entered.filter(|(folder, _)| !folder.is_empty()) {
            Some((folder, rest)) => (Self(folder + "/"), rest),
            None => (Self::default(), command),
        }
    }

    pub(crate) fn under(&self, root: &Path) -> PathBuf {
        if self.0.is_empty() { root.to_owned() } else { root.join(self.0.trim_end_matches('/')) }
    }

    pub(crate) fn outer_path(&self, inner: &str) -> String {
        format!("{}{inner}", self.0)
    }

    /// `None` for a path outside the folder.
    pub(crate) fn inner_path<'a>(&self, outer: &'a str) -> Option<&'a str> {
        outer.strip_prefix(&self.0)
    }

    /// The log with each file that it points at named from the root.
    pub(crate) fn with_outer_paths(&self, log: String, root: &Path) -> String {
        if self.0.is_empty() {
            return log;
        }
        let line = |line: &str| match places_in(line).pop() {
            Some((path, _)) if self.under(root).join(&path).is_file() => {
                line.replacen(&path, &self.outer_path(&path), 1)
            }
            _ => line.to_owned(),
        };
        log.split_inclusive('\n').map(line).collect()
    }
}
