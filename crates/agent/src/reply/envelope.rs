//! Calls written as JSON: which key holds the name, and which the arguments.

use serde_json::{Map, Value};

use super::literal::Reader;
use super::{Fault, Found, Knows, RawCall, leading_name};

const NAME_KEYS: &[&str] =
    &["tool", "tool_name", "function", "function_name", "action", "recipient_name", "name"];
const ARGUMENT_KEYS: &[&str] =
    &["arguments", "parameters", "args", "params", "input", "action_input", "tool_input", "tool_args"];
const WRAPPER_KEYS: &[&str] = &[
    "tool_calls",
    "tool_call",
    "tool_uses",
    "tool_use",
    "tool",
    "calls",
    "function",
    "function_call",
    "functionCall",
    "actions",
    "action",
];
const TRAILING_TEXT: Fault =
    Fault::Malformed("text follows its closing brace; write a quote inside a string as \\\"");

/// Reads the JSON that `text` starts with. If it is `announced` as a call, it must be one.
pub(super) fn read(text: &str, announced: bool, knows: Knows) -> Found {
    let mut reader = Reader::new(text);
    let calls = reader.value().and_then(|value| calls_in(value, knows));
    let len = reader.at;
    let calls = match calls {
        Ok(calls) if calls.is_empty() && announced => {
            Err(Fault::Malformed(r#"it must look like {"name": TOOL, "arguments": {…}}"#))
        }
        Ok(calls) if !calls.is_empty() => ended_cleanly(reader.rest()).map(|()| calls),
        Err(_) if !announced && !resembles_a_call(&text[..len], knows) => Ok(Vec::new()),
        calls => calls,
    };
    Found { len, calls }
}

/// Reads the arguments object that `text` starts with, for a call whose name stood before it.
pub(super) fn read_arguments(text: &str, name: &str) -> Found {
    let mut reader = Reader::new(text);
    let arguments =
        reader.value().and_then(|value| ended_cleanly(reader.rest()).and_then(|()| unwrapped(value)));
    Found::call(reader.at, name, arguments)
}

/// A quote right after the end means that an unescaped one ended a string early.
pub(super) fn ended_cleanly(rest: &str) -> Result<(), Fault> {
    let rest = rest.trim_start_matches(['}', ']', ')', ',', ';', ' ']);
    if rest.starts_with(['"', '\'', '\\']) { Err(TRAILING_TEXT) } else { Ok(()) }
}

fn resembles_a_call(text: &str, knows: Knows) -> bool {
    let words =
        || text.split(|c: char| !(c.is_alphanumeric() || "_-.".contains(c))).filter(|word| !word.is_empty());
    let names_a_tool =
        words().zip(words().skip(1)).any(|(key, name)| NAME_KEYS.contains(&key) && knows(name));
    names_a_tool || words().any(|word| word == "arguments" || word == "tool_calls")
}

pub(super) fn calls_in(value: Value, knows: Knows) -> Result<Vec<RawCall>, Fault> {
    let mut map = match value {
        Value::Object(map) => map,
        Value::Array(items) => {
            let calls: Result<Vec<_>, _> = items.into_iter().map(|item| calls_in(item, knows)).collect();
            return Ok(calls?.concat());
        }
        _ => return Ok(Vec::new()),
    };
    if let Some(key) = NAME_KEYS.iter().find(|key| map.get(**key).is_some_and(Value::is_string)) {
        let name =
            map.shift_remove(*key).as_ref().and_then(Value::as_str).unwrap_or_default().trim().to_owned();
        return Ok(named_call(name, map, knows)?.into_iter().collect());
    }
    if let Some(inner) = WRAPPER_KEYS.iter().find_map(|key| map.shift_remove(*key)) {
        return calls_in(inner, knows);
    }
    // Beside its arguments, a tool's name needs no known key.
    let tool = map.values().filter_map(Value::as_str).find(|name| knows(name)).map(str::to_owned);
    if let Some(name) = tool.filter(|_| map.len() == 2 && map.get("arguments").is_some_and(Value::is_object))
    {
        return Ok(named_call(name, map, knows)?.into_iter().collect());
    }
    let alone = map.len() == 1;
    match map.into_iter().next() {
        Some((name, arguments))
            if alone && arguments.is_object() && knows(&name) && !is_schema(&arguments) =>
        {
            Ok(vec![RawCall { name, arguments: unwrapped(arguments)? }])
        }
        _ => Ok(Vec::new()),
    }
}

fn named_call(name: String, mut rest: Map<String, Value>, knows: Knows) -> Result<Option<RawCall>, Fault> {
    let mut given: Vec<_> = ARGUMENT_KEYS.iter().filter_map(|key| rest.shift_remove(*key)).collect();
    given.dedup();
    if given.len() > 1 {
        return Err(Fault::Twice("arguments".to_owned()));
    }
    let arguments = match given.pop() {
        Some(arguments) if is_schema(&arguments) || name.is_empty() || leading_name(&name) != name => None,
        Some(arguments) => Some(unwrapped(arguments)?),
        None if knows(&name) && !rest.contains_key("description") => Some(Value::Object(rest)),
        None => None,
    };
    Ok(arguments.map(|arguments| RawCall { name, arguments }))
}

/// A tool's definition, echoed from the prompt.
fn is_schema(arguments: &Value) -> bool {
    arguments["type"] == "object" && arguments["properties"].is_object()
}

/// Takes arguments out of the strings and `arguments` keys that models and servers wrap them in.
fn unwrapped(value: Value) -> Result<Value, Fault> {
    match value {
        Value::Null => Ok(Value::Object(Map::new())),
        Value::String(text) if is_encoded(&text) => arguments_from_text(&text),
        Value::Object(mut map) if map.len() == 1 => {
            let wraps = |inner: &Value| inner.is_object() || inner.as_str().is_some_and(is_encoded);
            let key = ["arguments", "parameters"].into_iter().find(|key| map.get(*key).is_some_and(wraps));
            key.and_then(|key| map.shift_remove(key)).map_or(Ok(Value::Object(map)), unwrapped)
        }
        Value::Array(mut items) if items.len() == 1 && items[0].is_object() => unwrapped(items.remove(0)),
        value => Ok(value),
    }
}

fn is_encoded(text: &str) -> bool {
    let text = text.trim_start();
    text.is_empty() || text.trim_start_matches(['"', '\\']).starts_with('{')
}

pub(super) fn arguments_from_text(text: &str) -> Result<Value, Fault> {
    if text.trim().is_empty() {
        return Ok(Value::Object(Map::new()));
    }
    let mut reader = Reader::new(text);
    let value = reader.value()?;
    let rest = reader.rest().trim_matches(|c: char| c.is_whitespace() || "}]".contains(c));
    if rest.is_empty() { unwrapped(value) } else { Err(TRAILING_TEXT) }
}
