//! What is in a folder.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{spec, text};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct ListDir;

#[async_trait]
impl Tool for ListDir {
    fn spec(&self) -> ToolSpec {
        spec("list_dir", "List a folder.", &[("path?", "string")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let entries = context.files().walk(text(&arguments, "path"), Some(1))?;
        Ok(ToolOutput::Text(context.listing(
            entries,
            "The folder is empty.",
            "Use find_files with a pattern.",
        )))
    }
}
