//! What the tests were seen to run.

use std::collections::HashMap;

/// How often each line is run, by path and line.
pub type Counts = HashMap<(String, usize), f64>;

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Coverage {
    /// How many failing tests were watched.
    pub failing: usize,
    /// By path and line, counted from 1. Only lines that a failing test runs.
    pub lines: HashMap<(String, usize), Runs>,
}

/// How many failing and passing tests run a line. Where a tool only counts executions, these are estimates.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Runs {
    pub failed: f64,
    pub passed: f64,
}

/// A function, by its file and its first line.
pub type Spot = (String, usize);
