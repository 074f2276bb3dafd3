//! Changes that were kept aside, in words.

use divvy_engine::{KeptAttempt, Outcome, State};

use super::ending::listed;
use crate::Error;

/// The one that is worth offering after this result.
pub(crate) fn offered<'a>(state: &'a State, outcome: &Outcome) -> Option<&'a KeptAttempt> {
    let is_own = |best: &&KeptAttempt| outcome.kept.iter().any(|own| own.attempt == best.attempt);
    state.best_kept().filter(is_own).filter(|_| outcome.status != divvy_engine::Status::Applied)
}

pub(crate) fn kept_line(kept: &KeptAttempt) -> String {
    format!("attempt {} ({}): {}", kept.attempt, kept.task, listed(&kept.summary().paths))
}

/// One for each, under a heading.
pub(crate) fn kept_lines(state: &State) -> Vec<String> {
    let best = state.best_kept().map(|best| best.attempt);
    let line = |kept: &KeptAttempt| {
        format!("  {}{}", kept_line(kept), if Some(kept.attempt) == best { ", the best" } else { "" })
    };
    let heading = (!state.kept.is_empty())
        .then(|| "Kept aside, for `divvy diff --attempt N` and `divvy apply`:".to_owned());
    heading.into_iter().chain(state.kept.iter().map(line)).map(|line| super::clean(&line)).collect()
}

pub(crate) fn applied(kept: &KeptAttempt) -> String {
    format!("Applied {}.", kept_line(kept))
}

/// From what follows a chat's command.
pub(crate) fn attempt_number(text: &str) -> Result<Option<u32>, Error> {
    let number = Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose();
    number.map_err(|_| {
        Error::new(format!("`{}` is no attempt's number", text.trim()), "give one such as 1, or none")
    })
}
