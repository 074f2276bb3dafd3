//! One attempt at a leaf, by whichever method.

pub(crate) mod ahead;
mod given;
pub(crate) mod steps;
