//! What stops a run that only a person can mend.

use std::io;

use divvy_methods::Interruption;
use divvy_task_model::PlanError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct EngineError {
    pub cause: String,
    /// What to do about it.
    pub mend: String,
}

impl EngineError {
    pub fn new(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { cause: cause.into(), mend: mend.into() }
    }

    /// The same error, said of a file or a line.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { cause: format!("{place}: {}", self.cause), ..self }
    }
}

impl From<PlanError> for EngineError {
    fn from(error: PlanError) -> Self {
        let text = error.to_string();
        let (cause, mend) = text.rsplit_once("; ").unwrap_or((&text, "correct the plan"));
        Self::new(cause, mend)
    }
}

impl From<io::Error> for EngineError {
    fn from(error: io::Error) -> Self {
        Self::new(error.to_string(), "check the path, its permissions and the free space, then try again")
    }
}

/// Why a step did not reach its end.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The reason is with the [`Controller`](crate::Controller).
    Halted,
    Fatal(EngineError),
}

pub(crate) type Flow<T> = Result<T, Stop>;

impl<E: Into<EngineError>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Fatal(error.into())
    }
}

/// What the engine gives a method of working, and gets from it.
pub(crate) type MethodFlow<T> = Result<T, Interruption>;

impl From<Stop> for Interruption {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Halted => Self::Halted,
            Stop::Fatal(EngineError { cause, mend }) => Self::Fatal { cause, mend },
        }
    }
}
