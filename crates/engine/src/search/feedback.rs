//! What a draft is told about failures.

use divvy_syntax::Language;
use divvy_task_model::{Failure, Node};

use crate::checks::checker::Checker;
use crate::context::briefing::failing_now;
use crate::search::targets::DraftTarget;

/// An error of syntax, a name or a type.
pub(super) fn is_error_of_form(causes: &str) -> bool {
    let mut errors = Language::all().flat_map(|language| language.conventions().errors_of_form);
    errors.any(|error| causes.contains(error))
}

pub(super) fn causes(failure: &Failure) -> &str {
    failure.detail.split("\n\n").next().filter(|causes| !causes.is_empty()).unwrap_or(&failure.summary)
}

/// Code that is shown comes with how it fails. Otherwise a small model does best when it hears of no failure.
pub(super) fn feedback(checker: &Checker, checks: &[String], node: &Node, target: &DraftTarget) -> String {
    match (node.failures.last(), &node.gain) {
        (Some(last), _) if !node.returned_checks.is_empty() => {
            format!("The checks now fail with:\n{}", causes(last))
        }
        _ if !target.has_code => String::new(),
        (_, Some(gain)) => format!("The checks now fail with:\n{}", gain.causes),
        _ => failing_now(checker, checks, &node.task.tests),
    }
}
