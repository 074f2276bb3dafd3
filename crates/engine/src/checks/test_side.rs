//! Proving work on the user's own tests: the checks are run again with the test side as it was.

use divvy_analysis::{Ruling, TestProtection, TestSideChange, revisions};
use divvy_task_model::{ChangedTests, CheckResult, FileChange, TestEdits, Version, between, listed};

use crate::checks::checker::{Checker, timed_check};
use crate::error::Flow;
use crate::sync::blocking_here;
use crate::workdir::copies::WorkCopy;
use crate::workdir::root::Workdir;

/// What some changes have done to all that the checks run or read besides the product.
#[derive(Default)]
pub(crate) struct TestSide {
    /// From each file as it is to its old test side.
    back: Vec<FileChange>,
    /// One of those was known as a part of the test side before.
    has_old_file: bool,
    /// Those of which more was done than to add to them.
    pub(crate) altered: Vec<String>,
    /// Altered with the user's leave, and not put back.
    permitted: Vec<String>,
    /// Sources in whose documentation an example was changed.
    with_new_examples: Vec<String>,
    /// Those that could now hide a failure.
    masking: Vec<String>,
    /// Tests may have gone with these changes, so the first run cannot ask for them all.
    pub(crate) may_drop_tests: bool,
    /// How the product works on the tests or their runner.
    pub(crate) forbidden: Option<String>,
}

/// What the second run shows. Each text names the tests and the files.
pub(crate) enum Reliance {
    None,
    /// The work passes only with tests changed, or with a file that they have gained.
    OnChangedTests(String),
    /// One of those tests failed before.
    OnChangedEvidence(String),
}

impl TestSide {
    pub(crate) fn of(WorkCopy { workdir, files, .. }: &WorkCopy<'_>, changes: &[FileChange]) -> Flow<Self> {
        let (log, protection) = (&workdir.log, workdir.log.read(TestProtection::of));
        let whole: Vec<_> =
            log.read(|state| changes.iter().map(|change| state.since_start(change)).collect());
        let test_edits = log.read(|state| Some(state.contract.as_ref()?.test_edits.clone()));
        let TestEdits { any: allows_any, planned, approved, .. } = test_edits.unwrap_or_default();
        let revisions = revisions(&log.store, &whole)?;
        let rulings = blocking_here(|| protection.rulings(&revisions, &whole, (files, workdir.index())));
        let mut side = Self { may_drop_tests: allows_any, ..Self::default() };
        for ((ruling, whole), change) in rulings.into_iter().zip(whole).zip(changes) {
            let FileChange { path, before, after } = whole;
            match ruling {
                Ruling::Stands => {}
                Ruling::Forbidden(_) if allows_any => side.permitted.push(path),
                Ruling::Forbidden(why) => _ = side.forbidden.get_or_insert(why),
                Ruling::Tested(tested)
                    if allows_any
                        || approved.contains(&path)
                        || (planned.contains(&path) && tested.old_text.is_none()) =>
                {
                    side.may_drop_tests |= tested.was_test_side;
                    side.permitted.extend(tested.alters.then_some(path));
                }
                // What the session itself wrote is its own to change.
                Ruling::Tested(_) if before.is_none() && change.before.is_some() => {}
                Ruling::Tested(tested) => {
                    let TestSideChange { old_text, was_test_side, alters, changes_examples, masks } = tested;
                    let hash = old_text.map(|text| log.store.put(text.as_bytes())).transpose()?;
                    let mixed = hash
                        .zip(after.clone().or(before.clone()))
                        .map(|(hash, file)| Version { hash, ..file });
                    side.has_old_file |= was_test_side;
                    side.may_drop_tests |= was_test_side;
                    side.altered.extend(alters.then(|| path.clone()));
                    side.with_new_examples.extend(changes_examples.then(|| path.clone()));
                    side.masking.extend(masks.then(|| path.clone()));
                    side.back.push(FileChange { path, before: after, after: mixed.or(before) });
                }
            }
        }
        Ok(side)
    }

    pub(crate) fn paths(&self) -> Vec<String> {
        self.back.iter().map(|change| change.path.clone()).collect()
    }

    pub(crate) fn has_altered_tests(&self) -> bool {
        !self.altered.is_empty() || !self.permitted.is_empty()
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.back.is_empty()
    }

    pub(crate) fn doubts(&self) -> impl Iterator<Item = String> {
        self.masking.iter().map(|path| format!("the change to {path} could hide a failure"))
    }

    /// What a reader of the result should know, though it casts no doubt.
    pub(crate) fn remarks(&self, reliance: &Reliance) -> Vec<String> {
        let needless = if matches!(reliance, Reliance::None) { &self.altered[..] } else { &[] };
        let told = [
            (needless, "no check does worse with the old version"),
            (&self.permitted[..], "you allowed that, so the checks were not run on the old version"),
        ];
        let told = told.into_iter().filter(|(paths, _)| !paths.is_empty());
        told.map(|(paths, why)| {
            format!("the tests or their data were changed in {}; {why}", paths.join(", "))
        })
        .collect()
    }

    /// Compares `results`, with which the work has passed, with those that it gets from the old test side.
    pub(crate) async fn second_run(
        &self,
        checker: &Checker,
        copy: &WorkCopy<'_>,
        results: &[CheckResult],
    ) -> Flow<Reliance> {
        let Workdir { log, config, .. } = copy.workdir;
        let protection = log.read(TestProtection::of);
        let guarded: Vec<&CheckResult> =
            results.iter().filter(|result| protection.guards(&result.command)).collect();
        if self.is_unchanged() || guarded.is_empty() {
            return Ok(Reliance::None);
        }
        copy.apply(&between(&[], &self.back))?;
        let (processes, mut changed) = (copy.processes(), ChangedTests::default());
        for new in guarded {
            let old = timed_check(checker, &processes, &new.command, config.check_timeout, false).await?;
            log.read(|state| {
                if let Some(before) = state.baseline.get(&new.command) {
                    changed.note([before, &old.result, new], state.flaky.get(&new.command));
                    self.note_examples(before, &mut changed);
                }
            });
        }
        copy.apply(&between(&self.back, &[]))?;
        Ok(self.reliance(&changed))
    }

    /// Runners name such a test after its file.
    fn note_examples(&self, before: &CheckResult, changed: &mut ChangedTests) {
        for path in &self.with_new_examples {
            before
                .tests
                .keys()
                .filter(|test| test.contains(path))
                .for_each(|test| changed.note_test(before, test));
            if before.tests.is_empty() && before.command.contains("doctest") {
                changed.note_whole(before);
            }
        }
    }

    fn reliance(&self, ChangedTests { failed_before, others }: &ChangedTests) -> Reliance {
        let fact = format!("the checks pass only with the changes to {}", self.paths().join(", "));
        match failed_before.union(others).collect::<Vec<_>>()[..] {
            [] => Reliance::None,
            _ if self.has_old_file && !failed_before.is_empty() => Reliance::OnChangedEvidence(format!(
                "{fact}, but {} failed before and must stay as it was; change the code instead (--allow-test-edits)",
                listed(&Vec::from_iter(failed_before))
            )),
            ref tests => Reliance::OnChangedTests(format!(
                "{fact}, which alter or remove what {} checked (--allow-test-edits)",
                listed(tests)
            )),
        }
    }
}
