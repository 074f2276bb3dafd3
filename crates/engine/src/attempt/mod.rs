//! One attempt at a leaf, by whichever method.

mod given;
pub(crate) mod steps;
