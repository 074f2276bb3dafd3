//! Judging an attempt's change, whichever method has made it. Start at `referee.rs`.

mod doubts;
mod formatting;
mod gains;
mod look;
pub(crate) mod new_tests;
mod proof;
pub(crate) mod referee;
mod review;
pub(crate) mod standard;
