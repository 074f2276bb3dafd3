//! Lines by content.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use serde_json::Value;

use super::find_files::matching_files;
use super::{spec, text};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

const MAX_LINE: usize = 200;
const MAX_MATCHES: u64 = 1000;

pub(super) struct SearchFiles;

#[async_trait]
impl Tool for SearchFiles {
    fn spec(&self) -> ToolSpec {
        spec(
            "search_files",
            "Search text by regex.",
            &[("pattern", "string"), ("glob?", "string"), ("case_sensitive?", "boolean")],
        )
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let pattern = text(&arguments, "pattern");
        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(arguments["case_sensitive"] != true)
            .multi_line(true)
            .crlf(true)
            .line_terminator(None);
        // Models search for `name(` as it stands.
        let matcher = builder.build(pattern).or_else(|_| builder.fixed_strings(true).build(pattern));
        let matcher = matcher.map_err(|error| ToolError(error.to_string()))?;
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .max_matches(Some(MAX_MATCHES))
            .build();
        let matches =
            matching_files(context, text(&arguments, "path"), text(&arguments, "glob"))?.flat_map(|path| {
                let mut found = Vec::new();
                let sink = Lossy(|number, line| {
                    found.push(format!(
                        "{path}:{number}: {}",
                        line[..line.floor_char_boundary(MAX_LINE)].trim_end()
                    ));
                    Ok(true)
                });
                _ = searcher.search_slice(&matcher, &context.files().read(&path).unwrap_or_default(), sink);
                found
            });
        Ok(ToolOutput::Text(context.listing(
            matches,
            "No line matches.",
            "Use a narrower pattern, or a glob.",
        )))
    }
}
