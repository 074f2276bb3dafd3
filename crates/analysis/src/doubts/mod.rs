//! Reasons to think that a change only fits its checks. Each kind is one function, and one row of `KINDS`.

mod misplaced;
mod shortcuts;
mod silencing;
mod unreached;

use divvy_diagnostics::Revision;
use divvy_syntax::{Language, is_same_code};
use divvy_task_model::CheckResult;
use divvy_verifier::{Counts, is_test_path};
use divvy_workspace::Files;

use crate::index::Index;

const KINDS: &[fn(&PassingWork<'_>) -> Option<String>] = &[
    shortcuts::new_shortcut,
    shortcuts::function_made_constant,
    misplaced::shadowing_file,
    misplaced::edited_output,
    silencing::silenced_line,
    silencing::loosened_settings,
    unreached::cut_off,
    unreached::bypassed,
    unreached::changed_unseen,
    turned_by_itself,
];

/// Work that has passed its checks.
pub struct PassingWork<'a> {
    pub revisions: &'a [Revision],
    /// The checks that failed before it and now pass, or have a test that did.
    pub turned: &'a [&'a CheckResult],
    /// How often the tests that passed ran the old lines, and how often all tests run the new ones.
    pub counts: Option<&'a [Counts; 2]>,
    pub files: &'a Files,
    pub index: &'a Index,
}

pub fn doubts(work: &PassingWork<'_>) -> Vec<String> {
    KINDS.iter().filter_map(|kind| kind(work)).collect()
}

impl PassingWork<'_> {
    /// The changed sources that are no tests.
    fn sources(&self) -> impl Iterator<Item = (Language, &Revision)> {
        let own = self.revisions.iter().filter(|revision| !is_test_path(&revision.path));
        own.filter_map(|revision| Some((Language::of(&revision.path)?, revision)))
    }
}

/// A comment cannot fix a test, unless that is an example in it.
fn turned_by_itself(work: &PassingWork<'_>) -> Option<String> {
    let is_idle = |Revision { path, old, new, .. }: &Revision| {
        Language::of(path).is_some_and(|language| {
            !old.is_empty()
                && is_same_code(language, old.as_bytes(), new.as_bytes())
                && language.examples(old) == language.examples(new)
        })
    };
    let check = work.turned.iter().find(|result| !result.tests.is_empty())?;
    (!work.revisions.is_empty() && work.revisions.iter().all(is_idle))
        .then(|| format!("only comments or spacing were changed, so `{}` may pass by chance", check.command))
}
