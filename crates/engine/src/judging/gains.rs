//! Keeping work that makes more tests pass and breaks none, though its check still fails.

use std::collections::BTreeSet;

use divvy_methods::causes;
use divvy_task_model::{CheckResult, Failure, FileChange, Gain, is_load_failure};

use crate::judging::standard::Standard;

/// `None` unless it is better than the leaf's last.
pub(super) fn gain(
    standard: &Standard,
    changes: &[FileChange],
    results: &[CheckResult],
    failure: &Failure,
) -> Option<Gain> {
    let mut tests = BTreeSet::new();
    for result in results {
        let Some(before) = standard.results.get(&result.command) else { continue };
        if before.passing().any(|test| !result.passes(test)) {
            return None;
        }
        // Tests that the work itself added are no gain.
        let could_not_run = !before.passed
            && (before.tests.is_empty() || before.tests.keys().any(|test| is_load_failure(test)));
        let failed = |test: &&str| before.fails(test) || (could_not_run && !before.tests.contains_key(*test));
        tests.extend(result.passing().filter(failed).map(str::to_owned));
    }
    let is_better =
        standard.node.gain.as_ref().map_or(!tests.is_empty(), |gain| {
            tests.len() > gain.tests.len() && tests.is_superset(&gain.tests)
        });
    is_better.then(|| Gain { changes: changes.to_vec(), tests, causes: causes(failure).to_owned() })
}
