//! Repair that a small model can do: rank the lines, try many small changes to them, and keep the likeliest that passes.
//!
//! It knows nothing of sessions. Start reading at [`Search::run`].

mod agenda;
mod choice;
mod edit;
mod prompt;
mod ranking;
mod review;
mod search;
mod source;
mod symptom;

use std::ops::Range;

use divvy_verifier::Runs;

pub use choice::Repair;
pub use ranking::{rank, rank_unrun};
pub use search::{Found, Limits, RepairError, Search, Watcher};

/// What is known of a bug before any line is ranked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Bug {
    /// The user's words.
    pub report: String,
    /// By the runner's names for them. Empty where the check names none.
    pub failing: Vec<String>,
    /// The first failing test, if its source was found.
    pub test: Option<Function>,
    /// Functions that the failing tests may reach, the nearest first. They count where the runner gives no coverage.
    pub reached: Vec<(Function, Runs)>,
    /// Functions that the report names.
    pub named: Vec<Function>,
}

/// A file, and lines in it, counted from 1.
pub type Function = (String, Range<usize>);
