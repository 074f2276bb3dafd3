//! Saying that the task cannot be done.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::{ToolContext, ToolError, ToolOutput};

pub(super) const TOOL: Builtin = Builtin {
    name: "give_up",
    description: "It cannot be done.",
    arguments: "reason?",
    is_read_only: true,
    ..Builtin::new(|arguments, context| answer(give_up(arguments, context)))
};

async fn give_up(arguments: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
    Ok(ToolOutput::GiveUp(text(&arguments, "reason").to_owned()))
}
