//! Saying that the task cannot be done.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{spec, text};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct GiveUp;

#[async_trait]
impl Tool for GiveUp {
    fn spec(&self) -> ToolSpec {
        spec("give_up", "It cannot be done.", &[("reason?", "string")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::GiveUp(text(&arguments, "reason").to_owned()))
    }
}
