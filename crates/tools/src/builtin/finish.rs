//! Handing the work in.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{spec, text};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct Finish;

#[async_trait]
impl Tool for Finish {
    fn spec(&self) -> ToolSpec {
        spec("finish", "The task is done.", &[("summary?", "string")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::Finish(text(&arguments, "summary").to_owned()))
    }
}
