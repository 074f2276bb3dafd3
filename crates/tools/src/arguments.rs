//! Fitting a model's arguments to a tool's schema.

use serde_json::{Map, Value, json};

use crate::aliases::{ARGUMENTS, meanings, plain};
use crate::error::{ToolError, refuse};

/// Arguments of other agents' tools that change nothing here, with the values for which that holds. None stands for all.
const HARMLESS: &[(&str, &[&str])] = &[
    (
        "description explanation reason justification thought summary instruction instructions security_risk line_count",
        &[],
    ),
    ("line_numbers _n overwrite", &["true"]),
    ("append with_escalated_permissions require_user_approval is_input", &["false"]),
    ("mode", &["w", "write", "overwrite"]),
    ("encoding", &["utf-8", "utf8"]),
    ("output_mode", &["content"]),
    ("expected_replacements", &["1"]),
];

/// What becomes of an argument that a tool's schema lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unknown {
    Refused,
    /// The tool gets it, and may know it.
    Passed,
}

/// A schema from words such as `path` or `limit?:integer`. A `?` marks an optional one, and the usual type is string.
pub(crate) fn schema(arguments: &str) -> Value {
    let rows = || arguments.split_whitespace().map(|word| word.split_once(':').unwrap_or((word, "string")));
    let properties = rows().map(|(name, kind)| {
        let schema = match kind.strip_suffix("[]") {
            Some(item) => json!({"type": "array", "items": {"type": item}}),
            None if kind == "json" => json!({"type": ["string", "object", "array"]}),
            None => json!({"type": kind}),
        };
        (name.trim_end_matches('?'), schema)
    });
    let required: Vec<&str> = rows().map(|(name, _)| name).filter(|name| !name.ends_with('?')).collect();
    let mut schema = json!({"type": "object", "properties": properties.collect::<Value>()});
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

pub(crate) fn fit(arguments: Value, schema: &Value, unknown: Unknown) -> Result<Value, ToolError> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(arguments) };
    let given: Map<String, Value> = match arguments {
        Value::Object(named) => named,
        Value::Array(in_order) if in_order.len() > properties.len() => {
            return refuse("it has too many arguments");
        }
        Value::Array(in_order) => properties.keys().cloned().zip(in_order).collect(),
        only => {
            labelled(&only, properties).unwrap_or_else(|| properties.keys().cloned().zip([only]).collect())
        }
    };
    let mut fitted = Map::new();
    for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        let key = if properties.contains_key(&key) { key } else { plain(&key) };
        let name = [key.as_str()]
            .into_iter()
            .chain(meanings(ARGUMENTS, &key))
            .find(|name| properties.contains_key(*name));
        let Some(name) = name else {
            if unknown == Unknown::Passed {
                fitted.insert(key, value);
            } else if !is_harmless(&key, &value) {
                return refuse(format!("nothing was done, since there is no argument `{key}`"));
            }
            continue;
        };
        let value = typed(value, &properties[name])
            .ok_or_else(|| ToolError(format!("`{name}` must be of type {}", properties[name]["type"])))?;
        if fitted.insert(name.to_owned(), value.clone()).is_some_and(|earlier| earlier != value) {
            return refuse(format!("`{name}` is given twice"));
        }
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !fitted.contains_key(*name)) {
        Some(name) => refuse(format!("`{name}` is missing")),
        None => Ok(Value::Object(fitted)),
    }
}

fn is_harmless(key: &str, value: &Value) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned).to_lowercase();
    let covers = |(names, values): &(&str, &[&str])| {
        names.split(' ').any(|name| name == key) && (values.is_empty() || values.contains(&text.as_str()))
    };
    ["", "[]", "{}"].contains(&text.as_str()) || HARMLESS.iter().any(covers)
}

/// A text of which every line is `argument: value`.
fn labelled(text: &Value, properties: &Map<String, Value>) -> Option<Map<String, Value>> {
    let pair = |line: &str| {
        let (key, value) = line.trim().split_once(": ").filter(|(key, _)| properties.contains_key(*key))?;
        Some((key.to_owned(), serde_json::from_str::<String>(value).unwrap_or(value.to_owned()).into()))
    };
    let lines = text.as_str()?.trim().lines();
    lines
        .clone()
        .map(pair)
        .collect::<Option<Map<_, _>>>()
        .filter(|pairs| !pairs.is_empty() && pairs.len() == lines.count())
}

/// Markup has only strings, and models leave quotes off numbers.
fn typed(value: Value, schema: &Value) -> Option<Value> {
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("string", value @ (Value::Number(_) | Value::Bool(_))) => Some(Value::String(value.to_string())),
        ("string", Value::Array(_) | Value::Object(_)) => None,
        ("integer" | "number", Value::String(text)) => text.trim().parse().ok().map(Value::Number),
        ("boolean", Value::String(text)) => text.trim().to_lowercase().parse().ok().map(Value::Bool),
        ("object", Value::String(text)) => serde_json::from_str(&text).ok(),
        ("array", one @ Value::Object(_)) => Some(json!([one])),
        ("array", Value::String(text)) if schema["items"]["type"] == "object" => match text.trim() {
            "" => Some(json!([])),
            text => typed(serde_json::from_str(text).ok()?, schema).filter(Value::is_array),
        },
        ("array", Value::String(text)) => {
            Some(serde_json::from_str(&text).ok().filter(Value::is_array).unwrap_or_else(|| {
                text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()).collect()
            }))
        }
        (_, value) => Some(value),
    }
}
