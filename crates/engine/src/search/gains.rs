//! Keeping work that makes more tests pass and breaks none, though its check still fails.

use std::collections::BTreeSet;

use divvy_llm_client::Model;
use divvy_task_model::{CheckResult, Event, Failure, FileChange, Gain, Method, TestStatus, is_load_failure};
use divvy_workspace::conflicts;

use crate::config::Technique;
use crate::error::Flow;
use crate::search::feedback::causes;
use crate::search::leaf::Leaf;

impl Leaf<'_> {
    /// Announces the attempt, once a search knows that it has work here.
    pub(super) fn begin(&self, method: Method) -> Flow<()> {
        let (node, model) = (self.node.task.id.clone(), self.worker.model.name().to_owned());
        self.log.emit(Event::AttemptStarted { node, attempt: self.worker.attempt + 1, method, model })?;
        self.restore_gain()
    }

    /// Puts the leaf's gain into the copy. A single function is drafted anew, and its gain is only shown for repair.
    fn restore_gain(&self) -> Flow<()> {
        let is_drafted = self.log.read(|state| state.tree[self.index].method == Some(Method::Draft));
        let is_one_function = is_drafted && self.node.task.functions.len() == 1;
        let Some(gain) = self.node.gain.as_ref().filter(|_| !is_one_function) else { return Ok(()) };
        self.copy.apply(&self.files, &gain.changes)
    }

    /// Forgets a gain whose files other work has changed since.
    pub(crate) fn drop_stale_gain(&mut self) -> Flow<()> {
        if let Some(gain) = &self.node.gain
            && !conflicts(&self.copy.root, &gain.changes)?.is_empty()
        {
            self.node.gain = None;
        }
        Ok(())
    }

    pub(crate) fn note_gain(
        &self,
        changes: &[FileChange],
        results: &[CheckResult],
        failure: &Failure,
    ) -> Flow<()> {
        let mut tests = BTreeSet::new();
        for result in results {
            let Some(before) = self.latest_results.get(&result.command) else { continue };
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
        if !is_better || !self.config.uses(Technique::Gains) {
            return Ok(());
        }
        let gain = Gain { changes: changes.to_vec(), tests, causes: causes(failure).to_owned() };
        self.log.emit(Event::Gained { node: self.node.task.id.clone(), gain })
    }
}
