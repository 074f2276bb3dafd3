//! A part of a file.

use async_trait::async_trait;
use bstr::ByteSlice;
use divvy_diagnostics::foreign_text;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{number, spec, text};
use crate::arguments::{fit, schema};
use crate::error::refuse;
use crate::guard::{added_to, elision, if_broken};
use crate::replace::{by_anchor, by_lines, numbered, spliced};
use crate::{Tool, ToolContext, ToolError, ToolOutput};

const SHOWN_LINES: usize = 8;

pub(super) struct EditFile;

#[async_trait]
impl Tool for EditFile {
    fn spec(&self) -> ToolSpec {
        spec(
            "edit_file",
            "Replace exact text, or lines by content. To add a function, give only path and content.",
            &[
                ("path", "string"),
                ("old_string?", "string"),
                ("new_string?", "string"),
                ("edits?", "object[]"),
                ("start_line?", "integer"),
                ("end_line?", "integer"),
                ("content?", "string"),
            ],
        )
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (path, old) = context.read(text(&arguments, "path"))?;
        let whole = context.require_read(&path, &old)?;
        let mut content = old.clone();
        match arguments["edits"].as_array().filter(|edits| !edits.is_empty()) {
            None => {
                content = match addition(&path, &old, &arguments) {
                    Some(new) => appended(&old, new),
                    None => edited(&content, &arguments)?,
                }
            }
            Some(edits) => {
                let pair = schema(&[("old_string", "string"), ("new_string", "string")]);
                for (number, edit) in (1..).zip(edits) {
                    let result = fit(edit.clone(), &pair).and_then(|edit| edited(&content, &edit));
                    content = result
                        .map_err(|error| ToolError(format!("no edit was made. Edit {number}: {error}")))?;
                }
            }
        }
        if let Some(why) = foreign_text(&path, &old, &new_text(&arguments)) {
            return refuse(why);
        }
        context.write(&path, &content, whole)?;
        let first = old.lines().zip(content.lines()).take_while(|(old, new)| old == new).count();
        let shown = numbered(&content, first.saturating_sub(1)..first + SHOWN_LINES - 1);
        Ok(ToolOutput::Text(format!(
            "Edited {path}:{}. It now reads:\n{shown}{}",
            first + 1,
            if_broken(&path, &old, &content)
        )))
    }
}

/// All that the call would put into the file.
fn new_text(arguments: &Value) -> String {
    let edits = arguments["edits"].as_array().into_iter().flatten().chain([arguments]);
    edits.flat_map(|edit| [text(edit, "new_string"), text(edit, "content")]).collect()
}

/// New functions, and no word of where they go. Their own first line, which the file lacks, is no place.
fn addition<'a>(path: &str, old: &[u8], edit: &'a Value) -> Option<&'a str> {
    let new = match text(edit, "old_string").trim() {
        "" if number(edit, "start_line").is_none() => text(edit, "content"),
        anchor if !old.contains_str(anchor) && text(edit, "new_string").trim_start().starts_with(anchor) => {
            text(edit, "new_string")
        }
        _ => return None,
    };
    // An indented function belongs to a class, which the end of the file may not be in.
    let is_top_level = !new.trim_start_matches(['\r', '\n']).starts_with([' ', '\t']);
    (is_top_level && elision(new, "").is_none() && added_to(path, old, new).is_some()).then_some(new)
}

fn appended(old: &[u8], new: &str) -> Vec<u8> {
    let gap = if old.ends_with(b"\n") { "\n" } else { "\n\n" };
    spliced(old, old.len()..old.len(), &format!("{gap}{}\n", new.replace("\r\n", "\n").trim_matches('\n')))
}

fn edited(content: &[u8], edit: &Value) -> Result<Vec<u8>, ToolError> {
    let Some(new) = edit["new_string"].as_str().or(edit["content"].as_str()) else {
        return refuse("give `old_string` and `new_string`; or `start_line`, `end_line` and `content`");
    };
    if edit["content"].as_str().is_some_and(|other| !other.trim().is_empty() && other != new) {
        return refuse(
            "no edit was made, since `new_string` and `content` differ. To add a function, give only path and content",
        );
    }
    if let Some(line) = elision(new, &content.to_str_lossy()) {
        return refuse(format!("the line `{line}` leaves code out; write all of it"));
    }
    if new.contains('\u{fffd}') && !content.is_utf8() {
        return refuse("\u{fffd} stands for bytes that are not UTF-8; edit around them");
    }
    match (text(edit, "old_string"), number(edit, "start_line")) {
        ("", Some(first)) => by_lines(content, first, number(edit, "end_line").unwrap_or(first), new),
        ("", None) if edit["new_string"].is_null() => refuse(
            "`content` alone only adds a new function. For any other change give `old_string` and `new_string`",
        ),
        (old, _) => by_anchor(content, old, new),
    }
}
