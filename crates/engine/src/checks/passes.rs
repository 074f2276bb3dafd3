//! What an attempt's checks have shown, kept so that the goal's own need not run on the same files again.

use divvy_task_model::{CheckResult, State};
use parking_lot::Mutex;

use crate::checks::required::{RequiredCheck, is_linter};

/// The fingerprint of the files on which work has last passed, and the results.
#[derive(Default)]
pub(crate) struct Passes(Mutex<(String, Vec<CheckResult>)>);

impl Passes {
    /// Empty unless all of the list has been run on these files, since one check may rely on another.
    pub(crate) fn of(&self, state: &State, files: Option<&str>, list: &[RequiredCheck]) -> Vec<CheckResult> {
        let (fingerprint, results) = &*self.0.lock();
        // Any other check may look at more than the files, such as git's state or a service.
        let is_about_files =
            |result: &&CheckResult| result.passing().next().is_some() || is_linter(state, &result.command);
        let known = |check: &RequiredCheck| {
            results.iter().filter(is_about_files).find(|own| own.command == check.command)
        };
        let all: Option<Vec<CheckResult>> = list.iter().map(|check| known(check).cloned()).collect();
        all.filter(|_| files == Some(fingerprint)).unwrap_or_default()
    }

    pub(crate) fn keep(&self, files: String, results: &[CheckResult]) {
        let (fingerprint, kept) = &mut *self.0.lock();
        kept.retain(|old| *fingerprint == files && results.iter().all(|new| new.command != old.command));
        kept.extend_from_slice(results);
        *fingerprint = files;
    }
}
