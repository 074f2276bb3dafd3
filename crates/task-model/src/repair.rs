//! What a repair tells of its search.

use serde::{Deserialize, Serialize};

/// A line that may hold the bug.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SuspectLine {
    pub path: String,
    pub line: usize,
    pub code: String,
    /// The likeliest line has 1.
    pub score: f64,
}

/// Where a candidate came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// Another operator, name or argument, tried with no model. It only shows which line to ask about.
    Tweak,
    /// The model wrote a line anew.
    Line,
    Insertion,
    /// It wrote a few lines anew.
    Block,
}

/// A small change that was tried.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    pub path: String,
    pub line: usize,
    /// Empty where the code is only inserted.
    pub replaced: String,
    pub code: String,
    pub origin: Origin,
}

impl SuspectLine {
    pub fn new(path: &str, line: usize, code: &str, score: f64) -> Self {
        Self { path: path.to_owned(), line, code: code.to_owned(), score }
    }
}

impl Candidate {
    pub fn new(path: &str, line: usize, replaced: &str, code: &str, origin: Origin) -> Self {
        Self { path: path.to_owned(), line, replaced: replaced.to_owned(), code: code.to_owned(), origin }
    }
}
