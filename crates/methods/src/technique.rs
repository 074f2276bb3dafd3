//! What decides which methods, and which of their parts, are used.

use divvy_llm_client::{Model, Quirks};

/// Below this size, a model does better with one question than with tools.
const SMALL_MODEL: u64 = 3_500_000_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Repair and drafts first for a model under 3.5B, else tools. When one stalls, the next is tried.
    #[default]
    Auto,
    /// Wherever the target is known.
    Draft,
    Tools,
}

/// A part of the method, which can be left out to measure what it adds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Technique {
    /// Leaves made from the code, its tests and the files that the goal names.
    Survey,
    /// Keeping work that makes more tests pass.
    Gains,
    /// Docstring examples, the guard against lookups, and comparing drafts.
    Guards,
    /// The search for a change to a few lines. The three below are its parts.
    Repair,
    /// Changes that need no model.
    Tweaks,
    /// Asking for code to add before or after a line.
    Insertions,
    /// Asking for a few lines anew.
    Blocks,
}

/// `None` for a model of unknown size.
pub async fn is_small(model: &dyn Model) -> Option<bool> {
    let by_size = model.info().await.parameters.map(|size| size < SMALL_MODEL);
    Quirks::of(model.name()).drafts_first.then_some(true).or(by_size)
}
