//! Handing the work in.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::{ToolContext, ToolError, ToolOutput};

pub(super) const TOOL: Builtin = Builtin {
    name: "finish",
    description: "The task is done.",
    arguments: "summary?",
    is_read_only: true,
    ..Builtin::new(|arguments, context| answer(finish(arguments, context)))
};

async fn finish(arguments: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
    Ok(ToolOutput::Finish(text(&arguments, "summary").to_owned()))
}
