//! Moving a file or folder.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "move_path",
    description: "Move.",
    arguments: "from to",
    ..Builtin::new(|arguments, context| answer(move_path(arguments, context)))
};

async fn move_path(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (from, to) = (text(&arguments, "from"), text(&arguments, "to"));
    context.files().rename(from, to)?;
    Ok(format!("Moved {from} to {to}."))
}
