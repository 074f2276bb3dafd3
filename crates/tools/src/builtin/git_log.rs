//! The latest commits.

use serde_json::Value;

use super::git_status::no_repository;
use super::row::{Builtin, answer};
use super::{number, text};
use crate::{ToolContext, ToolError};

const USUAL_COMMITS: usize = 10;
const MAX_COMMITS: usize = 200;

pub(super) const TOOL: Builtin = Builtin {
    name: "git_log",
    description: "List commits.",
    arguments: "limit?:integer path?",
    is_read_only: true,
    fits: |situation| situation.is_about_git(),
    ..Builtin::new(|arguments, context| answer(git_log(arguments, context)))
};

async fn git_log(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (workspace, path) =
        (context.workspace().to_owned(), context.files().resolve(text(&arguments, "path"))?);
    let limit =
        number(&arguments, "limit").filter(|&limit| limit > 0).unwrap_or(USUAL_COMMITS).min(MAX_COMMITS);
    let commits =
        super::blocking(move || divvy_workspace::git_log(&workspace, &path, limit).map_err(no_repository));
    Ok(context.listing(commits.await?.into_iter(), "There are no such commits.", "Give a path."))
}
