//! Which files differ from the last commit.

use divvy_workspace::{GitFile, git_files};
use serde_json::Value;

use super::row::{Builtin, answer};
use crate::{ToolContext, ToolError};

type Content = Option<Vec<u8>>;

/// The branch, and each file that may differ, with its content as the tools see it. A mirror has no repository of its own.
pub(super) fn versions(
    context: &ToolContext,
) -> Result<(String, impl Iterator<Item = (GitFile, Content)>), ToolError> {
    let own: Vec<String> = context.revisions().into_iter().flatten().map(|revision| revision.path).collect();
    let (branch, files) = git_files(context.workspace(), &own).map_err(no_repository)?;
    let open = files.into_iter().filter(|file| context.files().may_read(&file.path));
    Ok((
        branch,
        open.map(|file| {
            let now = context
                .files()
                .exists(&file.path)
                .then(|| context.files().read(&file.path).unwrap_or(vec![0]));
            (file, now)
        }),
    ))
}

pub(super) fn no_repository(error: String) -> ToolError {
    ToolError(format!("git cannot tell: {error}. Use the file tools"))
}

fn letter(old: &Content, new: &Content) -> char {
    match (old, new) {
        _ if old == new => ' ',
        (None, _) => 'A',
        (_, None) => 'D',
        _ => 'M',
    }
}

pub(super) const TOOL: Builtin = Builtin {
    name: "git_status",
    description: "List uncommitted files.",
    is_read_only: true,
    fits: |situation| situation.is_about_git(),
    ..Builtin::new(|arguments, context| answer(git_status(arguments, context)))
};

async fn git_status(_: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (branch, files) = versions(context)?;
    let lines = files.filter_map(|(file, now)| {
        match [letter(&file.committed, &file.staged), letter(&file.staged, &now)] {
            _ if file.is_conflicted => Some(format!("UU {}", file.path)),
            [' ', ' '] => None,
            [' ', 'A'] => Some(format!("?? {}", file.path)),
            [staged, unstaged] => Some(format!("{staged}{unstaged} {}", file.path)),
        }
    });
    Ok(format!(
        "## {branch}\n{}",
        context.listing(lines, "Nothing has changed.", "Use git_diff with a path.")
    ))
}
