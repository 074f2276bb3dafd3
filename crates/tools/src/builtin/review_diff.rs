//! What a reviewer would object to in the changes so far.

use async_trait::async_trait;
use divvy_diagnostics::{Revision, review};
use divvy_llm_client::ToolSpec;
use divvy_workspace::uncommitted;
use serde_json::Value;

use super::spec;
use crate::{Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct ReviewDiff;

#[async_trait]
impl Tool for ReviewDiff {
    fn spec(&self) -> ToolSpec {
        spec("review_diff", "Find slips in the changes.", &[("staged?", "boolean")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let staged = arguments["staged"] == true;
        let revisions = match context.revisions().filter(|_| !staged) {
            Some(own) => own,
            None => {
                let files = uncommitted(context.workspace(), staged)
                    .map_err(|error| ToolError(format!("there is nothing to compare with: {error}")))?;
                let open = files.into_iter().filter(|(path, _)| context.files().resolve(path).is_ok());
                open.map(|(path, [old, new])| Revision::new(path, &old, &new)).collect()
            }
        };
        let findings =
            review(&revisions, &[], divvy_workspace::is_secrets_file).into_iter().map(|finding| finding.text);
        let none = format!("Nothing to object to in {} changed file(s).", revisions.len());
        Ok(ToolOutput::Text(context.listing(findings, &none, "Mend these first.")))
    }
}
