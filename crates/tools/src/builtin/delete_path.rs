//! Deleting a file or folder.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{spec, text};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct DeletePath;

#[async_trait]
impl Tool for DeletePath {
    fn spec(&self) -> ToolSpec {
        spec("delete_path", "Delete.", &[("path", "string"), ("recursive?", "boolean")])
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = text(&arguments, "path");
        context.files().remove(path, arguments["recursive"] == true)?;
        Ok(ToolOutput::Text(format!("Deleted {path}.")))
    }
}
