//! The one localiser: whether a leaf is about a bug, and which lines may hold it.

mod bug;
pub(crate) mod case;
pub(crate) mod ranking;
pub(crate) mod source;
mod suspects;
pub(crate) mod symptom;
mod traceback;

pub(crate) use bug::{Bug, Function};
pub use suspects::suspects;
pub use traceback::{FailingFunction, failing_function};
