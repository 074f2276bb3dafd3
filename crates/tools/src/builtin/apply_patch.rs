//! Several edits to several files, all or none.

use bstr::ByteSlice;
use divvy_diagnostics::foreign_text;
use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::error::refuse;
use crate::guard::{elision, syntax_warning};
use crate::patch::{Action, FilePatch, Hunk, parse};
use crate::replace::spliced;
use crate::{ToolContext, ToolError};

/// One file as the patch will leave it.
struct Patched {
    /// `None` for a new file.
    from: Option<String>,
    path: String,
    old: Vec<u8>,
    /// `None` for one that goes.
    new: Option<Vec<u8>>,
}

pub(super) const TOOL: Builtin = Builtin {
    name: "apply_patch",
    description: "Edit files by a patch, from *** Begin Patch to *** End Patch.",
    arguments: "input",
    unlisted: "cwd?",
    // Only a model that was trained on it is told of it.
    fits: |_| false,
    ..Builtin::new(|arguments, context| answer(apply_patch(arguments, context)))
};

async fn apply_patch(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let mut all: Vec<Patched> = Vec::new();
    for patch in parse(text(&arguments, "input"))? {
        let patched = prepare(&patch, &mut all, context);
        all.push(patched.map_err(|why| ToolError(format!("no file was changed. {}: {why}", patch.path)))?);
    }
    let lines: Result<Vec<String>, _> = all.iter().map(|patched| write(patched, context)).collect();
    Ok(lines?.join("\n"))
}

/// Takes the file out of `earlier`, if the patch has come to it before.
fn prepare(
    patch: &FilePatch<'_>,
    earlier: &mut Vec<Patched>,
    context: &ToolContext,
) -> Result<Patched, ToolError> {
    let (files, path) = (context.files(), context.files().resolve(patch.path)?);
    let mut file = match earlier.iter().position(|other| other.path == path) {
        Some(at) => earlier.remove(at),
        None if files.exists(&path) => {
            let old = context.read(&path)?.1;
            Patched { from: Some(path.clone()), path, new: Some(old.clone()), old }
        }
        None => Patched { from: None, path, old: Vec::new(), new: None },
    };
    file.new = match (&patch.action, file.new.take()) {
        (Action::Add(_), Some(_)) if !context.has_seen(&file.path) => {
            return refuse("it exists, and you have not read all of it; use `*** Update File`");
        }
        (Action::Add(text), _) => Some(spliced(&file.old, 0..file.old.len(), text)),
        (_, None) => return refuse("it does not exist"),
        (Action::Delete, Some(_)) => {
            // A link goes itself, and not the file that it leads to.
            file.from = file.from.map(|from| if from == file.path { patch.path.to_owned() } else { from });
            None
        }
        (Action::Update { to, hunks }, Some(content)) => {
            let to = to.map(|to| files.resolve(to)).transpose()?.filter(|to| *to != file.path);
            if to.as_ref().is_some_and(|to| files.exists(to) || earlier.iter().any(|other| other.path == *to))
            {
                return refuse("the file that it is to be moved to exists");
            }
            file.path = to.unwrap_or(file.path);
            Some(updated(&file.path, content, hunks)?)
        }
    };
    Ok(file)
}

fn updated(path: &str, mut content: Vec<u8>, hunks: &[Hunk<'_>]) -> Result<Vec<u8>, ToolError> {
    let added: String = hunks.iter().map(Hunk::added).collect();
    if let Some(line) = elision(&added, &content.to_str_lossy()) {
        return refuse(format!("the line `{line}` leaves code out; write all of it"));
    }
    foreign_text(path, &content, &added).map_or(Ok(()), refuse)?;
    let mut line = 0;
    for (number, hunk) in (1..).zip(hunks) {
        (content, line) =
            hunk.apply(&content, line).map_err(|why| ToolError(format!("hunk {number}: {why}")))?;
    }
    Ok(content)
}

fn write(Patched { from, path, old, new }: &Patched, context: &ToolContext) -> Result<String, ToolError> {
    let Some(new) = new else {
        from.iter().try_for_each(|from| context.remove(from))?;
        return Ok(format!("Deleted {path}."));
    };
    let is_known = from.as_ref().is_none_or(|from| context.has_seen(from));
    let done = match from {
        None => "Added".to_owned(),
        Some(from) if from == path => "Edited".to_owned(),
        Some(from) => context.rename(from, path).map(|()| format!("Moved {from} to"))?,
    };
    context.write(path, new, is_known)?;
    Ok(format!("{done} {path}.{}", syntax_warning(path, old, new)))
}
