//! A whole file.

use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::error::refuse;
use crate::guard::{added_to, elision, syntax_warning, unfenced};
use crate::near_paths::twin;
use crate::replace::{BOM, spliced};
use crate::{ToolContext, ToolError};

pub(super) const TOOL: Builtin = Builtin {
    name: "write_file",
    description: "Write a whole file.",
    arguments: "path content",
    ..Builtin::new(|arguments, context| answer(write_file(arguments, context)))
};

async fn write_file(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let path = context.files().resolve(text(&arguments, "path"))?;
    let new = unfenced(&path, text(&arguments, "content"));
    let old = if context.files().exists(&path) { context.read(&path)?.1 } else { Vec::new() };
    // What the user's project lacks, the attempt has made itself.
    let is_own = context.files().root() != context.workspace() && !context.workspace().join(&path).exists();
    if !is_own && !context.require_read(&path, &old)? {
        return refuse(format!("you have read only a part of {path}; change it with edit_file"));
    }
    let Ok(old_text) = str::from_utf8(&old) else {
        return refuse(format!("{path} is not UTF-8, and writing it whole would damage it; use edit_file"));
    };
    if let Some(line) = elision(new, old_text) {
        return refuse(format!("the line `{line}` leaves code out; write all of it, or use edit_file"));
    }
    if let Some([first, second, _, ..]) = added_to(&path, &old, new).filter(|_| !is_own).as_deref() {
        return refuse(format!(
            "this would remove {first}, {second} and all else from {path}. To add the code at its end, call edit_file \
                with only path and content. To replace the file, delete it first"
        ));
    }
    let content = if old.is_empty() {
        new.as_bytes().to_vec()
    } else {
        let start = if old.starts_with(BOM) { BOM.len() } else { 0 };
        spliced(&old, start..old.len(), &new.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    };
    if content == old && !old.is_empty() {
        return Ok(format!("{path} already has exactly this content, so nothing has changed."));
    }
    let twin = twin(context.files(), &path).filter(|_| !context.files().exists(&path));
    context.write(&path, &content, true)?;
    Ok(format!(
        "Wrote {path} ({} lines).{}{}",
        new.lines().count(),
        twin.map(|twin| format!(" It is a new file; did you mean {twin}?")).unwrap_or_default(),
        syntax_warning(&path, &old, &content)
    ))
}
