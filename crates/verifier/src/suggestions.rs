//! Mending a file as its compiler suggests. It is offered to embedders; the engine does not use it.

use std::io;
use std::ops::Range;
use std::time::Duration;

use divvy_workspace::{Files, Processes};
use serde_json::Value;

/// It shares its build with `cargo test`.
const BUILD: &str = "cargo test --no-run --message-format=json";
/// Mending one error often uncovers the next.
const ROUNDS: usize = 3;

/// Applies what rustc suggests for its errors in `path`, and says whether that changed anything.
/// Lines that `original` also has are never rewritten, so a signature is not bent to fit a wrong body.
pub async fn apply_suggestions(
    processes: &Processes,
    files: &Files,
    path: &str,
    original: &[u8],
    limit: Duration,
) -> io::Result<bool> {
    for round in 0..ROUNDS {
        let Ok(mut content) = files.read(path) else { return Ok(false) };
        let mut edits = suggested(&processes.run(BUILD, limit).await?.text, path);
        edits.retain(|(range, text)| {
            range.end <= content.len()
                && (text.starts_with("use ") || !is_on_old_line(&content, range.start, original))
        });
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        edits.dedup_by(|(later, _), (earlier, _)| later.start < earlier.end || later == earlier);
        if edits.is_empty() {
            return Ok(round > 0);
        }
        for (range, text) in edits.into_iter().rev() {
            content.splice(range, text.into_bytes());
        }
        files.write(path, &content).map_err(io::Error::other)?;
    }
    Ok(true)
}

fn is_on_old_line(content: &[u8], at: usize, original: &[u8]) -> bool {
    let is_end = |byte: &u8| *byte == b'\n';
    let start = content[..at].iter().rposition(is_end).map_or(0, |end| end + 1);
    let line = content[start..].split(is_end).next().unwrap_or_default();
    original.split(is_end).any(|old| old == line)
}

/// The first suggestion for each error, from cargo's lines of JSON.
fn suggested(log: &str, path: &str) -> Vec<(Range<usize>, String)> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let edit = |span: &Value| {
        let is_usable = span["file_name"].as_str()?.replace('\\', "/") == path
            && span["suggestion_applicability"] != "HasPlaceholders";
        let range = span["byte_start"].as_u64()? as usize..span["byte_end"].as_u64()? as usize;
        is_usable.then_some((range, span["suggested_replacement"].as_str()?.to_owned()))
    };
    let messages = log
        .lines()
        .flat_map(serde_json::from_str::<Value>)
        .filter(|line| line["message"]["level"] == "error");
    let first_help = |line: Value| {
        let helps = list(&line["message"]["children"]).into_iter();
        helps
            .map(|help| list(&help["spans"]).iter().filter_map(edit).collect::<Vec<_>>())
            .find(|edits| !edits.is_empty())
    };
    messages.filter_map(first_help).flatten().collect()
}
