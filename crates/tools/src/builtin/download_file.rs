//! A file from the web, whole or not at all.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{spec, text};
use crate::error::refuse;
use crate::web::Query;
use crate::{Services, Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct DownloadFile;

#[async_trait]
impl Tool for DownloadFile {
    fn spec(&self) -> ToolSpec {
        spec("download_file", "Save a URL to a new file.", &[("url", "string"), ("path", "string")])
    }

    fn lack(&self, services: &Services) -> Option<&str> {
        services.web.is_none().then_some("it needs --web")
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (web, path) = (context.web()?, context.files().resolve(text(&arguments, "path"))?);
        if context.files().exists(&path) {
            return refuse(format!("`{path}` exists; give the path of a new file, or delete it first"));
        }
        let page = web.request(Query::get(text(&arguments, "url"))?).await?.successful()?;
        context
            .files()
            .write_any_size(&path, &page.body)
            .inspect_err(|_| _ = context.files().remove(&path, false))?;
        Ok(ToolOutput::Text(format!("Saved {} bytes to {path}.", page.body.len())))
    }
}
