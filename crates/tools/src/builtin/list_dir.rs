//! What is in a folder, or a tree of folders.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{number, spec, text};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

const MAX_DEPTH: usize = 12;

pub(super) struct ListDir;

#[async_trait]
impl Tool for ListDir {
    fn spec(&self) -> ToolSpec {
        spec("list_dir", "List a folder.", &[("path?", "string"), ("depth?", "integer")])
    }

    fn unlisted_arguments(&self) -> &[(&str, &str)] {
        &[("recursive?", "boolean")]
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let usual = if arguments["recursive"] == true { MAX_DEPTH } else { 1 };
        tree(context, text(&arguments, "path"), number(&arguments, "depth").unwrap_or(usual))
            .map(ToolOutput::Text)
    }
}

/// A tree that does not fit loses its deepest levels, and not the end of the alphabet.
pub(super) fn tree(context: &ToolContext, folder: &str, depth: usize) -> Result<String, ToolError> {
    let (files, mut shown) = (context.files(), 1);
    let fits = |depth: usize| {
        let mut size = 0;
        files.walk(folder, Some(depth)).into_iter().flatten().all(|path| {
            size += path.len() + 1;
            size <= context.limit()
        })
    };
    while shown < depth.min(MAX_DEPTH) && fits(shown + 1) {
        shown += 1;
    }
    let listing = context.listing(
        files.walk(folder, Some(shown))?,
        "The folder is empty.",
        "Use find_files with a pattern.",
    );
    Ok(if shown < depth.min(MAX_DEPTH) {
        format!("{listing}[Deeper levels do not fit. List one folder.]")
    } else {
        listing
    })
}
