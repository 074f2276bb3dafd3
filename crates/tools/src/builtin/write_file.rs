//! A whole file.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{spec, text};
use crate::error::refuse;
use crate::guard::{added_to, elision, if_broken, unfenced};
use crate::replace::{BOM, spliced};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct WriteFile;

#[async_trait]
impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        spec("write_file", "Write a whole file.", &[("path", "string"), ("content", "string")])
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = context.files().resolve(text(&arguments, "path"))?;
        let new = unfenced(&path, text(&arguments, "content"));
        let old = if context.files().exists(&path) { context.read(&path)?.1 } else { Vec::new() };
        if !context.require_read(&path, &old)? {
            return refuse(format!("you have read only a part of {path}; change it with edit_file"));
        }
        let Ok(old_text) = str::from_utf8(&old) else {
            return refuse(format!(
                "{path} is not UTF-8, and writing it whole would damage it; use edit_file"
            ));
        };
        if let Some(line) = elision(new, old_text) {
            return refuse(format!("the line `{line}` leaves code out; write all of it, or use edit_file"));
        }
        if let Some([first, second, _, ..]) = added_to(&path, &old, new).as_deref() {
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
            return refuse(format!("{path} already has exactly this content"));
        }
        context.write(&path, &content, true)?;
        Ok(ToolOutput::Text(format!(
            "Wrote {path} ({} lines).{}",
            new.lines().count(),
            if_broken(&path, &old, &content)
        )))
    }
}
