//! How tracked files differ from the index, or the index from the last commit.

use serde_json::Value;
use similar::TextDiff;

use super::git_status::versions;
use super::row::{Builtin, answer};
use super::text;
use crate::{ToolContext, ToolError};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

fn patch(path: &str, [old, new]: [Option<Vec<u8>>; 2]) -> String {
    let name = |side: &str, content: &Option<_>| {
        content.as_ref().map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"))
    };
    let (from, to) = (name("a", &old), name("b", &new));
    let [old, new] =
        [old, new].map(|content| String::from_utf8_lossy(&content.unwrap_or_default()).into_owned());
    if old != new && (old.contains('\0') || new.contains('\0')) {
        return format!("{path} differs, and is binary or too large");
    }
    TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(&old, &new)
        .unified_diff()
        .header(&from, &to)
        .to_string()
}

pub(super) const TOOL: Builtin = Builtin {
    name: "git_diff",
    description: "Show uncommitted changes.",
    arguments: "staged?:boolean path?",
    is_read_only: true,
    fits: |situation| situation.is_about_git(),
    ..Builtin::new(|arguments, context| answer(git_diff(arguments, context)))
};

async fn git_diff(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (within, staged) = (context.files().resolve(text(&arguments, "path"))?, arguments["staged"] == true);
    let files =
        versions(context)?.1.filter(|(file, _)| std::path::Path::new(&file.path).starts_with(&within));
    let patches = files.filter_map(|(file, now)| match staged {
        true => Some(patch(&file.path, [file.committed, file.staged])),
        false => file.staged.is_some().then(|| patch(&file.path, [file.staged, now])),
    });
    let lines = patches.flat_map(|patch| patch.lines().map(str::to_owned).collect::<Vec<_>>());
    let none = if staged {
        "Nothing is staged."
    } else {
        "No unstaged changes. git_status lists staged and new files."
    };
    Ok(context.listing(lines, none, "Give a path."))
}
