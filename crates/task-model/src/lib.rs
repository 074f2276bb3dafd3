//! divvy's task tree, contracts, events and policies, with no I/O.

mod change;
mod check;
mod path;

pub use change::{FileChange, FileKind, Version};
pub use check::{CheckResult, TestStatus};
pub use path::{PathError, normalise_path};
