//! The replies with which a careful model would make a given change: one file each, and then `finish`.

use divvy_engine::{Reply, ToolCall};
use serde_json::{Value, json};
use similar::TextDiff;

use super::script::call;
use crate::tree::Tree;

const CONTEXT_LINES: [usize; 4] = [2, 6, 20, 100];

pub(super) fn replies(before: &Tree, after: &Tree) -> Vec<Reply> {
    let change = |path: &str| -> ToolCall {
        let (old, new) = (before.text(path), after.text(path));
        match (old.is_empty(), after.0.contains_key(path)) {
            (_, false) => call("delete_path", &json!({"path": path})),
            (true, true) => call("write_file", &json!({"path": path, "content": new})),
            (false, true) => call("edit_file", &json!({"path": path, "edits": edits(&old, &new)})),
        }
    };
    let calls = before.differences(after).into_iter().map(|path| change(&path));
    let finish = call("finish", &json!({"summary": "The change is made."}));
    calls.chain([finish]).map(|call| Reply { tool_calls: vec![call], ..Reply::default() }).collect()
}

/// Each quotes as few lines as make it fit one place.
fn edits(old: &str, new: &str) -> Vec<Value> {
    let diff = TextDiff::from_lines(old, new);
    let (old_lines, new_lines): (Vec<&str>, Vec<&str>) =
        (diff.iter_old_slices().collect(), diff.iter_new_slices().collect());
    let with_context = |lines: usize| {
        let mut text = old.to_owned();
        let edit = |group: &Vec<similar::DiffOp>| {
            let (first, last) = (group.first()?, group.last()?);
            let quoted = old_lines[first.old_range().start..last.old_range().end].concat();
            let written = new_lines[first.new_range().start..last.new_range().end].concat();
            let fits_once = text.find(&quoted) == text.rfind(&quoted) && !quoted.trim().is_empty();
            text = text.replacen(&quoted, &written, 1);
            fits_once.then(|| json!({"old_string": quoted, "new_string": written}))
        };
        diff.grouped_ops(lines).iter().map(edit).collect::<Option<Vec<_>>>()
    };
    let whole = || vec![json!({"old_string": old, "new_string": new})];
    CONTEXT_LINES.into_iter().find_map(with_context).unwrap_or_else(whole)
}
