//! A leaf during one attempt: its copy of the project, and how a change there is judged.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use divvy_analysis::{broken_syntax, revisions, vanished_name};
use divvy_task_model::{Author, CheckResult, FailureKind, FileChange, Method, Node, Version, gained};
use divvy_workspace::Files;

use crate::checks::checker::Checker;
use crate::checks::judge::Judge;
use crate::checks::late_baseline::measure_late;
use crate::checks::required::{RequiredCheck, is_guard, is_linter, required_checks};
use crate::checks::test_side::TestSide;
use crate::config::Config;
use crate::error::Flow;
use crate::models::roles::Models;
use crate::person::Stopwatch;
use crate::storage::log::Log;
use crate::sync::blocking_here;
use crate::tool_use::worker::Worker;
use crate::verdict::{Verdict, failure};
use crate::workdir::copies::WorkCopy;
use crate::workdir::merge::conflict;
use crate::workdir::review::{broken_rule, findings};
use crate::workdir::root::Workdir;

pub(crate) struct Leaf<'a> {
    pub(crate) config: &'a Config,
    pub(crate) log: &'a Log,
    pub(crate) workdir: &'a Workdir,
    pub(crate) checker: &'a Checker,
    pub(crate) models: &'a Models,
    pub(crate) worker: Worker<'a>,
    pub(crate) index: usize,
    /// As it was before this attempt.
    pub(crate) node: Node,
    pub(crate) copy: WorkCopy<'a>,
    pub(crate) files: Arc<Files>,
    /// By command: what no check may fall below.
    pub(crate) latest_results: BTreeMap<String, CheckResult>,
    pub(crate) started: Stopwatch<'a>,
}

