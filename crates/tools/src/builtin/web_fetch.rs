//! A page, as text.

use serde_json::Value;

use super::row::{Builtin, answer, lacks_web};
use super::{blocking, number, text};
use crate::web::Query;
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "web_fetch",
    description: "Read a page.",
    arguments: "url start_line?:integer",
    is_read_only: true,
    lack: lacks_web,
    ..Builtin::new(|arguments, context| answer(web_fetch(arguments, context)))
};

async fn web_fetch(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let page = context.web()?.request(Query::get(text(&arguments, "url"))?).await?.successful()?;
    Ok(context.page(&blocking(move || page.readable()).await?, number(&arguments, "start_line")))
}
