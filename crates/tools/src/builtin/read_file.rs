//! Files with line numbers.

use bstr::ByteSlice;
use divvy_llm_client::{Image, ImageError};
use serde_json::Value;

use super::list_dir::tree;
use super::number;
use super::row::{Builtin, answer};
use crate::context::shortened;
use crate::error::refuse;
use crate::replace::numbered_line;
use crate::{ToolContext, ToolError, ToolOutput};

const MAX_PATHS: usize = 8;

pub(super) const TOOL: Builtin = Builtin {
    name: "read_file",
    description: "Read a file or an image, or up to 8 paths.",
    arguments: "path? start_line?:integer end_line?:integer paths?:string[]",
    unlisted: "limit?:integer",
    is_read_only: true,
    ..Builtin::new(|arguments, context| answer(read_file(arguments, context)))
};

async fn read_file(arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let listed = arguments["paths"].as_array().into_iter().flatten();
    let paths: Vec<&str> = [&arguments["path"]].into_iter().chain(listed).filter_map(Value::as_str).collect();
    if !(1..=MAX_PATHS).contains(&paths.len()) {
        return refuse(format!("give `path`, or `paths` with at most {MAX_PATHS} files"));
    }
    if let [path] = paths[..] {
        if context.files().is_dir(path) {
            return tree(context, path, 2).map(ToolOutput::Text);
        }
        match Image::new(&context.files().read(path)?) {
            Ok(image) => return Ok(ToolOutput::Image(format!("{path} is an image."), image)),
            Err(ImageError::NoImage) => {}
            Err(error) => return refuse(format!("{path} {error}")),
        }
    }
    let files = paths.iter().map(|path| context.read(path)).collect::<Result<Vec<_>, _>>()?;
    if let Some((path, _)) = files.iter().find(|(_, content)| content.contains(&0)) {
        return refuse(format!("{path} is not text"));
    }
    let first = number(&arguments, "start_line").unwrap_or(1).saturating_sub(1);
    let end = number(&arguments, "end_line")
        .or(number(&arguments, "limit").map(|limit| first.saturating_add(limit)));
    let room = context.limit() / files.len();
    let shown = files
        .iter()
        .map(|(path, content)| show(context, path, content, first..end.unwrap_or(usize::MAX), room));
    Ok(ToolOutput::Text(shown.collect()))
}

fn show(
    context: &ToolContext,
    path: &str,
    content: &[u8],
    lines: std::ops::Range<usize>,
    room: usize,
) -> String {
    let count = content.lines().count();
    let mut text = format!("{path} ({count} lines)\n");
    let start: usize = content.lines_with_terminator().take(lines.start).map(<[u8]>::len).sum();
    let mut end = start;
    for (at, line) in content.lines_with_terminator().enumerate().take(lines.end).skip(lines.start) {
        let shown = numbered_line(at, line.trim_end_with(|c| c == '\n' || c == '\r'));
        if text.len() + shown.len() <= room {
            text += &shown;
            end += line.len();
            continue;
        }
        let is_too_long = at == lines.start;
        if is_too_long {
            text += &shortened(&shown, room / 2, "The line is too long; use run_bash.");
        }
        text += &format!("[Read on with start_line {}.]\n", at + 1 + usize::from(is_too_long));
        break;
    }
    context.note_read(path, content, start..end);
    text
}
