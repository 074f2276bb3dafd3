//! What a fresh context is told.

pub(crate) mod attached;
pub(crate) mod briefing;
pub(crate) mod excerpts;
pub(crate) mod guidance;
