//! How a conversation with tools ends.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Finished(String),
    GaveUp(String),
    OutOfSteps,
    /// It kept making the same calls, with the same results.
    Stuck,
    Unreadable(String),
    TooLarge,
}
