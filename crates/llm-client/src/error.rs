//! Model errors, classed by what the caller can do about them.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The prompt does not fit, or the server cut it. A smaller one may do.
    #[error("the prompt does not fit the model's context window")]
    Overflow { window: Option<u32> },
    /// The model takes no native tools, or the server cannot parse its calls. Calls as text may do.
    #[error("the model cannot make native tool calls: {0}")]
    NoNativeTools(String),
    #[error("the model cannot see images")]
    NoImages,
    /// A refused key, an unknown model, a rejected request: only other settings help.
    #[error("{cause}")]
    Refused { cause: String, mend: String },
    /// The tries are used up. It may work later.
    #[error("{0}")]
    Unavailable(String),
}
