//! One value of a JSON file.

use itertools::Itertools;
use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::context::shortened;
use crate::{ToolContext, ToolError};

const LISTED_KEYS: usize = 50;

pub(super) const TOOL: Builtin = Builtin {
    name: "json_query",
    description: "Get a value, such as items.0.name.",
    arguments: "path query?",
    is_read_only: true,
    fits: |situation| situation.speaks_of(&["json"]) && situation.has_file(&[".json"]),
    ..Builtin::new(|arguments, context| answer(json_query(arguments, context)))
};

async fn json_query(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (path, content) = context.read(text(&arguments, "path"))?;
    let document: Value =
        serde_json::from_str(String::from_utf8_lossy(&content).trim_start_matches('\u{feff}'))
            .map_err(|error| ToolError(format!("{path} is not JSON: {error}; look at it with read_file")))?;
    let (mut value, mut walked) = (&document, Vec::new());
    let query = text(&arguments, "query").trim();
    let mut rest =
        query.strip_prefix('$').filter(|rest| !rest.starts_with(char::is_alphabetic)).unwrap_or(query);
    while let Some((step, after)) = next_step(rest) {
        let inner = match value {
            Value::Array(items) => step.parse::<isize>().ok().and_then(|at| {
                items.get(if at < 0 { items.len().checked_add_signed(at)? } else { at as usize })
            }),
            _ => value.get(step),
        };
        let place = if walked.is_empty() { path.clone() } else { format!("`{}`", walked.join(".")) };
        value = inner.ok_or_else(|| ToolError(format!("{place} has no `{step}`. {}", contents(value))))?;
        walked.push(step);
        rest = after;
    }
    Ok(shortened(&value.to_string(), context.limit(), &format!("Go deeper. {}", contents(value))))
}

/// `name`, `[0]` or `["a.b"]`, and what follows it.
fn next_step(query: &str) -> Option<(&str, &str)> {
    let query = Some(query.trim_start_matches('.')).filter(|query| !query.is_empty())?;
    Some(match query.strip_prefix('[').map(|inner| inner.split_once(']').unwrap_or((inner, ""))) {
        Some((step, rest)) => (step.trim().trim_matches(['"', '\'']), rest),
        None => query.split_at(query.find(['.', '[']).unwrap_or(query.len())),
    })
}

fn contents(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            format!("Its {} keys: {}", fields.len(), fields.keys().take(LISTED_KEYS).join(", "))
        }
        Value::Array(items) => format!("It is a list of {}, counted from 0.", items.len()),
        _ => "It is a single value.".to_owned(),
    }
}
