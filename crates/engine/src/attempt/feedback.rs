//! What a draft is told about failures.

use divvy_agent::Target;
use divvy_task_model::{Failure, FailureKind, Node, Question};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;

use super::targets::Aim;
use super::worker::Worker;
use crate::briefing::failing_now;

/// Errors of syntax, names and types, which even a small model can mend once it is shown them.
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

pub(super) fn is_slip(failure: &Failure) -> bool {
    failure.kind == FailureKind::Checks && names_a_slip(causes(failure))
}

pub(super) fn names_a_slip(causes: &str) -> bool {
    SLIPS.iter().any(|slip| causes.contains(slip))
}

pub(super) fn causes(failure: &Failure) -> &str {
    failure.detail.split("\n\n").next().filter(|causes| !causes.is_empty()).unwrap_or(&failure.summary)
}

/// Code that is shown comes with how it fails. Otherwise a small model does best when it hears of no failure.
pub(super) fn feedback(
    worker: &Worker<'_>,
    checks: &[String],
    node: &Node,
    aim: &Aim,
    question: Question,
) -> String {
    let shows_code = question == Question::Repair || (aim.target == Target::File && aim.has_code);
    match (node.failures.last(), &node.gain) {
        (Some(last), _) if !node.returned_checks.is_empty() => {
            format!("The checks now fail with:\n{}", causes(last))
        }
        (_, Some(gain)) if shows_code => format!("The checks now fail with:\n{}", gain.causes),
        _ if shows_code => failing_now(worker.run, checks, &node.task.tests),
        (Some(last), _)
            if question == Question::Example
                || (aim.target == Target::File && question != Question::Plain) =>
        {
            match failing_line(causes(last), &worker.files) {
                Some(line) => format!("Take care with this case, which is easy to get wrong:\n{line}"),
                None => format!("An earlier try failed with:\n{}", causes(last)),
            }
        }
        _ => String::new(),
    }
}

/// The line of a test that a cause points at, as in `test_a.py:12: …`.
fn failing_line(causes: &str, files: &Files) -> Option<String> {
    causes.lines().find_map(|cause| {
        let (path, rest) = cause.split_once(':').filter(|(path, _)| is_test_path(path))?;
        let number: usize = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let line = files.read_text(path).ok()?.lines().nth(number.checked_sub(1)?)?.trim().to_owned();
        line.contains("assert").then_some(line)
    })
}
