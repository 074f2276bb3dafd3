//! Pages about some words.

use itertools::Itertools;
use serde_json::Value;

use super::row::{Builtin, answer, lacks_web};
use super::{number, text};
use crate::{ToolContext, ToolError};

const USUAL_RESULTS: usize = 5;

pub(super) const TOOL: Builtin = Builtin {
    name: "web_search",
    description: "Search the web.",
    arguments: "query max_results?:integer",
    is_read_only: true,
    lack: lacks_web,
    ..Builtin::new(|arguments, context| answer(web_search(arguments, context)))
};

async fn web_search(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let words = Some(text(&arguments, "query").trim()).filter(|words| !words.is_empty());
    let results =
        context.web()?.search(words.ok_or(ToolError("`query` is empty; give some words".into()))?).await?;
    let count = number(&arguments, "max_results").filter(|&count| count > 0).unwrap_or(USUAL_RESULTS);
    let listed = results.into_iter().take(count).join("\n\n");
    Ok(context.listing(listed.lines().map(str::to_owned), "Nothing was found.", "Use other words."))
}
