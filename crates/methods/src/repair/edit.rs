//! A candidate change: some lines of a file, and what takes their place.

use std::ops::Range;

use divvy_syntax::{
    Item, Kind, TokenKind, Tweak, outline, syntax_errors, tokens, with_imports, with_line_ends_of,
};
use itertools::Itertools;

use crate::locate::source::{Source, dedented, indent_of};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Edit {
    /// Empty where the text is only inserted.
    pub(crate) lines: Range<usize>,
    /// Whole lines, with their indent.
    pub(crate) text: String,
}

impl Edit {
    pub(crate) fn of_tweak(source: &Source, lines: &Range<usize>, tweak: &Tweak) -> Self {
        let Tweak { span: part, text, .. } = tweak;
        let whole = source.span(lines);
        let (before, after) =
            (source.slice(whole.start..part.start), source.slice(part.end.min(whole.end)..whole.end));
        Self { lines: lines.clone(), text: format!("{before}{text}{after}") }
    }

    /// The file with this change.
    pub(crate) fn applied(&self, source: &Source) -> Vec<u8> {
        let span = source.span(&self.lines);
        let (before, after) = (&source.bytes[..span.start], &source.bytes[span.end..]);
        let mark = if span.start == 0 && !span.is_empty() && source.bytes.starts_with("\u{feff}".as_bytes()) {
            "\u{feff}"
        } else {
            ""
        };
        let lead = if before.is_empty() || before.ends_with(b"\n") { mark } else { "\n" };
        [before, with_line_ends_of(&source.bytes, &[lead, &self.text].concat()).as_bytes(), after].concat()
    }

    /// The same, with any standard import that the new text needs.
    pub(crate) fn applied_with_imports(&self, source: &Source) -> Vec<u8> {
        let (content, language) = (self.applied(source), source.language);
        let imported = with_imports(language, &content, Vec::new());
        let is_for_this =
            imported != content && with_imports(language, &source.bytes, Vec::new()) == source.bytes;
        if is_for_this { imported } else { content }
    }

    /// The ways to read a model's code for these lines, of which the first is as it stands. Models repeat the lines
    /// around the change, or go on to write them anew.
    pub(crate) fn readings(source: &Source, lines: &Range<usize>, indent: &str, reply: &str) -> Vec<Self> {
        let code = reindented(&without_new_comments(source, reply), indent);
        let mut new: Vec<&str> = code.split_inclusive('\n').filter(|line| !line.trim().is_empty()).collect();
        let old = |line: usize| source.text(&(line..line + 1));
        if new.len() > 1 && lines.start > 1 && new[0].trim() == old(lines.start - 1).trim() {
            new.remove(0);
        }
        let following: Vec<usize> =
            (lines.end..source.end()).filter(|&line| !old(line).trim().is_empty()).take(new.len()).collect();
        let mut readings = Vec::new();
        if let Some(&next) = following.first() {
            // Up to where it takes up the old text again, which it may have indented anew.
            let repeat = new.iter().skip(1).position(|line| line.trim() == old(next).trim()).map(|at| at + 1);
            if let Some(at) = repeat {
                let repeated = new[at..]
                    .iter()
                    .zip(&following)
                    .take_while(|(line, old_line)| line.trim() == old(**old_line).trim());
                let end = repeated.last().map_or(lines.end, |(_, line)| line + 1);
                readings.push(Self { lines: lines.start..end, text: new.concat() });
                if new[at] == old(next) {
                    readings.push(Self { lines: lines.clone(), text: new[..at].concat() });
                }
            }
        }
        // A head with no block of its own is meant to guard what follows.
        let guarded = source
            .statements
            .iter()
            .find(|statement| lines.is_empty() && statement.lines.start == lines.start);
        if let Some(guarded) =
            guarded.filter(|_| readings.is_empty() && new.last().is_some_and(|last| last.ends_with(":\n")))
        {
            let step = if indent.starts_with('\t') { "\t" } else { "    " };
            let block: String = guarded
                .whole_lines
                .clone()
                .map(|line| format!("{step}{}", old(line)).trim_end().to_owned() + "\n")
                .collect();
            readings.push(Self { lines: guarded.whole_lines.clone(), text: new.concat() + &block });
        }
        if readings.is_empty() && !new.is_empty() {
            readings.push(Self { lines: lines.clone(), text: new.concat() });
            readings.extend(
                (new.len() > 1 && lines.len() == 1)
                    .then(|| Self { lines: lines.clone(), text: new[0].to_owned() }),
            );
        }
        readings.retain(|edit| edit.parses(source) && !edit.defines_twice(source));
        readings
    }

