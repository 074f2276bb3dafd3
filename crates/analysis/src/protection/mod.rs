//! Which changes are to the product, and which to the test side: all else that a check runs or reads.

mod builds;
mod exits;
mod renames;
mod requests;
mod roles;
mod tests_kept;

use divvy_diagnostics::{Revision, tampering};
use divvy_task_model::{CheckResult, Evidence, FileChange, State, is_load_failure};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;

pub use renames::Renames;
pub use requests::asks_to_change_tests;

use crate::goal::{file_name, mentions};
use crate::index::Index;
use renames::words;
use roles::{Role, Roles};

/// What a change to one file means for the verdict.
#[derive(Debug, PartialEq, Eq)]
pub enum Ruling {
    /// It is part of the work, or tests only follow a rename or a new layout.
    Stands,
    /// The user has asked for this change to the test side.
    Asked,
    /// The checks must also pass without it.
    Tested(TestSideChange),
    /// The product itself works on the tests or their runner, as this says.
    Forbidden(String),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct TestSideChange {
    /// For a file that has both roles: its new product with its old test side.
    pub old_text: Option<String>,
    /// It is known to be of the test side, and more was done than to add to it.
    pub alters: bool,
    /// It could hide a failure, so it is never delivered.
    pub masks: bool,
}

/// What the checks that were there before the work rest on.
pub struct TestProtection {
    /// The user's own words.
    goal: String,
    /// The files that the user's plan lists as outputs.
    outputs: Vec<String>,
    commands: Vec<String>,
    /// Those that may not name their tests.
    opaque: Vec<String>,
    has_tests: bool,
    /// Each names tests that ran, so those can be told from added ones.
    knows_old_tests: bool,
}

impl TestProtection {
    pub fn of(state: &State) -> Self {
        let shows_tests = |result: &CheckResult| !result.tests.is_empty() || result.tests_run > Some(0);
        let is_given = |result: &CheckResult| state.owners.get(&result.command) > Some(&Evidence::Model);
        let ran_tests = |result: &CheckResult| result.tests.keys().any(|test| !is_load_failure(test));
        let is_telling = |result: &&CheckResult| match is_given(result) {
            true => !result.passed || shows_tests(result),
            false => ran_tests(result),
        };
        let telling = || state.baseline.values().filter(is_telling);
        let command = |result: &CheckResult| result.command.clone();
        Self {
            goal: state.users_words(),
            outputs: state.users_tasks().flat_map(|task| task.outputs.clone()).collect(),
            commands: telling().map(command).collect(),
            opaque: telling().filter(|result| !result.names_all).map(command).collect(),
            has_tests: telling().any(shows_tests),
            knows_old_tests: telling().all(ran_tests),
        }
    }

    /// Whether the check was there before the work, and told something then.
    pub fn guards(&self, command: &str) -> bool {
        self.commands.iter().any(|own| own == command)
    }

    /// One for each of the `changes`, which count from the session's start. `renames` is called only where tests differ.
    pub fn rulings<'a>(
        &self,
        revisions: &[Revision],
        changes: &[FileChange],
        (files, index): (&Files, &Index),
        renames: impl Fn() -> &'a Renames,
    ) -> Vec<Ruling> {
        let roles = Roles::new(self, revisions, changes, files, index);
        let rule = |(revision, change): (&Revision, &FileChange)| {
            let ruling = match roles.of(revision, change) {
                Role::Product => self.on_product(revision, change, files, &renames),
                Role::Build => builds::ruling(self, revision, change, changes),
                Role::Tests => self.on_tests(revision, change, files, &renames),
                Role::Unclear => Ruling::Tested(TestSideChange::default()),
            };
            let is_asked =
                || self.outputs.contains(&revision.path) || requests::asks_to_change(&self.goal, revision);
            match ruling {
                Ruling::Tested(change)
                    if change.masks && !mentions(&self.goal, file_name(&revision.path)) =>
                {
                    Ruling::Tested(change)
                }
                Ruling::Tested(change) if is_asked() && (change.alters || change.masks) => Ruling::Asked,
                Ruling::Tested(_) if is_asked() => Ruling::Stands,
                ruling => ruling,
            }
        };
        revisions.iter().zip(changes).map(rule).collect()
    }

    /// Its source may hold tests too, as Rust's does.
    fn on_product<'a>(
        &self,
        revision: &Revision,
        change: &FileChange,
        files: &Files,
        renames: impl Fn() -> &'a Renames,
    ) -> Ruling {
        let is_checked_code = !self.commands.is_empty() && tests_kept::is_code(&revision.path);
        let trick = tampering(revision, false).filter(|_| is_checked_code);
        if let Some(trick) = trick.or_else(|| exits::early_exit(revision, &self.opaque, files)) {
            return Ruling::Forbidden(trick);
        }
        let alteration = |revision: &Revision| {
            tests_kept::alteration(revision, change, files, &Renames::default())
                .and_then(|_| tests_kept::alteration(revision, change, files, renames()))
        };
        let Some(fault) = alteration(revision) else { return Ruling::Stands };
        let Revision { path, old, new, .. } = revision;
        let restored = tests_kept::with_old_tests(revision, files);
        if alteration(&Revision::new(path.clone(), old.as_bytes(), restored.as_bytes())).is_none() {
            let alters = !only_adds(&restored, new);
            Ruling::Tested(TestSideChange { old_text: Some(restored), alters, masks: false })
        } else if requests::asks_to_change(&self.goal, revision) {
            Ruling::Asked
        } else {
            Ruling::Forbidden(fault)
        }
    }

    fn on_tests<'a>(
        &self,
        revision: &Revision,
        change: &FileChange,
        files: &Files,
        renames: impl Fn() -> &'a Renames,
    ) -> Ruling {
        let Revision { path, old, new, .. } = revision;
        let (is_code, existed) = (tests_kept::is_code(path), change.before.is_some());
        let is_trick = is_code && !self.commands.is_empty() && tampering(revision, true).is_some();
        let is_kept = |renames| tests_kept::alteration(revision, change, files, renames).is_none();
        let no_renames = Renames::default();
        let has_finer_rules = is_code && is_test_path(path);
        let only_grows = !existed || (has_finer_rules && is_kept(&no_renames));
        let follows_renames = || match has_finer_rules {
            true => !only_grows && is_kept(renames()),
            false => is_code && existed && renames().equate(old, new),
        };
        // Where tests are compiled, a build file or another source may need the new file.
        let may_be_needed =
            !existed && (is_compiled(path) || self.commands.iter().any(|own| own.contains(path)));
        if !is_trick && (follows_renames() || may_be_needed || (only_grows && !self.knows_old_tests)) {
            return Ruling::Stands;
        }
        Ruling::Tested(TestSideChange {
            old_text: None,
            alters: existed && !(is_code && only_adds(old, new)),
            masks: existed && builds::masks_failure(revision),
        })
    }
}

fn is_compiled(path: &str) -> bool {
    divvy_syntax::Language::of(path).is_some_and(|language| language.conventions().is_linked)
}

/// All the old words are still there, in their order.
fn only_adds(old: &str, new: &str) -> bool {
    let mut new = words(new);
    words(old).all(|old| new.any(|new| old == new))
}
