//! Deleting a file or folder.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "delete_path",
    description: "Delete.",
    arguments: "path recursive?:boolean",
    ..Builtin::new(|arguments, context| answer(delete_path(arguments, context)))
};

async fn delete_path(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let path = text(&arguments, "path");
    context.files().remove(path, arguments["recursive"] == true)?;
    Ok(format!("Deleted {path}."))
}
