//! Attempts at a leaf, and the order in which the searches get their turns.

pub(crate) mod attempts;
pub(crate) mod methods;
pub(crate) mod steps;
