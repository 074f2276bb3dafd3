//! A run's parts, and the loop that drives them.

mod conclusion;
pub(crate) mod driver;
pub(crate) mod parts;
mod plan_review;
mod steering;
