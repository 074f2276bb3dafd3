//! One pass over a reply, left to right. Whatever a shape has read is never read again as something else,
//! which keeps markup inside a value from counting, and the pass linear.

use std::ops::Range;

use super::tag::Tag;
use super::{Fault, Found, Knows, RawCall, dsml, envelope, leading_name, markup, thinking, tokens};

/// Tags that give the tool's name as `=name` or `name="…"`.
const CALL_TAGS: &[&str] = &["function", "invoke", "tool", "tool_call", "tool_use", "function_call"];
/// How a model starts to make up a tool's answer, and how it ends.
const RESULTS: &[(&str, &str)] = &[
    ("<tool_response>", "</tool_response>"),
    ("<tool_result>", "</tool_result>"),
    ("<function_results>", "</function_results>"),
    ("[TOOL_RESULTS]", "[/TOOL_RESULTS]"),
    ("[TOOL_RESULT]", "[END_TOOL_RESULT]"),
    ("<|tool_response>", "<tool_response|>"),
    ("Observation:", "\n"),
];
/// A call in tags may look as far as the end of the reply, so their number bounds the work.
const MAX_CALLS: usize = 100;
const MAX_UNKNOWN_TAGS: usize = 8;

/// A call, or an attempt at one.
pub(super) struct Sighting {
    pub(super) span: Range<usize>,
    pub(super) calls: Result<Vec<RawCall>, Fault>,
    /// In a shape that prose has no use for, and outside any fence.
    pub(super) explicit: bool,
}

#[derive(Default)]
pub(super) struct Scan {
    pub(super) sightings: Vec<Sighting>,
    /// Where the last thinking ends.
    pub(super) answer_start: usize,
}

struct Scanner<'a> {
    text: &'a str,
    knows: Knows<'a>,
    at: usize,
    scan: Scan,
    in_fence: bool,
    /// What follows a broken call or a made-up result rests on something that did not happen.
    halted: bool,
    calls_read: usize,
    unknown_tags: usize,
}

