//! Why a model could not be loaded.

use std::fmt::Display;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct LoadError {
    pub cause: String,
    /// What to do about it.
    pub mend: String,
}

impl LoadError {
    pub(crate) fn new(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { cause: cause.into(), mend: mend.into() }
    }

    /// The model's own files are at fault.
    pub(crate) fn unfit(cause: impl Display) -> Self {
        Self::new(
            format!("the model cannot be used: {cause}"),
            "name a whole chat model as a GGUF file or repository, or as safetensors of Llama, Qwen2, Qwen3, Granite or SmolLM3",
        )
    }
}

impl From<std::io::Error> for LoadError {
    fn from(error: std::io::Error) -> Self {
        Self::new(
            format!("the model could not be stored or read: {error}"),
            "check the free space and permissions of the cache folder",
        )
    }
}
