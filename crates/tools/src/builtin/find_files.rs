//! Files by name.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::{number, text};
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "find_files",
    description: "Find files by glob.",
    arguments: "pattern",
    unlisted: "path? max_results?:integer",
    is_read_only: true,
    ..Builtin::new(|arguments, context| answer(find_files(arguments, context)))
};

async fn find_files(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let found = matching_files(context, text(&arguments, "path"), text(&arguments, "pattern"))?;
    Ok(context.listing(at_most(found, &arguments), "No file matches.", "Use a narrower pattern."))
}

/// No more lines than `max_results`, and then a word of the rest.
pub(super) fn at_most(
    lines: impl Iterator<Item = String>,
    arguments: &Value,
) -> impl Iterator<Item = String> {
    let most = number(arguments, "max_results").filter(|&most| most > 0).unwrap_or(usize::MAX);
    let marked = lines
        .enumerate()
        .map(move |(at, line)| if at < most { line } else { "[There are more.]".to_owned() });
    marked.take(most.saturating_add(1))
}

/// A glob without a slash matches the file's name, at any depth. An empty one matches all.
pub(super) fn matching_files(
    context: &ToolContext,
    folder: &str,
    glob: &str,
) -> Result<impl Iterator<Item = String> + use<>, ToolError> {
    let glob = match glob.trim().trim_start_matches("./") {
        "" => "**".to_owned(),
        inside if inside.ends_with('/') => format!("{inside}**"),
        path if path.contains('/') => path.to_owned(),
        name => format!("**/{name}"),
    };
    let built = globset::GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build();
    let matcher = built.map_err(|error| ToolError(error.to_string()))?.compile_matcher();
    // It may be meant from the folder, or from the root.
    let start = format!("{}/", context.files().resolve(folder)?);
    let matches = move |path: &str| {
        matcher.is_match(path) || path.strip_prefix(&start).is_some_and(|rest| matcher.is_match(rest))
    };
    Ok(context.files().walk(folder, None)?.filter(move |path| !path.ends_with('/') && matches(path)))
}
