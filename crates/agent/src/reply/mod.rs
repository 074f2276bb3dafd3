//! Reads tool calls out of a model's reply, in whichever shape the model was trained to write them.
//!
//! A miss costs one more turn; a misreading damages a file. So whatever has two readings is refused.

mod dsml;
mod envelope;
mod intent;
mod literal;
mod markup;
mod quoted;
mod scan;
mod tag;
mod thinking;
mod tokens;

use serde_json::Value;

use literal::Reader;

/// A call as the model spelled it. The toolbox resolves its names and types.
#[derive(Debug, Clone, PartialEq)]
pub struct RawCall {
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Parsed {
    /// At least one whole call, in order.
    Calls(Vec<RawCall>),
    Prose,
    /// A call was meant but cannot be acted on. The text tells the model why.
    Unreadable(String),
}

/// Finds the calls in a reply. `knows` says whether a name is a tool's, which settles shapes that could be prose.
pub fn parse_reply(text: &str, knows: &dyn Fn(&str) -> bool) -> Parsed {
    let text = text.trim_start_matches('\u{feff}');
    intent::settle(text, scan::scan(text, knows))
}

/// A native call's arguments. Cut ones are an error.
pub(crate) fn parse_arguments(text: &str) -> Result<Value, String> {
    envelope::arguments_from_text(text).map_err(|fault| fault.to_string())
}

/// Models write a list of edits as a string, and seldom as strict JSON.
pub(crate) fn with_lists_read(mut arguments: Value) -> Value {
    if let Some(edits) = arguments.get_mut("edits")
        && let Some(text) = edits.as_str()
    {
        let mut reader = Reader::new(text);
        if let Some(list) = reader.value().ok().filter(|_| reader.rest().trim().is_empty()) {
            *edits = list;
        }
    }
    arguments
}

/// The thinking in a reply that makes calls, and its words before them, each without the model's marks.
pub(crate) fn before_calls<'a>(text: &'a str, knows: &dyn Fn(&str) -> bool) -> (&'a str, &'a str) {
    let scan = scan::scan(text, knows);
    let first = scan.sightings.first().map_or(text.len(), |call| call.span.start);
    let words = text.get(scan.answer_start..first).unwrap_or_default();
    let is_mark = |at: &usize| {
        words[at + 1..].starts_with(['|', '｜'])
            || words[*at..].split('>').next().is_some_and(|tag| tag.contains("call"))
    };
    let mark = words.match_indices('<').map(|(at, _)| at).find(is_mark);
    (thinking::inside(&text[..scan.answer_start]), words[..mark.unwrap_or(words.len())].trim())
}

/// What follows the model's thinking. An unclosed think block leaves nothing.
pub fn without_thinking(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    match scan::scan(text, &|name| name.contains('_')).answer_start {
        0 => text,
        start => text[start..].trim_start_matches(['\r', '\n']),
    }
}

/// The first whole JSON object outside thinking. A part of a cut or broken object is not one.
pub(crate) fn find_json(text: &str) -> Option<Value> {
    let mut rest = without_thinking(text);
    loop {
        rest = &rest[rest.find('{')?..];
        let mut reader = Reader::new(rest);
        match reader.value() {
            Ok(value) => return Some(serde_json::from_str(&rest[..reader.at]).unwrap_or(value)),
            Err(Fault::Cut) => return None,
            Err(_) if rest[..reader.at].contains(':') => rest = after_braces(rest)?,
            Err(_) => rest = &rest[reader.at..],
        }
    }
}

fn after_braces(text: &str) -> Option<&str> {
    let mut depth = 0;
    let (close, _) = text.match_indices(['{', '}']).find(|(_, brace)| {
        depth += if *brace == "{" { 1 } else { -1 };
        depth == 0
    })?;
    Some(&text[close + 1..])
}

/// Why a call cannot be acted on, in words for the model.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
enum Fault {
    #[error(
        "The call was cut off or never closed, so it was not run. Send it again, whole. If it is long, do less in one call."
    )]
    Cut,
    #[error("The call was not run: {0}. Send it again, corrected.")]
    Malformed(&'static str),
    #[error("The call was not run: it gives `{0}` twice. Send it again with one `{0}`.")]
    Twice(String),
}

/// What one shape made of the start of some text. No calls means data, which is passed over.
struct Found {
    len: usize,
    calls: Result<Vec<RawCall>, Fault>,
}

impl Found {
    fn call(len: usize, name: &str, arguments: Result<Value, Fault>) -> Self {
        Self { len, calls: arguments.map(|arguments| vec![RawCall { name: name.to_owned(), arguments }]) }
    }

    fn fault(len: usize, fault: Fault) -> Self {
        Self { len, calls: Err(fault) }
    }

    fn after(self, prefix: usize) -> Self {
        Self { len: prefix + self.len, ..self }
    }
}

type Knows<'a> = &'a dyn Fn(&str) -> bool;

/// The name of a tool or argument that `text` starts with; empty if none.
fn leading_name(text: &str) -> &str {
    let end = text.find(|c: char| !(c.is_ascii_alphanumeric() || "_-.".contains(c)));
    &text[..end.unwrap_or(text.len())]
}

fn names_a_path(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    key.ends_with("path") || ["file", "filename", "file_name"].contains(&key.as_str())
}

/// Adds an argument. Saying the same twice is harmless; two values are a choice that is not ours to make.
fn insert_once(map: &mut serde_json::Map<String, Value>, key: &str, value: Value) -> Result<(), Fault> {
    if map.get(key).is_some_and(|earlier| *earlier != value) {
        return Err(Fault::Twice(key.chars().take(40).collect()));
    }
    map.insert(key.to_owned(), value);
    Ok(())
}
