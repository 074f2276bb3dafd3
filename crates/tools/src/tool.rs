//! The trait behind which every tool stands.

use async_trait::async_trait;
use divvy_llm_client::{Image, ToolSpec};
use serde_json::Value;

use crate::{Services, Situation, ToolContext, ToolError};

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Whether a call leaves every file as it was.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Why no call of it can work in this run.
    fn lack(&self, _services: &Services) -> Option<&str> {
        None
    }

    /// Whether it is worth its place in this task's prompt. It answers even where it is not.
    fn fits(&self, _situation: &Situation<'_>) -> bool {
        true
    }

    /// `arguments` is an object with the schema's names and types, and all that it requires.
    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolOutput {
    Text(String),
    /// With words that say what it is.
    Image(String, Image),
    /// The model says that the task is done, and how.
    Finish(String),
    GiveUp(String),
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
