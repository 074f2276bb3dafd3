//! Making failures, and wording them for a model.

use divvy_diagnostics::fingerprint;
use divvy_task_model::{Failure, FailureKind};

/// A failure that no check's output explains.
pub fn failure(kind: FailureKind, summary: impl Into<String>) -> Failure {
    let summary: String = summary.into();
    let print =
        fingerprint([format!("{kind:?}").as_str(), if kind == FailureKind::GaveUp { "" } else { &summary }]);
    Failure::new(kind, summary.lines().next().unwrap_or_default().chars().take(400).collect(), print)
}

pub(crate) fn too_large() -> Failure {
    failure(
        FailureKind::TooLarge,
        "the task does not fit the model's window; load the model with a larger one",
    )
}

/// The lines that say what went wrong, without the log.
pub fn causes(failure: &Failure) -> &str {
    failure.detail.split("\n\n").next().filter(|causes| !causes.is_empty()).unwrap_or(&failure.summary)
}

/// A message names the flag that would lift a limit, as in ` (--max-steps)`. A model cannot use one.
pub fn without_flags(text: &str) -> String {
    let mut parts = text.split(" (--");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| {
        match part.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '-').strip_prefix(')') {
            Some(rest) => kept + rest,
            None => kept + " (--" + part,
        }
    })
}