    /// A model that answers with more of the file than it was asked for would leave a second copy of a function.
    fn defines_twice(&self, source: &Source) -> bool {
        let copies = |items: &[Item]| {
            let names = items.iter().filter(|item| item.kind == Kind::Function).map(Item::path).collect_vec();
            names.len() - names.iter().unique().count()
        };
        copies(&outline(source.language, &self.applied(source))) > copies(&source.items)
    }

    /// The grammar may not read all of the file as it is, so only a further error counts.
    pub(crate) fn parses(&self, source: &Source) -> bool {
        syntax_errors(source.language, &self.applied(source)).len() <= source.syntax_errors
    }
}

/// Models explain their change in a comment that no maintainer wants.
fn without_new_comments(source: &Source, code: &str) -> String {
    let (old, mut code) = (String::from_utf8_lossy(&source.bytes), code.replace("\r\n", "\n"));
    for comment in
        tokens(source.language, code.as_bytes()).iter().rev().filter(|token| token.kind == TokenKind::Comment)
    {
        let is_marked = ["#", "//", "/*"].iter().any(|mark| code[comment.span.clone()].starts_with(mark));
        if is_marked && !old.contains(comment.text.trim()) {
            code.replace_range(comment.span.start..comment.span.start + comment.text.trim_end().len(), "");
        }
    }
    code.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

/// A model that is shown a line without its indent may give the lines below it theirs all the same.
fn reindented(code: &str, indent: &str) -> String {
    let is_absolute = indent_of(code).is_empty()
        && indent.len() > 4
        && code.lines().skip(1).all(|line| indent_of(line).len() >= indent.len());
    let indented = |(at, line): (usize, &str)| {
        if is_absolute && at > 0 { line.to_owned() } else { format!("{indent}{line}") }
    };
    let code = if indent.starts_with('\t') {
        code.replace("\n    ", "\n\t").replace("\t    ", "\t\t")
    } else {
        code.to_owned()
    };
    dedented(&code).split_inclusive('\n').enumerate().map(indented).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "\u{feff}def f(a):\r\n    if a:\r\n        g(a)\r\n    return a";

    #[test]
    fn a_reply_is_fitted_to_its_place_however_much_it_repeats() {
        let source = Source::new("m.py", OLD.into()).unwrap();
        for (lines, reply, expected) in [
            (2..3, "if a > 1:  # fixed", "if a > 1:\r\n        g(a)\r\n    return a"),
            (2..3, "if a > 1:\n    g(a)\n", "if a > 1:\r\n        g(a)\r\n    return a"),
            (3..4, "h(a)\n        g(a)", "if a:\r\n        h(a)\r\n        g(a)\r\n    return a"),
            (3..3, "if a > 1:\n    g(a)", "if a:\r\n        if a > 1:\r\n            g(a)\r\n    return a"),
            (
                4..4,
                "if not a:\n    return 0",
                "if a:\r\n        g(a)\r\n    if not a:\r\n        return 0\r\n    return a",
            ),
        ] {
            let first = Edit::readings(&source, &lines, &source.indent(lines.start), reply).remove(0);
            assert_eq!(
                String::from_utf8(first.applied(&source)).unwrap(),
                format!("\u{feff}def f(a):\r\n    {expected}"),
                "{reply}"
            );
        }
        assert_eq!(Edit::readings(&source, &(3..4), "        ", "g(a"), []);
        assert_eq!(Edit::readings(&source, &(1..5), "", "def f(a):\n    pass\ndef f(b):\n    pass"), []);
    }
}
