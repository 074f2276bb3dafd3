//! Moving a file or folder.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{spec, text};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct MovePath;

#[async_trait]
impl Tool for MovePath {
    fn spec(&self) -> ToolSpec {
        spec("move_path", "Move.", &[("from", "string"), ("to", "string")])
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (from, to) = (text(&arguments, "from"), text(&arguments, "to"));
        context.files().rename(from, to)?;
        Ok(ToolOutput::Text(format!("Moved {from} to {to}.")))
    }
}
