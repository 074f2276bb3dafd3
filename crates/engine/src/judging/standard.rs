//! What one attempt is measured against.

use std::collections::BTreeMap;

use divvy_task_model::{CheckResult, Evidence, FailureKind, FileChange, Habits, Method, Node, State, gained};

use crate::checks::checker::Checker;
use crate::checks::judge::Judge;
use crate::checks::required::{RequiredCheck, is_linter, required_checks};
use crate::checks::test_side::TestSide;
use crate::storage::log::Log;
use crate::workdir::copies::WorkCopy;

pub(crate) struct Standard {
    pub(crate) index: usize,
    /// As it was before this attempt.
    pub(crate) node: Node,
    pub(crate) method: Method,
    /// By command: what no check may fall below.
    pub(crate) results: BTreeMap<String, CheckResult>,
}

impl Standard {
    /// Only the results that this node's checks can need, since a large plan has thousands.
    pub(crate) fn of(state: &State, index: usize, method: Method) -> Self {
        let own =
            state.tree.lineage(index).flat_map(|node| node.task.checks.iter().chain(&node.returned_checks));
        let is_projects =
            |command: &&String| state.owners.get(*command).is_none_or(|owner| *owner == Evidence::Existing);
        let commands = own.chain(state.standing.keys().filter(is_projects)).chain(&state.defaults);
        let results =
            commands.filter_map(|command| Some((command.clone(), state.standing.get(command)?.clone())));
        Self { index, node: state.tree[index].clone(), method, results: results.collect() }
    }

    /// With the baselines that were taken only during this attempt.
    pub(super) fn results_before(&self, log: &Log) -> BTreeMap<String, CheckResult> {
        let mut results = self.results.clone();
        log.read(|state| {
            for check in state.defaults.iter().chain(state.contract.iter().flat_map(|own| &own.linters)) {
                if let Some(late) = state.baseline.get(check).filter(|_| !results.contains_key(check)) {
                    results.insert(check.clone(), late.clone());
                }
            }
        });
        results
    }

    /// Whether some check or test passes in `results` that did not before this attempt. Linters do not count.
    pub(crate) fn has_turned(&self, log: &Log, results: &[CheckResult]) -> bool {
        let earlier = self.results_before(log);
        let mut telling = results.iter().filter(|now| !log.read(|state| is_linter(state, &now.command)));
        telling.any(|now| earlier.get(&now.command).is_some_and(|before| gained(before, now, None)))
    }

    /// Whether other leaves are still to come.
    pub(super) fn is_partial(&self, log: &Log) -> bool {
        log.read(|state| {
            let mut nodes = state.tree.nodes().iter().enumerate().rev();
            nodes.any(|(other, node)| other != self.index && node.is_leaf() && !node.status.is_settled())
        })
    }

    /// With the checks that these changes must pass.
    pub(super) fn judge_of<'j>(
        &'j self,
        checker: &'j Checker,
        copy: &'j WorkCopy<'j>,
        latest_results: &'j BTreeMap<String, CheckResult>,
        changes: &'j [FileChange],
        side: &TestSide,
    ) -> (Judge<'j>, Vec<RequiredCheck>) {
        let (Self { index, node, method, .. }, log) = (self, &checker.workdir.log);
        let found = checker.default_checks_of_changes(&copy.files, changes);
        let required =
            log.read(|state| required_checks(state, *index, &[state.defaults.clone(), found].concat()));
        let Habits { is_blind, is_hasty, .. } = method.habits();
        let timeouts =
            node.failures.iter().filter(|failure| failure.kind == FailureKind::Slow).count() as u32;
        let mut judge = Judge::new(checker, copy, latest_results, &node.task, changes);
        (judge.may_drop_tests, judge.is_partial) = (side.may_drop_tests, self.is_partial(log));
        (judge.is_blind, judge.draft_timeouts) = (is_blind, is_hasty.then_some(timeouts));
        (judge, required)
    }
}
