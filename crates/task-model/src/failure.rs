//! The ways in which an attempt can fail.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    Checks,
    /// The replies held no usable code or call.
    Unreadable,
    /// The change was refused before any check ran.
    Rejected,
    /// The checks pass, but the code fails its docstring or only knows the tests' answers.
    Suspect,
    /// A draft made the checks take far longer than before, but not yet `check_timeout`.
    Slow,
    GaveUp,
    OutOfSteps,
    /// The model kept making the same calls, with the same results.
    Stuck,
    OutOfTime,
    /// The task does not fit the model's window.
    TooLarge,
    /// A file changed in the workspace meanwhile.
    Conflict,
    /// A person turned the work down.
    Declined,
    /// A repair has tried all that it can think of.
    Exhausted,
}
