//! How work fares at each of its hurdles.

use divvy_diagnostics::fingerprint;
use divvy_task_model::{Failure, FailureKind};

#[must_use]
pub(crate) enum Verdict {
    Passed,
    Failed(Failure),
}

impl Verdict {
    pub(crate) fn has_passed(&self) -> bool {
        matches!(self, Self::Passed)
    }
}

/// A failure that no check's output explains.
pub(crate) fn failure(kind: FailureKind, summary: impl Into<String>) -> Failure {
    let summary: String = summary.into();
    let print =
        fingerprint([format!("{kind:?}").as_str(), if kind == FailureKind::GaveUp { "" } else { &summary }]);
    Failure::new(kind, summary.lines().next().unwrap_or_default().chars().take(400).collect(), print)
}
