//! What is known of a bug before any line is ranked.

use std::ops::Range;

use divvy_verifier::Runs;

#[derive(Debug, Clone, Default)]
pub(crate) struct Bug {
    /// The user's words.
    pub(crate) report: String,
    /// By the runner's names for them. Empty where the check names none.
    pub(crate) failing: Vec<String>,
    /// The first failing test, if its source was found.
    pub(crate) test: Option<Function>,
    /// Functions that the failing tests may reach, the nearest first. They count where the runner gives no coverage.
    pub(crate) reached: Vec<(Function, Runs)>,
    /// Functions that the report names.
    pub(crate) named: Vec<Function>,
}

/// A file, and lines in it, counted from 1.
pub(crate) type Function = (String, Range<usize>);
