//! Changes as data, so that the page need not guess which lines of a patch are headers.

use divvy_engine::{FileChange, Standing};
use serde_json::{Value, json};

use crate::App;
use crate::problem::Problem;

/// The patch as `diff`, and as `files`. Each file also says how it stands in the workspace.
pub(crate) fn diff(app: &App, session: &str, changes: &[FileChange]) -> Result<Value, Problem> {
    let patch = app.sessions.patch(session, changes)?;
    let mut files = files(&patch);
    for (file, change) in files.iter_mut().zip(changes.iter().filter(|change| !change.path.ends_with('/'))) {
        file["standing"] = Standing::of_file(change, &app.workdir).into();
    }
    Ok(json!({"diff": patch, "files": files}))
}

/// Of one of divvy's own patches. Each line of a hunk starts with a mark, so none can pass for a header.
pub(crate) fn files(patch: &str) -> Vec<Value> {
    let file = |text: &str| {
        let mut parts = text.split("\n@@");
        let mut header = parts.next().unwrap_or_default().lines();
        // The line holds the path twice.
        let paths = header.next().unwrap_or_default();
        let path = paths.get(paths.len().saturating_sub(" b/".len()) / 2 + " b/".len()..).unwrap_or(paths);
        let notes: Vec<&str> = header.filter(|line| !line.starts_with(['-', '+'])).collect();
        json!({"path": path, "notes": notes, "hunks": parts.map(hunk).collect::<Vec<_>>()})
    };
    format!("\n{patch}").split("\ndiff --git a/").skip(1).map(file).collect()
}

fn hunk(text: &str) -> Value {
    let mut lines = text.lines();
    let place = lines.next().unwrap_or_default().trim_matches(['@', ' ']);
    let line = |line: &str| {
        let kind = match line.chars().next() {
            Some('+') => "added",
            Some('-') => "removed",
            Some('\\') => "note",
            _ => "kept",
        };
        json!({"kind": kind, "text": line.get(1..).unwrap_or(line)})
    };
    json!({"place": place, "lines": lines.map(line).collect::<Vec<_>>()})
}
