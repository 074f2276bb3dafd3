//! What a fresh context is told.

pub(crate) mod briefing;
pub(crate) mod excerpts;
