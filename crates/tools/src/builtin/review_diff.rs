//! What a reviewer would object to in the changes so far.

use divvy_diagnostics::{Revision, review};
use divvy_workspace::uncommitted;
use serde_json::Value;

use super::row::{Builtin, answer};
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "review_diff",
    description: "Find slips in the changes.",
    arguments: "staged?:boolean",
    is_read_only: true,
    ..Builtin::new(|arguments, context| answer(review_diff(arguments, context)))
};

async fn review_diff(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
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
    Ok(context.listing(findings, &none, "Mend these first."))
}
