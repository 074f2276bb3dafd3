//! What a session's checks prove.

use std::collections::BTreeSet;

use crate::{Evidence, NodeStatus, Outcome, State, Status, TestStatus};

impl State {
    /// The result of the session as it stands.
    pub fn outcome(&self, status: Status, reason: String) -> Outcome {
        let mut seen = BTreeSet::new();
        let results = self.tree[0].results.iter().filter(|result| seen.insert(&result.command));
        Outcome {
            status,
            session: self.session.clone(),
            evidence: if status == Status::Verified { self.evidence() } else { Evidence::None },
            changed: self.changes.keys().cloned().collect(),
            usage: self.usage.total,
            this_run: self.run_usage.total,
            reason,
            cause: None,
            kept: self.kept_summaries(),
            answer: String::new(),
            doubts: self.doubts().cloned().collect(),
            flaky: self
                .flaky
                .iter()
                .flat_map(|(check, tests)| tests.iter().chain(tests.is_empty().then_some(check)))
                .cloned()
                .collect(),
            checks: results
                .map(|result| crate::verdict::summarise(result, self.baseline.get(&result.command)))
                .collect(),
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

    /// The strongest owner of a check that failed before the work and passed in the root's final run.
    pub fn evidence(&self) -> Evidence {
        let proofs = self.tree[0].results.iter().filter_map(|result| {
            let owner = *self.owners.get(&result.command)?;
            let proves_nothing = owner == Evidence::Model && crate::is_placeholder_check(&result.command);
            let has_turned =
                crate::gained(self.baseline.get(&result.command)?, result, self.flaky.get(&result.command));
            (!proves_nothing && has_turned).then_some(owner)
        });
        let own_test_passes = self.tree[0].results.iter().any(|result| {
            let reproduced = self.reproduced.get(&result.command);
            result
                .tests_with(TestStatus::Passed)
                .any(|test| reproduced.is_some_and(|tests| tests.contains(test)))
        });
        let proofs = proofs.chain(own_test_passes.then_some(Evidence::Model));
        // With nothing changed, a check that turned is flaky, or was mended by someone else.
        proofs.max().filter(|_| !self.changes.is_empty() && self.edited_package.is_none()).unwrap_or_default()
    }
}
