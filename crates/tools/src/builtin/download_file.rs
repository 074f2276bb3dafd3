//! A file from the web, whole or not at all.

use serde_json::Value;

use super::row::{Builtin, answer, lacks_web};
use super::text;
use crate::error::refuse;
use crate::web::Query;
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "download_file",
    description: "Save a URL to a new file.",
    arguments: "url path",
    lack: lacks_web,
    ..Builtin::new(|arguments, context| answer(download_file(arguments, context)))
};

async fn download_file(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (web, path) = (context.web()?, context.files().resolve(text(&arguments, "path"))?);
    if context.files().exists(&path) {
        return refuse(format!("`{path}` exists; give the path of a new file, or delete it first"));
    }
    let page = web.request(Query::get(text(&arguments, "url"))?).await?.successful()?;
    context
        .files()
        .write_any_size(&path, &page.body)
        .inspect_err(|_| _ = context.files().remove(&path, false))?;
    Ok(format!("Saved {} bytes to {path}.", page.body.len()))
}
