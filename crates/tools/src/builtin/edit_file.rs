//! A part of a file.

use bstr::ByteSlice;
use divvy_diagnostics::foreign_text;
use serde_json::Value;

use super::row::{Builtin, answer};
use super::{number, text};
use crate::arguments::{Unknown, fit, schema};
use crate::error::refuse;
use crate::guard::{added_to, elision, syntax_warning};
use crate::replace::{by_anchor, by_lines, everywhere, numbered, spliced};
use crate::{ToolContext, ToolError};

const SHOWN_LINES: usize = 8;

pub(super) const TOOL: Builtin = Builtin {
    name: "edit_file",
    description: "Replace exact text. To add a function, give only path and content.",
    arguments: "path old_string? new_string? replace_all?:boolean edits?:object[] content?",
    // A model that is shown these guesses the numbers of lines that it has seen without them.
    unlisted: "start_line?:integer end_line?:integer",
    ..Builtin::new(|arguments, context| answer(edit_file(arguments, context)))
};

async fn edit_file(mut arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (path, old) = context.read(text(&arguments, "path"))?;
    // Text that is quoted shows what is known of the file. A line's number does not.
    let is_by_number =
        number(&arguments, "start_line").is_some() && text(&arguments, "old_string").is_empty();
    let whole = if is_by_number { context.require_read(&path, &old)? } else { context.has_seen(&path) };
    let (mut content, mut places) = (old.clone(), 0);
    match listed_edits(&arguments)? {
        None => {
            (content, places) = match addition(&path, &old, &arguments) {
                Some(new) => (appended(&old, new), 1),
                None => edited(&content, &arguments)?,
            }
        }
        Some(edits) => {
            for (number, edit) in (1..).zip(&edits) {
                let (next, count) = edited(&content, edit).map_err(|error| failed_edit(number, &error))?;
                (content, places) = (next, places + count);
            }
            arguments["edits"] = edits.into();
        }
    }
    if is_by_number && divvy_syntax::is_source(&path) {
        content = reindented(&old, &arguments).unwrap_or(content);
    }
    if let Some(why) = foreign_text(&path, &old, &new_text(&arguments)) {
        return refuse(why);
    }
    context.write(&path, &content, whole)?;
    let first = old.lines().zip(content.lines()).take_while(|(old, new)| old == new).count();
    let shown = numbered(&content, first.saturating_sub(1)..first + SHOWN_LINES - 1);
    Ok(format!(
        "Edited {path}:{}{}. It now reads:\n{shown}{}",
        first + 1,
        if places > 1 { format!(" and {} more places", places - 1) } else { String::new() },
        syntax_warning(&path, &old, &content)
    ))
}

/// Models often leave out the indent of the lines that they replace. In the middle of a block, it cannot be meant.
fn reindented(old: &[u8], edit: &Value) -> Option<Vec<u8>> {
    let (first, new) =
        (number(edit, "start_line")?, edit["content"].as_str().or(edit["new_string"].as_str())?);
    let (last, file) = (number(edit, "end_line").unwrap_or(first), old.to_str_lossy());
    let replaced = file.lines().nth(first.checked_sub(1)?)?;
    let indent = replaced.strip_suffix(replaced.trim_start()).filter(|indent| !indent.is_empty())?;
    let next = file.lines().skip(last).find(|line| !line.trim().is_empty())?;
    // A line that opens or closes a block, or a label or directive, may well stand at the margin.
    let is_statement =
        |line: &str| line.starts_with(char::is_alphabetic) && !line.trim_end().ends_with([':', '{']);
    let indented: String = new.split_inclusive('\n').flat_map(|line| [indent, line]).collect();
    let is_misplaced = !new.is_empty() && new.lines().all(is_statement) && next.starts_with([' ', '\t']);
    by_lines(old, first, last, &indented).ok().filter(|_| is_misplaced)
}

fn failed_edit(number: usize, why: &dyn std::fmt::Display) -> ToolError {
    ToolError(format!("no edit was made. Edit {number}: {why}"))
}

/// The list in `edits`, if there is one, with each edit's names settled.
fn listed_edits(arguments: &Value) -> Result<Option<Vec<Value>>, ToolError> {
    let Some(edits) = arguments["edits"].as_array().filter(|edits| !edits.is_empty()) else {
        return Ok(None);
    };
    if ["old_string", "new_string", "content"].iter().any(|name| !text(arguments, name).is_empty()) {
        return refuse("no edit was made. Give either `edits`, or one edit by itself");
    }
    let one_edit = schema("old_string new_string replace_all?:boolean path?");
    let fitted = (1..).zip(edits).map(|(number, edit)| {
        let mut edit =
            fit(edit.clone(), &one_edit, Unknown::Refused).map_err(|error| failed_edit(number, &error))?;
        if !["", text(arguments, "path")].contains(&text(&edit, "path")) {
            return Err(failed_edit(number, &"it names another file; make a call for each"));
        }
        edit["replace_all"] = edit["replace_all"].as_bool().or(arguments["replace_all"].as_bool()).into();
        Ok(edit)
    });
    fitted.collect::<Result<_, _>>().map(Some)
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

/// Also says in how many places.
fn edited(content: &[u8], edit: &Value) -> Result<(Vec<u8>, usize), ToolError> {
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
        ("", Some(first)) => {
            Ok((by_lines(content, first, number(edit, "end_line").unwrap_or(first), new)?, 1))
        }
        ("", None) if edit["new_string"].is_null() => refuse(
            "`content` alone only adds a new function. For any other change give `old_string` and `new_string`",
        ),
        (old, _) if edit["replace_all"] == true => everywhere(content, old, new),
        (old, _) => Ok((by_anchor(content, old, new)?, 1)),
    }
}
