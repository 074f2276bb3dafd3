//! What the model is told of how its latest edit stands.

use divvy_task_model::{CheckResult, Failure, FailureKind};

use crate::attempt::Look;
use crate::failure::{causes, without_flags};

const TOLD_BYTES: usize = 1500;

/// A failure in words for the model.
pub(super) fn told(failure: &Failure) -> String {
    let further = causes(failure).lines().filter(|cause| !failure.summary.contains(cause));
    let text = without_flags(&further.fold(failure.summary.clone(), |text, cause| text + "\n" + cause));
    match failure.kind {
        FailureKind::Checks => {
            format!("The checks were run, and fail:\n{}", &text[..text.floor_char_boundary(TOLD_BYTES)])
        }
        _ => format!("This would be turned down: {text}."),
    }
}

impl Look {
    /// The results, if every check was run whole and has passed.
    pub(super) fn passed(&self) -> Option<Vec<CheckResult>> {
        (self.failure.is_none() && !self.is_partial && !self.is_rewritten && !self.results.is_empty())
            .then(|| self.results.clone())
    }

    pub(super) fn words(&self) -> Option<String> {
        let words = match (&self.failure, self.results.is_empty(), self.is_partial) {
            (Some(failure), ..) => return Some(told(failure)),
            (None, true, false) => return None,
            (None, true, true) => "The checks are slow, so they will be run when you call finish.",
            (None, false, true) if self.results.iter().any(|result| !result.passed) => {
                "Nothing broke in the tests nearest to your change, but some fail as they did before. The others are slow, and will be run when you call finish."
            }
            (None, false, true) => {
                "The tests nearest to your change pass. The others are slow, and will be run when you call finish."
            }
            (None, false, false) if self.results.iter().any(|result| !result.passed) => {
                "The checks were run. Nothing broke, but some fail as they did before. If all of the task is done, call finish. If not, go on."
            }
            (None, false, false) => {
                "The checks were run, and pass. If all of the task is done, call finish. If not, go on."
            }
        };
        Some(words.to_owned())
    }
}
