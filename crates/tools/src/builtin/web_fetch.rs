//! A page, as text.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{blocking, number, spec, text};
use crate::web::Query;
use crate::{Services, Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct WebFetch;

#[async_trait]
impl Tool for WebFetch {
    fn spec(&self) -> ToolSpec {
        spec("web_fetch", "Read a page.", &[("url", "string"), ("start_line?", "integer")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn lack(&self, services: &Services) -> Option<&str> {
        services.web.is_none().then_some("it needs --web")
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let page = context.web()?.request(Query::get(text(&arguments, "url"))?).await?.successful()?;
        Ok(ToolOutput::Text(
            context.page(&blocking(move || page.readable()).await?, number(&arguments, "start_line")),
        ))
    }
}
