//! A run's parts, and the loop that drives them.

mod conclusion;
pub(crate) mod driver;
pub(crate) mod parts;
mod review;
mod steering;
