//! The models of a run, with their budget and the record of their calls.

pub(crate) mod budget;
pub(crate) mod meter;
pub(crate) mod replay;
pub(crate) mod roles;
mod speech;
