//! What a session's checks prove.

use itertools::Itertools;

use crate::shortfall::summarise;
use crate::{Evidence, NodeStatus, Outcome, Results, State, Status, Work};

impl State {
    /// The result of the session as it stands.
    pub fn outcome(&self, status: Status, reason: String) -> Outcome {
        let results = self.tree[0].results.iter().unique_by(|result| &result.command);
        let results = results.map(|result| summarise(result, self.baseline.get(&result.command)));
        let flaky = self
            .flaky
            .iter()
            .flat_map(|(check, tests)| tests.iter().chain(tests.is_empty().then_some(check)));
        Outcome {
            status,
            session: self.session.clone(),
            evidence: Evidence::None,
            changed: self.changes.keys().cloned().collect(),
            usage: self.usage.total,
            this_run: self.run_usage.total,
            reason,
            cause: None,
            kept: self.kept_summaries(),
            answer: String::new(),
            doubts: self.doubts().cloned().collect(),
            flaky: flaky.cloned().collect(),
            left_out: self.left_out.iter().cloned().collect(),
            refused: self.refusals.clone(),
            checks: results.collect(),
        }
    }

    /// About the work that was delivered.
    pub fn doubts(&self) -> impl Iterator<Item = &String> {
        self.tree
            .nodes()
            .iter()
            .filter(|node| node.status == NodeStatus::Passed)
            .flat_map(|node| &node.doubts)
    }

    /// All that the session knows of its work. It does not know which tests reach the changed functions.
    pub fn work(&self) -> Work {
        Work {
            failure: self.why_failed(),
            has_changes: !self.changes.is_empty(),
            edited_package: self.edited_package.clone(),
            unfinished: self.wanted_leaves().find_map(|node| node.unfinished.clone()),
            changed_tests: self.tree[0].changed_tests.clone(),
            has_doubt: self.doubts().next().is_some(),
            ..Work::default()
        }
    }

    pub fn results(&self) -> Results<'_> {
        let Self { baseline: before, flaky, reproduced, .. } = self;
        Results { before, after: &self.tree[0].results, flaky, reproduced }
    }

    fn why_failed(&self) -> Option<String> {
        let mut failed = self.tree.nodes().iter().filter(|node| node.status == NodeStatus::Failed);
        let first = failed.next().map(|node| match node.parent {
            Some(_) => format!("task `{}` failed: {}", node.task.id, node.summary),
            None => node.summary.clone(),
        });
        let more = Some(failed.count())
            .filter(|&count| count > 0)
            .map(|count| format!(" (and {count} more failed)"));
        (self.tree[0].status != NodeStatus::Passed)
            .then(|| first.unwrap_or_default() + &more.unwrap_or_default())
    }
}
