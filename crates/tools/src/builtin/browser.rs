//! The browser's tools, one row each.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::spec;
use crate::{Services, Tool, ToolContext, ToolError, ToolOutput};

/// Name, description and arguments.
#[derive(Clone, Copy)]
pub(super) struct BrowserTool(&'static str, &'static str, &'static [(&'static str, &'static str)]);

pub(super) const ALL: [BrowserTool; 5] = [
    BrowserTool("browser_navigate", "Open a page.", &[("url", "string")]),
    BrowserTool("browser_click", "Click, by CSS selector.", &[("selector", "string")]),
    BrowserTool(
        "browser_type",
        "Type into a field.",
        &[("selector", "string"), ("text", "string"), ("clear?", "boolean")],
    ),
    BrowserTool("browser_text", "Read the page.", &[("selector?", "string")]),
    BrowserTool(
        "browser_screenshot",
        "Look at the page, and save a PNG if a path is given.",
        &[("path?", "string")],
    ),
];

#[async_trait]
impl Tool for BrowserTool {
    fn spec(&self) -> ToolSpec {
        spec(self.0, self.1, self.2)
    }

    fn lack(&self, services: &Services) -> Option<&str> {
        services.browser.is_none().then_some("it needs --browser")
    }

    #[cfg_attr(not(feature = "browser"), expect(unused_variables))]
    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        match &context.services().browser {
            #[cfg(feature = "browser")]
            Some(program) => super::browser_actions::act(self.0, arguments, program, context).await,
            _ => Err(ToolError("the browser is off, until the user gives --browser. Use run_bash".into())),
        }
    }
}
