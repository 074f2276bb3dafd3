//! What is in a folder, or a tree of folders.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::{number, text};
use crate::{ToolContext, ToolError};

const MAX_DEPTH: usize = 12;

pub(super) const TOOL: Builtin = Builtin {
    name: "list_dir",
    description: "List a folder.",
    arguments: "path? depth?:integer",
    unlisted: "recursive?:boolean",
    is_read_only: true,
    ..Builtin::new(|arguments, context| answer(list_dir(arguments, context)))
};

async fn list_dir(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let usual = if arguments["recursive"] == true { MAX_DEPTH } else { 1 };
    tree(context, text(&arguments, "path"), number(&arguments, "depth").unwrap_or(usual))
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
