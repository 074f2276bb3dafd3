//! Proving work on the user's own tests: the checks are run again with the test side as it was.

use std::cell::OnceCell;

use divvy_analysis::{Ruling, TestProtection, TestSideChange, revisions};
use divvy_task_model::{CheckResult, FileChange, TestStatus, Version};
use divvy_workspace::Files;

use crate::checks::checker::{Checker, timed_check};
use crate::error::Flow;
use crate::sync::blocking_here;
use crate::workdir::copies::WorkCopy;
use crate::workdir::review::renames;
use crate::workdir::root::Workdir;

/// What some changes have done to all that the checks run or read besides the product.
#[derive(Default)]
pub(crate) struct TestSide {
    /// From each file as it is to its old test side.
    back: Vec<FileChange>,
    /// Those among them of which more was done than to add to them.
    pub(crate) altered: Vec<String>,
    /// Changed with the user's leave, and not put back.
    permitted: Vec<String>,
    /// Those among them that could hide a failure.
    masking: Vec<String>,
    /// How the product works on the tests or their runner.
    pub(crate) forbidden: Option<String>,
}

impl TestSide {
    pub(crate) fn of(workdir: &Workdir, files: &Files, changes: &[FileChange]) -> Flow<Self> {
        let (log, known_renames, mut side) = (&workdir.log, OnceCell::new(), Self::default());
        let (protection, whole) = log.read(|state| {
            (
                TestProtection::of(state),
                changes.iter().map(|change| state.since_start(change)).collect::<Vec<_>>(),
            )
        });
        let revisions = revisions(&log.store, &whole)?;
        let renames = || known_renames.get_or_init(|| renames(log, changes));
        let rulings =
            blocking_here(|| protection.rulings(&revisions, &whole, (files, workdir.index()), renames));
        for ((ruling, whole), change) in rulings.into_iter().zip(whole).zip(changes) {
            let FileChange { path, before, after } = whole;
            match ruling {
                Ruling::Stands => {}
                Ruling::Asked => side.permitted.push(path),
                Ruling::Tested(TestSideChange { alters: false, .. }) if workdir.config.allow_test_edits => {}
                _ if workdir.config.allow_test_edits => side.permitted.push(path),
                Ruling::Forbidden(why) => _ = side.forbidden.get_or_insert(why),
                // What the session itself wrote is its own to change.
                Ruling::Tested(_) if before.is_none() && change.before.is_some() => {}
                Ruling::Tested(TestSideChange { old_text, alters, masks }) => {
                    let hash = old_text.map(|text| log.store.put(text.as_bytes())).transpose()?;
                    let mixed = hash.zip(after.clone()).map(|(hash, after)| Version { hash, ..after });
                    side.altered.extend(alters.then(|| path.clone()));
                    side.masking.extend(masks.then(|| path.clone()));
                    side.back.push(FileChange { path, before: after, after: mixed.or(before) });
                }
            }
        }
        Ok(side)
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.back.is_empty()
    }

    pub(crate) fn paths(&self) -> String {
        self.back.iter().map(|change| change.path.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// What a reader of the result should know.
    pub(crate) fn doubts(&self) -> impl Iterator<Item = String> {
        let told = [
            (&self.altered, "no check does worse with the old version"),
            (&self.permitted, "you allowed that, so the checks were not run on the old version"),
        ];
        let told = told.into_iter().filter(|(paths, _)| !paths.is_empty());
        told.map(|(paths, why)| {
            format!("the tests or their data were changed in {}; {why}", paths.join(", "))
        })
    }

    /// The part that is never delivered.
    pub(crate) fn masks(&self) -> Self {
        let back = self.back.iter().filter(|change| self.masking.contains(&change.path));
        Self { back: back.cloned().collect(), ..Self::default() }
    }

    /// For good.
    pub(crate) fn put_back(&self, copy: &WorkCopy<'_>, files: &Files) -> Flow<()> {
        copy.apply(files, &self.back)
    }

    /// Whether all that passes in `results` passes with the old test side too.
    pub(crate) async fn holds(
        &self,
        checker: &Checker,
        (copy, files): (&WorkCopy<'_>, &Files),
        results: &[CheckResult],
    ) -> Flow<bool> {
        let protection = checker.log.read(TestProtection::of);
        let guarded: Vec<&CheckResult> =
            results.iter().filter(|result| protection.guards(&result.command)).collect();
        if self.is_unchanged() || guarded.is_empty() {
            return Ok(true);
        }
        self.put_back(copy, files)?;
        let (processes, mut holds) = (checker.workdir.shell.scope(files.root()), true);
        for new in guarded {
            let old = timed_check(checker, &processes, &new.command, checker.config.check_timeout, false)
                .await?
                .result;
            holds &= checker.log.read(|state| {
                let is_flaky =
                    |test: &str| state.flaky.get(&new.command).is_some_and(|tests| tests.contains(test));
                state.baseline.get(&new.command).is_none_or(|before| agree(before, &old, new, is_flaky))
            });
        }
        let again = |change: &FileChange| FileChange {
            path: change.path.clone(),
            before: change.after.clone(),
            after: change.before.clone(),
        };
        copy.apply(files, &self.back.iter().map(again).collect::<Vec<_>>())?;
        Ok(holds)
    }
}

/// Whether a check does as well with the `old` test side as with the `new`. `before` is its baseline.
fn agree(
    before: &CheckResult,
    old: &CheckResult,
    new: &CheckResult,
    is_flaky: impl Fn(&str) -> bool,
) -> bool {
    let is = |result: &CheckResult, test: &str, status| result.tests.get(test) == Some(&status);
    let only_fails_on_old =
        old.tests_with(TestStatus::Failed).filter(|test| !is(new, test, TestStatus::Failed));
    let only_passes_on_new = new
        .tests_with(TestStatus::Passed)
        .filter(|test| before.tests.contains_key(*test) && !is(old, test, TestStatus::Passed));
    let tests_tell = old.names_all && !old.tests.is_empty();
    only_fails_on_old.chain(only_passes_on_new).all(is_flaky) && (tests_tell || old.passed || !new.passed)
}
