//! One opening tag. Replies only look like XML: nothing in them is escaped, so no XML parser applies.

use super::leading_name;

/// Bounds the work at each `<`.
const MAX_LEN: usize = 400;

pub(super) struct Tag<'a> {
    pub(super) name: &'a str,
    /// The `x` of `<name=x>`.
    pub(super) assigned: Option<&'a str>,
    pub(super) attributes: Vec<(&'a str, &'a str)>,
    pub(super) self_closing: bool,
    pub(super) len: usize,
}

impl<'a> Tag<'a> {
    pub(super) fn read(text: &'a str) -> Option<Self> {
        let text = &text[..text.floor_char_boundary(MAX_LEN)];
        let name = leading_name(text.strip_prefix('<')?);
        if name.is_empty() {
            return None;
        }
        let mut rest = &text[1 + name.len()..];
        let mut tag = Self { name, assigned: None, attributes: Vec::new(), self_closing: false, len: 0 };
        if let Some((value, after)) = assignment(rest) {
            (tag.assigned, rest) = (Some(value), after);
        }
        loop {
            rest = rest.trim_start();
            if let Some(after) = rest.strip_prefix('>').or_else(|| rest.strip_prefix("/>")) {
                return Some(Self {
                    self_closing: rest.starts_with('/'),
                    len: text.len() - after.len(),
                    ..tag
                });
            }
            let key = leading_name(rest);
            let (value, after) = assignment(&rest[key.len()..])?;
            tag.attributes.push((key, value));
            rest = after;
        }
    }

    /// The `x` of `<name=x>` or `<name name="x">`.
    pub(super) fn label(&self) -> Option<&'a str> {
        self.assigned
            .or_else(|| self.attributes.iter().find(|(key, _)| *key == "name").map(|(_, value)| *value))
    }

    pub(super) fn closer(&self) -> String {
        format!("</{}>", self.name)
    }
}

fn assignment(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start().strip_prefix('=')?.trim_start();
    match text.chars().next()? {
        quote @ ('"' | '\'') => text[1..].split_once(quote),
        _ => Some(text.split_at(leading_name(text).len())),
    }
}
