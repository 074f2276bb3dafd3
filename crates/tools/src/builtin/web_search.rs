//! Pages about some words.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{number, spec, text};
use crate::{Services, Tool, ToolContext, ToolError, ToolOutput};

const USUAL_RESULTS: usize = 5;

pub(super) struct WebSearch;

#[async_trait]
impl Tool for WebSearch {
    fn spec(&self) -> ToolSpec {
        spec("web_search", "Search the web.", &[("query", "string"), ("max_results?", "integer")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn lack(&self, services: &Services) -> Option<&str> {
        services.web.is_none().then_some("it needs --web")
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let words = Some(text(&arguments, "query").trim()).filter(|words| !words.is_empty());
        let results = context
            .web()?
            .search(words.ok_or(ToolError("`query` is empty; give some words".into()))?)
            .await?;
        let count = number(&arguments, "max_results").filter(|&count| count > 0).unwrap_or(USUAL_RESULTS);
        let listed = results.into_iter().take(count).collect::<Vec<_>>().join("\n\n");
        Ok(ToolOutput::Text(context.listing(
            listed.lines().map(str::to_owned),
            "Nothing was found.",
            "Use other words.",
        )))
    }
}