pub(super) fn scan(text: &str, knows: Knows) -> Scan {
    let scan = Scan::default();
    let mut scanner =
        Scanner { text, knows, at: 0, scan, in_fence: false, halted: false, calls_read: 0, unknown_tags: 0 };
    while let Some(next) = scanner.rest().chars().next() {
        let read = if next.is_whitespace() { None } else { scanner.step() };
        scanner.at += read.unwrap_or_else(|| leading_name(scanner.rest()).len()).max(next.len_utf8());
    }
    scanner.scan
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn before(&self) -> &'a str {
        &self.text[..self.at]
    }

    fn starts_line(&self) -> bool {
        let before = self.before().trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with(['\n', '>', '`']) || before.len() <= self.scan.answer_start
    }

    /// Reads whatever starts here, and gives its length.
    fn step(&mut self) -> Option<usize> {
        let rest = self.rest();
        if rest.starts_with('`') {
            return Some(self.code());
        }
        if !(rest.starts_with(['<', '[', '{', '◁']) || rest.starts_with("to=") || self.starts_line()) {
            return None;
        }
        self.thinking().or_else(|| self.made_up_result()).or_else(|| self.call())
    }

    fn thinking(&mut self) -> Option<usize> {
        let (before, rest) = (self.before(), self.rest());
        let len = if let Some(len) = thinking::closer_len(rest) {
            if thinking::is_quoted(before, &rest[len..]) {
                return None;
            }
            self.scan.sightings.clear();
            (self.halted, self.in_fence) = (false, false);
            len
        } else {
            let in_a_sentence = before.ends_with(' ')
                && Tag::read(rest).is_some_and(|tag| rest[tag.len..].starts_with([' ', ',', '.']))
                && !self.starts_line();
            if in_a_sentence || before.ends_with(['"', '\'']) {
                return None;
            }
            thinking::block_len(rest)?
        };
        self.scan.answer_start = self.at + len;
        Some(len)
    }

    fn made_up_result(&mut self) -> Option<usize> {
        let rest = self.rest();
        let (opener, closer) = RESULTS.iter().find(|(opener, _)| rest.starts_with(opener))?;
        self.halted |= !self.scan.sightings.is_empty();
        let body = rest[opener.len()..].split(closer).next().unwrap_or_default();
        Some(opener.len() + thinking::find_closer(body).unwrap_or(body.len()))
    }

    /// Passes over inline code and fenced source. A fence that starts like a call is read.
    fn code(&mut self) -> usize {
        let rest = self.rest();
        let inside = rest.trim_start_matches('`');
        let ticks = &rest[..rest.len() - inside.len()];
        if ticks.len() < 3 {
            let is_whole_reply = self.at == self.scan.answer_start && rest.trim_end().ends_with("}`");
            return match inside.find(['`', '\n']) {
                Some(end) if !is_whole_reply && inside[end..].starts_with(ticks) => end + 2 * ticks.len(),
                _ => ticks.len(),
            };
        }
        if std::mem::take(&mut self.in_fence) {
            return ticks.len();
        }
        let language = leading_name(inside);
        let body = &inside[language.len()..];
        let first = body.trim_start();
        self.in_fence = language.starts_with("tool")
            || first.starts_with(['{', '[', '<'])
            || (language.is_empty() && (self.knows)(leading_name(first)));
        ticks.len() + language.len() + if self.in_fence { 0 } else { fenced_len(body, ticks) }
    }

    fn call(&mut self) -> Option<usize> {
        if self.calls_read >= MAX_CALLS {
            return None;
        }
        let (found, explicit) =
            self.explicit_call().map(|found| (found, true)).or_else(|| Some((self.bare_call()?, false)))?;
        let Found { len, mut calls } = found;
        if calls.as_ref().is_ok_and(Vec::is_empty) {
            return Some(len);
        }
        self.calls_read += calls.as_ref().map_or(1, Vec::len);
        if self.calls_read >= MAX_CALLS {
            (calls, self.halted) = (Err(Fault::Malformed("the reply holds too many calls; make one")), false);
        }
        let span = self.at..self.at + len;
        if !self.halted && (explicit || !self.is_inside_a_sentence(span.end)) {
            self.halted = calls.is_err();
            self.scan.sightings.push(Sighting { span, calls, explicit: explicit && !self.in_fence });
        }
        Some(len)
    }

    fn is_inside_a_sentence(&self, end: usize) -> bool {
        let after = self.text[end..].trim_start_matches(['}', ']', ' ', '.', ',', ';']);
        let is_assigned = self.before().trim_end().ends_with(['=', '(']);
        is_assigned || (!self.starts_line() && after.starts_with(char::is_alphabetic))
    }

    fn explicit_call(&mut self) -> Option<Found> {
        let rest = self.rest();
        if let Some(found) = tokens::read_announced(rest, self.knows).or_else(|| dsml::read(rest)) {
            return Some(found);
        }
        let tag = Tag::read(rest)?;
        if let Some(name) = tag.label().filter(|_| CALL_TAGS.contains(&tag.name)) {
            let next = rest[tag.len..].trim_start();
            let is_call = next.is_empty() || next.starts_with(['<', '{']) || self.starts_line();
            return is_call.then(|| markup::read(rest, &tag, name));
        }
        if (self.knows)(tag.name) {
            let has_arguments =
                !tag.attributes.is_empty() || rest[tag.len..].trim_start().starts_with(['<', '{']);
            return (has_arguments || self.starts_line()).then(|| markup::read_own(rest, &tag, self.knows));
        }
        self.unknown_tool(&tag)
    }

    /// An element is taken for a call of a tool that does not exist if it is named like one, or is the whole reply.
    fn unknown_tool(&mut self, tag: &Tag) -> Option<Found> {
        let rest = self.rest();
        let is_wrapper = tag.name.contains("call") || tag.name.starts_with("tool");
        if is_wrapper || self.unknown_tags >= MAX_UNKNOWN_TAGS || !self.starts_line() {
            return None;
        }
        self.unknown_tags += 1;
        let found = markup::read(rest, tag, tag.name);
        let arguments = found.calls.as_ref().ok()?.first()?.arguments.as_object()?;
        let wraps_a_call = arguments
            .keys()
            .any(|key| (self.knows)(key) && key.contains('_') || CALL_TAGS.contains(&key.as_str()));
        let is_whole_reply = self.text[self.scan.answer_start..self.at].trim().is_empty()
            && rest[found.len..].trim().is_empty();
        let is_json = rest[tag.len..].trim_start().starts_with('{');
        (!wraps_a_call && !is_json && (tag.name.contains('_') || is_whole_reply)).then_some(found)
    }

    fn bare_call(&self) -> Option<Found> {
        let rest = self.rest();
        if tokens::opens_json(rest) {
            return Some(envelope::read(rest, false, self.knows));
        }
        // Indented, a Python call is a line of source.
        if !self.starts_line() || self.before().ends_with("  ") || self.before().ends_with('\t') {
            return None;
        }
        if rest.starts_with('[') {
            return tokens::read_python_list(rest);
        }
        let named = ["Action:", "print("]
            .iter()
            .find_map(|lead| rest.strip_prefix(lead))
            .map_or(rest, str::trim_start);
        let found = (self.knows)(leading_name(named)).then(|| tokens::read_named(named))??;
        Some(found.after(rest.len() - named.len()))
    }
}

/// The length of a fence's body and closer. A fence left open in thinking ends with the thinking.
fn fenced_len(body: &str, ticks: &str) -> usize {
    let (mut len, mut thinking_ends) = (0, None);
    for line in body.split_inclusive('\n') {
        if let Some(info) = line.trim().strip_prefix(ticks) {
            match thinking_ends {
                _ if info.trim_start_matches('`').is_empty() => return len + line.len(),
                Some(end) => return end,
                None => {}
            }
        } else if line.trim_end().ends_with(ticks) && !line.trim_end().ends_with(&format!(" {ticks}")) {
            return len + line.len();
        } else if thinking::closer_len(line).is_some() {
            if thinking_ends.is_some() {
                break;
            }
            thinking_ends = Some(len);
        }
        len += line.len();
    }
    thinking_ends.unwrap_or(len)
}
