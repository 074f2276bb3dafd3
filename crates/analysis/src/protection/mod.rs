//! Which changes are to the product, and which to the test side: all else that a check runs or reads.

mod builds;
mod exits;
mod inline_tests;
mod roles;

use divvy_diagnostics::{Revision, tampering};
use divvy_task_model::{CheckResult, Evidence, FileChange, State, is_load_failure};
use divvy_workspace::Files;

pub use inline_tests::with_tests_of;

use crate::index::Index;
use roles::{Role, Roles};

/// What a change to one file means for the verdict.
#[derive(Debug, PartialEq, Eq)]
pub enum Ruling {
    /// It is part of the work.
    Stands,
    /// The checks are also run without it.
    Tested(TestSideChange),
    /// The product itself works on the tests or their runner, as this says.
    Forbidden(String),
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct TestSideChange {
    /// For a file that has both roles: its new product with its old test side.
    pub old_text: Option<String>,
    /// The file was there before, and is known to be of the test side.
    pub was_test_side: bool,
    /// More was done than to add to such a file.
    pub alters: bool,
    /// An example in its documentation was changed. That cannot be put back apart from the code.
    pub changes_examples: bool,
    /// It could hide a failure.
    pub masks: bool,
}

/// What the checks that were there before the work rest on.
pub struct TestProtection {
    /// The user's own words.
    goal: String,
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

    /// One for each of the `changes`, which count from the session's start.
    pub fn rulings(
        &self,
        revisions: &[Revision],
        changes: &[FileChange],
        (files, index): (&Files, &Index),
    ) -> Vec<Ruling> {
        let roles = Roles::new(self, revisions, changes, files, index);
        let rule = |(revision, change): (&Revision, &FileChange)| {
            let mut ruling = match roles.of(revision, change) {
                Role::Product => self.on_product(revision, files),
                Role::Build => builds::ruling(self, revision, change, changes),
                Role::Tests => self.on_tests(revision, change),
                Role::Unclear => Ruling::Tested(TestSideChange::default()),
            };
            if let Ruling::Tested(tested) = &mut ruling {
                tested.was_test_side &= !roles.may_be_the_goal(&revision.path);
                tested.alters &= tested.was_test_side;
            }
            ruling
        };
        revisions.iter().zip(changes).map(rule).collect()
    }

    /// Its source may hold tests too, as Rust's does.
    fn on_product(&self, revision: &Revision, files: &Files) -> Ruling {
        let Revision { path, old, new, .. } = revision;
        let trick = tampering(revision, false).filter(|_| !self.commands.is_empty() && is_code(path));
        if let Some(trick) = trick.or_else(|| exits::early_exit(revision, &self.opaque, files)) {
            return Ruling::Forbidden(trick);
        }
        let restored = with_tests_of(path, new, old);
        let changes_examples = inline_tests::changes_examples(path, old, new);
        if restored.is_none() && !changes_examples {
            return Ruling::Stands;
        }
        Ruling::Tested(TestSideChange {
            alters: restored.as_ref().is_some_and(|restored| !only_adds(restored, new)),
            old_text: Some(restored.unwrap_or_else(|| new.clone())),
            was_test_side: true,
            changes_examples,
            masks: false,
        })
    }

    fn on_tests(&self, revision: &Revision, change: &FileChange) -> Ruling {
        let (Revision { path, old, new, .. }, existed) = (revision, change.before.is_some());
        let is_trick = is_code(path) && !self.commands.is_empty() && tampering(revision, true).is_some();
        // Where tests are compiled, a build file or another source may need the new file.
        let may_be_needed = is_compiled(path) || self.commands.iter().any(|own| own.contains(path));
        if !existed && !is_trick && (may_be_needed || !self.knows_old_tests) {
            return Ruling::Stands;
        }
        Ruling::Tested(TestSideChange {
            was_test_side: existed,
            alters: existed && !(is_code(path) && only_adds(old, new)),
            masks: existed && builds::masks_failure(revision),
            ..TestSideChange::default()
        })
    }
}

fn is_code(path: &str) -> bool {
    divvy_syntax::is_source(path) || path.ends_with(".bash")
}

fn is_compiled(path: &str) -> bool {
    divvy_syntax::Language::of(path).is_some_and(|language| language.conventions().is_linked)
}

/// All the old words are still there, in their order.
fn only_adds(old: &str, new: &str) -> bool {
    let mut new = words(new);
    words(old).all(|old| new.any(|new| old == new))
}

/// Names and numbers, and each other character but spaces.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let name = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let word;
        (word, rest) = rest.split_at(name.max(rest.chars().next()?.len_utf8()));
        Some(word)
    })
}
