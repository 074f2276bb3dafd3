//! Calls that a model family's own markers announce, and calls written as Python.

use serde_json::{Map, Value};

use super::literal::{Reader, starts_with_keyword};
use super::tag::Tag;
use super::{Fault, Found, Knows, envelope, leading_name, markup};

/// What announces a call. After it comes JSON, markup, or a name and then its arguments.
const MARKERS: &[&str] = &[
    "<tool_call>",
    "<function_call>",
    "<tool_use>",
    "<toolcall>",
    "<TOOLCALL>",
    "<|tool_call|>",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<|python_start|>",
    "<|tool_call_start|>",
    "<|START_ACTION|>",
    "<|tool_call>call:",
    "<start_function_call>call:",
    "<|tool_call_begin|>",
    "<｜tool▁call▁begin｜>function<｜tool▁sep｜>",
    "<｜tool▁call▁begin｜>",
    "to=functions.",
];
/// What may stand between a name and its arguments.
const SEPARATORS: &[&str] = &[
    "[ARGS]",
    "<|channel|>commentary",
    "<|channel|>analysis",
    "<|constrain|>",
    "<|message|>",
    "<|tool_call_argument_begin|>",
    "<｜tool▁sep｜>",
    "Action Input",
    "Arguments",
    "```",
    "json",
    "code",
    ":",
];

/// Reads the call that a marker at the start of `text` announces. `None` if it is only mentioned, or wraps markup.
pub(super) fn read_announced(text: &str, knows: Knows) -> Option<Found> {
    let marker = MARKERS.iter().find(|marker| text.starts_with(**marker))?;
    let rest = text[marker.len()..].trim_start();
    let found = if rest.is_empty() {
        Found::fault(0, Fault::Cut)
    } else if opens_json(rest) {
        envelope::read(rest, true, knows)
    } else if rest.starts_with('[') {
        read_python_list(rest)?
    } else if Tag::read(rest).is_some_and(|tag| ["name", "tool_name"].contains(&tag.name)) {
        read_named_in_tags(rest, marker.trim_matches(['<', '>']), knows)
    } else {
        let name = leading_name(rest);
        read_named(rest).or_else(|| {
            let fault = if rest[name.len()..].trim_start().is_empty() { Fault::Cut } else { NO_ARGUMENTS };
            knows(name).then(|| Found::fault(name.len(), fault))
        })?
    };
    Some(found.after(text.len() - rest.len()))
}

const NO_ARGUMENTS: Fault = Fault::Malformed("the tool's name must be followed by its arguments");

pub(super) fn opens_json(text: &str) -> bool {
    text.strip_prefix('[').map_or(text, str::trim_start).starts_with('{')
}

/// A name, then its arguments as Python, JSON or GLM's pairs.
pub(super) fn read_named(text: &str) -> Option<Found> {
    let name = leading_name(text);
    let mut rest = &text[name.len()..];
    if name.is_empty() {
        return None;
    }
    if rest.starts_with('(') {
        return read_python(text);
    }
    // Call ids: Kimi's `:0` and Mistral's `[CALL_ID]a1b2`.
    if let Some(id) = rest.strip_prefix("[CALL_ID]").or_else(|| rest.strip_prefix(':')) {
        rest = &id[leading_name(id).len()..];
    }
    while let Some(after) = SEPARATORS.iter().find_map(|separator| rest.trim_start().strip_prefix(separator))
    {
        rest = after;
    }
    let next = rest.trim_start();
    let found = if next.starts_with('{') {
        envelope::read_arguments(rest, name)
    } else if next.starts_with("</tool_call>") || Tag::read(next).is_some_and(|tag| opens_an_argument(&tag)) {
        markup::read_body(rest, "tool_call", name, Map::new())
    } else {
        return None;
    };
    Some(found.after(text.len() - rest.len()))
}

fn opens_an_argument(tag: &Tag) -> bool {
    ["arg_key", "parameter"].contains(&tag.name)
}

/// `<name>tool</name><arguments>…</arguments>`, up to the closer of `element`.
fn read_named_in_tags(text: &str, element: &str, knows: Knows) -> Found {
    let Found { len, calls } = markup::read_body(text, element, element, Map::new());
    let calls = calls.and_then(|mut outer| {
        let mut calls = envelope::calls_in(outer.pop().map_or(Value::Null, |call| call.arguments), knows)?;
        for call in &mut calls {
            if let Some(body) = call.arguments.as_str() {
                call.arguments = markup::arguments(body, Map::new())?;
            }
        }
        Ok(calls)
    });
    Found { len, calls }
}

/// `tool(key='value')`. A call with variables for arguments is source code.
fn read_python(text: &str) -> Option<Found> {
    let name = leading_name(text);
    let inside = text[name.len()..].strip_prefix('(')?.trim_start();
    if name.is_empty() || !(starts_with_keyword(inside) || inside.starts_with(['"', '\'', '{', ')'])) {
        return None;
    }
    let mut reader = Reader::new(&text[name.len()..]);
    let arguments =
        reader.call_arguments().and_then(|value| envelope::ended_cleanly(reader.rest()).map(|()| value));
    Some(Found::call(name.len() + reader.at, name, arguments))
}

/// `[tool(…), tool(…)]`.
pub(super) fn read_python_list(text: &str) -> Option<Found> {
    let mut rest = text.strip_prefix('[')?.trim_start();
    let mut calls = Vec::new();
    while let Some(found) = read_python(rest) {
        let Ok(call) = found.calls else { return Some(found.after(text.len() - rest.len())) };
        calls.extend(call);
        rest = rest[found.len..].trim_start().trim_start_matches(',').trim_start();
    }
    let len = text.len() - rest.len();
    match rest.chars().next() {
        _ if calls.is_empty() => None,
        Some(']') => Some(Found { len: len + 1, calls: Ok(calls) }),
        Some(_) => Some(Found::fault(len, Fault::Malformed("the list of calls is not closed"))),
        None => Some(Found::fault(len, Fault::Cut)),
    }
}
