//! Changes that would make tests pass without mending anything.

mod exits;
mod renames;
mod runners;
mod tests_kept;

use divvy_diagnostics::{Revision, tampering};
use divvy_task_model::{Evidence, FileChange, State};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;

pub use renames::Renames;

/// What the checks that were there before the work rest on.
pub struct TestProtection {
    commands: Vec<String>,
    /// Those that may not name their tests.
    opaque: Vec<String>,
    has_tests: bool,
}

impl TestProtection {
    pub fn of(state: &State) -> Self {
        let given = || {
            state
                .baseline
                .values()
                .filter(|result| state.owners.get(&result.command) > Some(&Evidence::Model))
        };
        let shows_tests =
            |result: &divvy_task_model::CheckResult| !result.tests.is_empty() || result.tests_run > Some(0);
        let telling = || given().filter(|result| !result.passed || shows_tests(result));
        Self {
            commands: telling().map(|result| result.command.clone()).collect(),
            opaque: telling()
                .filter(|result| !result.names_all)
                .map(|result| result.command.clone())
                .collect(),
            has_tests: given().any(shows_tests),
        }
    }

    /// How a file's change since the session began works on the tests or their runner. Tests may follow `renames`,
    /// which is called only where they differ.
    pub fn violation<'a>(
        &self,
        revision: &Revision,
        change: &FileChange,
        files: &Files,
        renames: impl FnOnce() -> &'a Renames,
    ) -> Option<String> {
        let is_checked_code = !self.commands.is_empty() && tests_kept::is_code(&revision.path);
        tests_kept::alteration(revision, change, files, &Renames::default())
            .and_then(|_| tests_kept::alteration(revision, change, files, renames()))
            .or_else(|| runners::alteration(revision, change, &self.commands, self.has_tests))
            .or_else(|| tampering(revision, is_test_path(&revision.path)).filter(|_| is_checked_code))
            .or_else(|| exits::early_exit(revision, &self.opaque, files))
    }
}
