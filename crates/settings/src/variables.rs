//! `${NAME}` and `${NAME:-default}` in the entries of MCP servers.
//!
//! `shellexpand` would also take a bare `$`, which passwords and scripts in these entries hold as text.

use std::collections::BTreeMap;

use serde_json::Value;

/// Fills in every text of the entry. The error is the name of a variable that is not set.
pub(crate) fn expand(entry: &mut Value, environment: &BTreeMap<String, String>) -> Result<(), String> {
    match entry {
        Value::String(text) => expanded(text, environment).map(|whole| *text = whole),
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand(item, environment)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| expand(field, environment)),
        _ => Ok(()),
    }
}

fn expanded(mut rest: &str, environment: &BTreeMap<String, String>) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, (inside, after))) =
        rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let value =
            environment.get(name).map(String::as_str).filter(|value| !value.is_empty() || default.is_none());
        text.extend([before, value.or(default).ok_or(name)?]);
        rest = after;
    }
    Ok(text + rest)
}
