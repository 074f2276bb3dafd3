//! Cutting the goal into tasks, and vetting their checks.

pub(crate) mod cutting;
pub(crate) mod skeleton;
pub(crate) mod survey;
pub(crate) mod vetting;
