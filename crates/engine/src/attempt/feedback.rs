//! What a draft is told about failures.

use divvy_task_model::{Failure, Node};

use super::targets::Aim;
use super::worker::Worker;
use crate::briefing::failing_now;

/// Errors of syntax, names and types.
const SLIPS: &[&str] = &[
    "SyntaxError",
    "IndentationError",
    "NameError",
    "UnboundLocalError",
    "ImportError",
    "ModuleNotFoundError",
    "ReferenceError",
    "error[E",
    ": error: ",
    "error TS",
    "undefined: ",
    "not used",
    "cannot use ",
    "mismatched types",
    "missing return",
];

pub(super) fn names_a_slip(causes: &str) -> bool {
    SLIPS.iter().any(|slip| causes.contains(slip))
}

pub(super) fn causes(failure: &Failure) -> &str {
    failure.detail.split("\n\n").next().filter(|causes| !causes.is_empty()).unwrap_or(&failure.summary)
}

/// Code that is shown comes with how it fails. Otherwise a small model does best when it hears of no failure.
pub(super) fn feedback(worker: &Worker<'_>, checks: &[String], node: &Node, aim: &Aim) -> String {
    match (node.failures.last(), &node.gain) {
        (Some(last), _) if !node.returned_checks.is_empty() => {
            format!("The checks now fail with:\n{}", causes(last))
        }
        _ if !aim.has_code => String::new(),
        (_, Some(gain)) => format!("The checks now fail with:\n{}", gain.causes),
        _ => failing_now(worker.run, checks, &node.task.tests),
    }
}