impl Leaf<'_> {
    pub(crate) async fn changes(&self) -> Flow<Vec<FileChange>> {
        self.copy.changes(&self.files, &self.node.task.outputs).await
    }

    /// What the attempt has made, even if it was stopped in the middle of a check.
    pub(crate) async fn own_changes(&self) -> Flow<Vec<FileChange>> {
        self.copy.own_changes(&self.files, &self.node.task.outputs).await
    }

    /// Of the leaf's own time.
    pub(super) fn time_left(&self) -> Option<Duration> {
        self.config.limits.time_left(&self.node).map(|left| left.saturating_sub(self.started.elapsed()))
    }

    /// A file that the attempt started from, and that is gone from the workspace.
    fn overtaken<'c>(&self, changes: &'c [FileChange]) -> Option<&'c FileChange> {
        let is_lost = |before: &Version| self.log.store.open(&before.hash).is_err();
        changes.iter().find(|change| change.before.as_ref().is_some_and(is_lost))
    }

    pub(crate) fn test_side(&self, changes: &[FileChange]) -> Flow<TestSide> {
        let readable = if self.overtaken(changes).is_none() { changes } else { &[] };
        TestSide::of(self.workdir, &self.files, readable)
    }

    /// With the baselines that were taken only during this attempt.
    pub(super) fn results_before(&self) -> BTreeMap<String, CheckResult> {
        let mut results = self.latest_results.clone();
        self.log.read(|state| {
            for check in state.defaults.iter().chain(state.contract.iter().flat_map(|own| &own.linters)) {
                if let Some(late) = state.baseline.get(check).filter(|_| !results.contains_key(check)) {
                    results.insert(check.clone(), late.clone());
                }
            }
        });
        results
    }

    /// Whether some check or test passes in `results` that did not before this attempt. Linters do not count.
    pub(crate) fn has_turned(&self, results: &[CheckResult]) -> bool {
        let earlier = self.results_before();
        let mut telling = results.iter().filter(|now| !self.log.read(|state| is_linter(state, &now.command)));
        telling.any(|now| earlier.get(&now.command).is_some_and(|before| gained(before, now, None)))
    }

    /// Before any check has run.
    pub(crate) async fn review(&self, changes: &[FileChange], side: &TestSide) -> Flow<Verdict> {
        if let Some(change) = self.overtaken(changes) {
            return Ok(Verdict::Failed(conflict(self.workdir, &change.path)));
        }
        let has_checks = self.log.read(|state| {
            required_checks(state, self.index, &[])
                .iter()
                .any(|check| check.whole && !is_guard(state, &check.command))
        });
        let needs_change =
            (!has_checks || self.node.is_added) && !(self.node.is_redone && self.node.has_passed);
        let is_deleted = |path: &str| {
            changes
                .iter()
                .any(|change| change.after.is_none() && std::path::Path::new(&change.path).starts_with(path))
        };
        let missing = self
            .node
            .task
            .outputs
            .iter()
            .find(|path| !self.files.exists(path) && !is_deleted(path) && !path.contains('*'));
        let objection = match missing {
            _ if changes.is_empty() && needs_change => Some("nothing was changed".to_owned()),
            Some(path) if self.node.author == Author::User || !has_checks => {
                Some(format!("its output {path} was not written"))
            }
            _ => broken_rule(self.workdir, changes)?.or_else(|| {
                side.forbidden.as_ref().map(|why| {
                    format!("{why}; leave the tests and their runner as they are (--allow-test-edits)")
                })
            }),
        };
        let blocking = findings(self.workdir, changes)
            .await?
            .into_iter()
            .filter(|finding| finding.blocks)
            .map(|finding| finding.text);
        let revisions = revisions(&self.log.store, changes)?;
        // A later leaf may be the one to follow a rename.
        let vanished = || blocking_here(|| vanished_name(&revisions, &self.files, self.workdir.index()));
        let breakage =
            broken_syntax(&revisions).or_else(|| if self.is_partial() { None } else { vanished() });
        let objections: Vec<String> = objection.into_iter().chain(blocking).chain(breakage).collect();
        Ok(match objections.is_empty() {
            true => Verdict::Passed,
            false => Verdict::Failed(failure(FailureKind::Rejected, objections.join("; "))),
        })
    }

    /// `results` are those of the checks that have just passed on these changes. They are not run again.
    pub(crate) async fn judge(
        &self,
        changes: &[FileChange],
        side: &TestSide,
        mut results: Vec<CheckResult>,
        is_draft: bool,
    ) -> Flow<(Vec<CheckResult>, Verdict)> {
        let earlier = self.measure_late(changes).await?;
        let (judge, mut required) = self.judge_of(&earlier, changes, side, is_draft);
        required.retain(|check| results.iter().all(|known| known.command != check.command));
        let verdict = judge.run(&required, &mut results).await?;
        Ok((results, verdict))
    }

    /// Gives what each check that these changes must pass showed before them.
    pub(super) async fn measure_late(&self, changes: &[FileChange]) -> Flow<BTreeMap<String, CheckResult>> {
        measure_late(self.checker, (&self.copy, &self.files), changes).await.map(|()| self.results_before())
    }

    /// Whether other leaves are still to come.
    pub(super) fn is_partial(&self) -> bool {
        self.log.read(|state| {
            let mut nodes = state.tree.nodes().iter().enumerate().rev();
            nodes.any(|(other, node)| other != self.index && node.is_leaf() && !node.status.is_settled())
        })
    }

    /// With the checks that these changes must pass.
    pub(super) fn judge_of<'j>(
        &'j self,
        latest_results: &'j BTreeMap<String, CheckResult>,
        changes: &'j [FileChange],
        side: &TestSide,
        is_draft: bool,
    ) -> (Judge<'j>, Vec<RequiredCheck>) {
        let Self { index, node, files, .. } = self;
        let found = self.checker.default_checks_of_changes(files, changes);
        let required =
            self.log.read(|state| required_checks(state, *index, &[state.defaults.clone(), found].concat()));
        let judge = Judge {
            checker: self.checker,
            files,
            latest_results,
            task: &node.task.instructions,
            tests: &node.task.tests,
            changes,
            may_drop_tests: side.may_drop_tests,
            is_blind: self.log.read(|state| state.tree[*index].method != Some(Method::Tools)),
            is_partial: self.is_partial(),
            draft_timeouts: is_draft.then(|| {
                node.failures.iter().filter(|failure| failure.kind == FailureKind::Slow).count() as u32
            }),
            limit: self.config.check_timeout,
        };
        (judge, required)
    }
}
