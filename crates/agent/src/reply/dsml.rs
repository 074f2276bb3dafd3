//! DeepSeek's calls: tags in which a marker stands before each name, so no value can be taken for one.

use serde_json::{Map, Value};

use super::literal::Reader;
use super::tag::Tag;
use super::{Fault, Found, insert_once};

const STRAY_TEXT: Fault =
    Fault::Malformed("each argument must stand between its own opening and closing tag");

/// The call that `text` starts with, if it starts with one.
pub(super) fn read(text: &str) -> Option<Found> {
    let is_bar = |letter: char| "｜| ".contains(letter);
    let inside = text.strip_prefix('<')?;
    let name = inside.trim_start_matches(is_bar).strip_prefix("DSML")?.trim_start_matches(is_bar);
    let marker = &inside[..inside.len() - name.len()];
    let (tool, _, mut rest) = opening(text, marker, "invoke")?;
    let [end, closer] = ["invoke", "parameter"].map(|name| format!("</{marker}{name}>"));
    let mut arguments = Map::new();
    let read = loop {
        rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix(&end) {
            rest = after;
            break Ok(Value::Object(arguments));
        }
        let Some((key, is_text, body)) = opening(rest, marker, "parameter") else {
            break Err(if rest.contains(&end) { STRAY_TEXT } else { Fault::Cut });
        };
        let Some((value, after)) = body.split_once(&closer) else { break Err(Fault::Cut) };
        rest = after;
        let value = if is_text { Ok(value.into()) } else { Reader::new(value).value() };
        if let Err(fault) = value.and_then(|value| insert_once(&mut arguments, &key, value)) {
            break Err(fault);
        }
    };
    Some(Found::call(text.len() - rest.len(), &tool, read))
}

/// The label of the tag that `text` starts with, whether its value is plain text, and what follows the tag.
fn opening<'a>(text: &'a str, marker: &str, name: &str) -> Option<(String, bool, &'a str)> {
    let (inside, rest) = text.strip_prefix('<')?.strip_prefix(marker)?.split_once('>')?;
    let plain = format!("<{inside}>");
    let tag = Tag::read(&plain).filter(|tag| tag.name == name)?;
    Some((tag.label()?.to_owned(), !tag.attributes.contains(&("string", "false")), rest))
}
