//! The body of a skill, or a file that comes with it.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::{number, text};
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "skill",
    description: "Load a skill, or a file of it.",
    arguments: "name path? start_line?:integer",
    is_read_only: true,
    lack: |services| services.skills.is_empty().then_some("no skill is installed"),
    ..Builtin::new(|arguments, context| answer(load_skill(arguments, context)))
};

async fn load_skill(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let whole = context.services().skills.read(text(&arguments, "name"), text(&arguments, "path"))?;
    Ok(context.page(&whole, number(&arguments, "start_line")))
}
