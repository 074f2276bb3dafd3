//! Keeping work that makes more tests pass and breaks none, though its check still fails.

use std::collections::BTreeSet;

use divvy_task_model::{CheckResult, Event, Failure, FileChange, Gain, Method, TestStatus, is_load_failure};
use divvy_workspace::{apply, conflicts};

use super::Attempt;
use super::feedback::causes;
use crate::Technique;
use crate::error::Flow;

impl Attempt<'_> {
    /// Puts the leaf's gain on the bench. A single function is drafted anew, and its gain is only shown for repair.
    pub(super) fn restore_gain(&self) -> Flow<()> {
        let is_drafted = self.run.read(|state| state.tree[self.index].method == Some(Method::Draft));
        let is_one_function = is_drafted && self.node.task.functions.len() == 1;
        let Some(gain) = self.node.gain.as_ref().filter(|_| !is_one_function) else { return Ok(()) };
        gain.changes.iter().for_each(|change| self.files.touch(&change.path));
        if self.bench.in_place {
            self.run.emit(Event::Wrote { changes: gain.changes.clone() })?;
        }
        apply(&self.bench.root, &gain.changes, &self.run.store)?;
        Ok(())
    }

    /// Forgets a gain whose files other work has changed since.
    pub(super) fn drop_stale_gain(&mut self) -> Flow<()> {
        if let Some(gain) = &self.node.gain
            && !conflicts(&self.bench.root, &gain.changes)?.is_empty()
        {
            self.node.gain = None;
        }
        Ok(())
    }

    pub(super) fn note_gain(
        &self,
        changes: &[FileChange],
        results: &[CheckResult],
        failure: &Failure,
    ) -> Flow<()> {
        let mut tests = BTreeSet::new();
        for result in results {
            let Some(before) = self.standing.get(&result.command) else { continue };
            if before
                .tests_with(TestStatus::Passed)
                .any(|test| result.tests.get(test) != Some(&TestStatus::Passed))
            {
                return Ok(());
            }
            // Tests that the work itself added are no gain.
            let could_not_run = !before.passed
                && (before.tests.is_empty() || before.tests.keys().any(|test| is_load_failure(test)));
            let failed = |test: &&str| {
                before.tests.get(*test).map_or(could_not_run, |status| *status == TestStatus::Failed)
            };
            tests.extend(result.tests_with(TestStatus::Passed).filter(failed).map(str::to_owned));
        }
        let is_better = self.node.gain.as_ref().map_or(!tests.is_empty(), |gain| {
            tests.len() > gain.tests.len() && tests.is_superset(&gain.tests)
        });
        if !is_better || !self.run.uses(Technique::Gains) {
            return Ok(());
        }
        let gain = Gain { changes: changes.to_vec(), tests, causes: causes(failure).to_owned() };
        self.run.emit(Event::Gained { node: self.node.task.id.clone(), gain })
    }
}
