//! Calls written as tags: divvy's own `<tool><argument>`, Qwen's `<function=…>`, `<invoke name=…>` and GLM's pairs.
//!
//! Values are raw and may hold the very tags that enclose them. So the end of the call is found first, and
//! then its body is split.

use serde_json::{Map, Value};

use super::tag::Tag;
use super::{Fault, Found, Knows, envelope, insert_once, names_a_path};

const ARGUMENT_TAGS: &[&str] = &["parameter", "param", "arg", "argument"];
const WRAPPER_END: &str = "</tool_call>";
const MAX_ARGUMENTS: usize = 32;
const STRAY_TEXT: Fault =
    Fault::Malformed("each argument must stand between its own opening and closing tag");

/// Reads the call of `name` that `text` starts with. `tag` opens it.
pub(super) fn read(text: &str, tag: &Tag, name: &str) -> Found {
    let rest = &text[tag.len..];
    let attributes = if tag.name == name { tag.attributes.as_slice() } else { &[] };
    let attributes: Map<_, _> =
        attributes.iter().map(|(key, value)| (key.to_string(), Value::from(*value))).collect();
    if tag.self_closing {
        return Found::call(tag.len, name, Ok(Value::Object(attributes)));
    }
    if attributes.is_empty() && rest.trim_start().starts_with('{') {
        return envelope::read_arguments(rest, name).after(tag.len);
    }
    read_body(rest, tag.name, name, attributes).after(tag.len)
}

/// The same for divvy's own tags. A call whose closer was forgotten ends where the next one starts.
pub(super) fn read_own(text: &str, tag: &Tag, knows: Knows) -> Found {
    let (found, rest) = (read(text, tag, tag.name), &text[tag.len..]);
    if !matches!(found.calls, Err(Fault::Cut)) || !tag.attributes.is_empty() {
        return found;
    }
    let mut lines = rest.match_indices("\n<").map(|(at, _)| at + 1);
    let next = lines.find(|&at| {
        Tag::read(&rest[at..]).is_some_and(|next| knows(next.name) && !is_text_argument(next.name))
    });
    // A file's content may quote a call, and then only the closer shows that it is whole.
    match next
        .map(|at| &rest[..at])
        .filter(|body| ends_an_argument(body, tag.name) && !body.contains("<content>"))
    {
        Some(body) => Found::call(body.len(), tag.name, arguments(body, Map::new())).after(tag.len),
        None => found,
    }
}

/// Reads from just inside a call up to the closer of `element`.
pub(super) fn read_body(text: &str, element: &str, name: &str, given: Map<String, Value>) -> Found {
    match call_end(text, element) {
        Some((body, len)) => Found::call(len, name, arguments(&text[..body], given)),
        None => Found::fault(text.len(), Fault::Cut),
    }
}

/// The length of the call's body, without and with its closer.
fn call_end(text: &str, element: &str) -> Option<(usize, usize)> {
    let closer = format!("</{element}>");
    let plain = Tag::read(text.trim_start()).is_none();
    let mut nested = 0;
    let mut end: Option<(usize, usize)> = None;
    for (at, _) in text.match_indices('<') {
        let rest = &text[at..];
        if opens_a_call(rest, element) {
            if end.is_some() {
                break;
            }
            nested += 1;
        } else if let Some(after) = rest.strip_prefix(closer.as_str()) {
            let (body, this) = (&text[..at], (at, text.len() - after.len()));
            match end {
                _ if nested > 0 => nested -= 1,
                _ if after.starts_with(['"', '\'', '\\']) => {}
                None if plain => return Some(this),
                None if ends_an_argument(body, element) || ends_the_reply(after) => end = Some(this),
                // A second end with no call between: the first was part of a value.
                Some((_, len)) if ends_an_argument(body, element) && !is_only_tags(&text[len..at]) => {
                    end = Some(this);
                }
                _ => {}
            }
        } else if end.is_none() && nested == 0 && rest.starts_with(WRAPPER_END) {
            let after = &rest[WRAPPER_END.len()..];
            if after.trim_start().is_empty() && ends_an_argument(&text[..at], element) {
                return Some((at, text.len()));
            }
        }
    }
    end
}

fn opens_a_call(text: &str, element: &str) -> bool {
    text[1..].starts_with(element)
        && Tag::read(text).is_some_and(|tag| {
            let next = text[tag.len..].trim_start();
            let empty = next.strip_prefix("</").is_some_and(|closer| closer.starts_with(element));
            let glm = next[super::leading_name(next).len()..].trim_start().starts_with("<arg_key>");
            let labelled = tag.label().is_some() || !tag.attributes.is_empty();
            let opens = Tag::read(next).is_some() || empty || glm || next.starts_with('{');
            tag.name == element
                && !tag.self_closing
                && (opens || (labelled && text[tag.len..].starts_with('\n')))
        })
}

