//! The ways to find a change that passes: repair, drafts and tools.

pub(crate) mod agreement;
pub(crate) mod bug;
pub(crate) mod drafting;
pub(crate) mod drafts;
pub(crate) mod feedback;
pub(crate) mod formatting;
mod gains;
mod hand_in;
mod leader;
pub(crate) mod leaf;
mod proof;
pub(crate) mod proposal;
pub(crate) mod regression;
mod remarks;
pub(crate) mod repair;
pub(crate) mod spares;
mod suspicion;
pub(crate) mod targets;
pub(crate) mod tools;
pub(crate) mod wiring;
