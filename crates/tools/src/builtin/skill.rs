//! The body of a skill, or a file that comes with it.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{number, spec, text};
use crate::{Services, Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct LoadSkill;

#[async_trait]
impl Tool for LoadSkill {
    fn spec(&self) -> ToolSpec {
        spec(
            "skill",
            "Load a skill, or a file of it.",
            &[("name", "string"), ("path?", "string"), ("start_line?", "integer")],
        )
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn lack(&self, services: &Services) -> Option<&str> {
        services.skills.is_empty().then_some("no skill is installed")
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let whole = context.services().skills.read(text(&arguments, "name"), text(&arguments, "path"))?;
        Ok(ToolOutput::Text(context.page(&whole, number(&arguments, "start_line"))))
    }
}