fn ends_an_argument(body: &str, element: &str) -> bool {
    let body = body.trim_end();
    match element {
        "function" | "invoke" => ARGUMENT_TAGS.iter().any(|tag| body.ends_with(&format!("</{tag}>"))),
        _ => body.strip_suffix('>').is_some_and(|body| {
            body.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c)).ends_with("</")
        }),
    }
}

fn ends_the_reply(after: &str) -> bool {
    let after = after.trim_start();
    after.is_empty() || after.starts_with(WRAPPER_END)
}

fn is_only_tags(text: &str) -> bool {
    text.len() < 100
        && text.split('>').map(str::trim).all(|piece| piece.is_empty() || piece.starts_with("</"))
}

pub(super) fn arguments(body: &str, mut map: Map<String, Value>) -> Result<Value, Fault> {
    let mut rest = body.trim_start();
    let first = Tag::read(rest);
    if !rest.is_empty() && map.is_empty() && first.is_none() {
        return Ok(Value::from(unframed(body, false)));
    }
    // In `<write_file path="a.html"><p>…` the body is the content, tags and all.
    if !rest.is_empty() && !map.is_empty() && first.is_none_or(|tag| !is_text_argument(tag.name)) {
        insert_once(&mut map, "content", Value::from(unframed(body, false)))?;
        return Ok(Value::Object(map));
    }
    let mut pending_key = None;
    for _ in 0..MAX_ARGUMENTS {
        if rest.is_empty() {
            return Ok(Value::Object(map));
        }
        let tag = Tag::read(rest).ok_or(STRAY_TEXT)?;
        let key = tag.label().filter(|_| ARGUMENT_TAGS.contains(&tag.name)).unwrap_or(tag.name);
        let (value, after) = split_value(&rest[tag.len..], &tag, key)?;
        match key {
            "arg_key" => pending_key = Some(value.trim()),
            "arg_value" => insert_once(&mut map, pending_key.take().ok_or(STRAY_TEXT)?, Value::from(value))?,
            _ => insert_once(&mut map, key, Value::from(unframed(value, tag.assigned.is_some())))?,
        }
        rest = after.trim_start();
    }
    Err(Fault::Malformed("it has too many arguments"))
}

fn is_text_argument(name: &str) -> bool {
    ["content", "old_string", "new_string"].contains(&name)
}

/// An argument's value, and the text after its closer.
fn split_value<'a>(text: &'a str, tag: &Tag, key: &str) -> Result<(&'a str, &'a str), Fault> {
    if tag.self_closing {
        return Ok(("", text));
    }
    // A path holds no tag, so it ends at the next one even if its closer was forgotten.
    if let Some(at) = text.find('<').filter(|at| names_a_path(key) && Tag::read(&text[*at..]).is_some()) {
        return Ok(text.split_at(at));
    }
    let closer = tag.closer();
    let mut open = 0_usize;
    let mut unbalanced = None;
    for (at, _) in text.match_indices('<') {
        if let Some(after) = text[at..].strip_prefix(closer.as_str()) {
            let next = after.trim_start();
            if next.is_empty() || Tag::read(next).is_some_and(|next| is_sibling(tag, &next)) {
                if open == 0 {
                    return Ok((&text[..at], after));
                }
                unbalanced = unbalanced.or(Some((&text[..at], after)));
            }
            open = open.saturating_sub(1);
        } else if text[at + 1..].starts_with(tag.name) {
            open += usize::from(
                Tag::read(&text[at..]).is_some_and(|inner| inner.name == tag.name && !inner.self_closing),
            );
        }
    }
    // The call is closed, so a last value that lacks its closer is whole, unless some other tag ends it.
    let forgotten = !text.contains(&closer) && !text.trim_end().ends_with('>') && open == 0;
    unbalanced.or(forgotten.then_some((text, ""))).ok_or(STRAY_TEXT)
}

fn is_sibling(tag: &Tag, next: &Tag) -> bool {
    match tag.name {
        "arg_value" => next.name == "arg_key",
        name if ARGUMENT_TAGS.contains(&name) => next.label().is_some(),
        _ => true,
    }
}

/// Drops one newline on each side. A value that starts on its tag's line keeps its last, except in Qwen's markup.
fn unframed(value: &str, qwen: bool) -> &str {
    let cdata = value.trim().strip_prefix("<![CDATA[").and_then(|inner| inner.strip_suffix("]]>"));
    let value = cdata.filter(|inner| !inner.contains("]]>")).unwrap_or(value);
    let newline = if value.starts_with("\r\n") { "\r\n" } else { "\n" };
    match value.strip_prefix(newline).or(qwen.then_some(value)) {
        Some(inner) => inner.strip_suffix(newline).unwrap_or(inner),
        None => value,
    }
}
