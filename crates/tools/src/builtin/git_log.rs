//! The latest commits.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::git_status::no_repository;
use super::{number, spec, text};
use crate::{Situation, Tool, ToolContext, ToolError, ToolOutput};

const USUAL_COMMITS: usize = 10;
const MAX_COMMITS: usize = 200;

pub(super) struct GitLog;

#[async_trait]
impl Tool for GitLog {
    fn spec(&self) -> ToolSpec {
        spec("git_log", "List commits.", &[("limit?", "integer"), ("path?", "string")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn fits(&self, situation: &Situation<'_>) -> bool {
        situation.is_about_git()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (workspace, path) =
            (context.workspace().to_owned(), context.files().resolve(text(&arguments, "path"))?);
        let limit =
            number(&arguments, "limit").filter(|&limit| limit > 0).unwrap_or(USUAL_COMMITS).min(MAX_COMMITS);
        let commits = super::blocking(move || {
            divvy_workspace::git_log(&workspace, &path, limit).map_err(no_repository)
        });
        Ok(ToolOutput::Text(context.listing(
            commits.await?.into_iter(),
            "There are no such commits.",
            "Give a path.",
        )))
    }
}
