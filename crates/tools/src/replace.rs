//! Replacing a part of a file's bytes, and no others.

use std::ops::Range;

use bstr::ByteSlice;

use crate::error::{ToolError, refuse};
use crate::indentation::{indent, reindented};

pub(crate) const BOM: &[u8] = "\u{feff}".as_bytes();
const SHOWN_LINES: usize = 12;
const SEARCHED_LINES: usize = 20_000;

/// Replaces the one place that holds `old`. Line ends match whichever kind the file has.
pub(crate) fn by_anchor(content: &[u8], old: &str, new: &str) -> Result<Vec<u8>, ToolError> {
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() || old == new {
        return refuse("old_string must hold the text to replace, and differ from new_string");
    }
    let view = content.replace("\r\n", "\n");
    let next = |from: &usize| Some(from + 1 + view.get(from + 1..)?.find(&old)?);
    let places: Vec<usize> = std::iter::successors(view.find(&old), next).take(SHOWN_LINES).collect();
    let line_of = |at: usize| view[..at].find_iter("\n").count();
    let put = |(place, new): (Range<usize>, String)| {
        spliced(content, real_offset(content, place.start)..real_offset(content, place.end), &new)
    };
    match places[..] {
        [] => {
            let by_number = numbered_place(&view, &old).map(|place| (place, without_numbers(&new)));
            by_number.or_else(|| reindented(&view, &old, &new)).map(put).ok_or_else(|| missing(&view, &old))
        }
        [at] => {
            let lead = &view[view[..at].rfind_byte(b'\n').map_or(0, |end| end + 1)..at];
            match check_indentation(lead, &old, &new) {
                Ok(()) => Ok(put((at..at + old.len(), new))),
                Err(error) if depth(&new) > depth(&old) => Err(error),
                Err(error) => reindented(&view, &old, &new).map(put).ok_or(error),
            }
        }
        _ => {
            let lines: String =
                places.iter().map(|&at| numbered(&view, line_of(at)..line_of(at) + 1)).collect();
            refuse(format!(
                "old_string is in the file more than once. Add lines around it until it is unique, or set replace_all:\n{lines}"
            ))
        }
    }
}

/// Replaces every place that holds `old`, and says how many there were.
pub(crate) fn everywhere(content: &[u8], old: &str, new: &str) -> Result<(Vec<u8>, usize), ToolError> {
    let (view, plain) = (content.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
    let places: Vec<usize> = view.find_iter(&plain).collect();
    if places.len() < 2 || old.is_empty() || old == new {
        return Ok((by_anchor(content, old, new)?, 1));
    }
    let ends = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    let with_crlf = content.replace(ends(old), ends(new));
    let replaced = match (content.contains_str("\r\n"), plain.contains('\n')) {
        (false, _) => content.replace(&plain, new.replace("\r\n", "\n")),
        (true, true) if content.find_iter(&ends(old)).count() < places.len() => {
            return refuse("the file mixes line ends where old_string stands; replace one place at a time");
        }
        (true, _) => with_crlf,
    };
    Ok((replaced, places.len()))
}

fn missing(view: &[u8], old: &str) -> ToolError {
    ToolError(format!(
        "old_string is not in the file. Copy it exactly. The nearest lines are:\n{}",
        nearest(view, old)
    ))
}

fn depth(line: &str) -> usize {
    indent(line).len()
}

/// Small models copy lines with the numbers that they were shown. That is no guess if the text stands at that line.
fn numbered_place(view: &[u8], old: &str) -> Option<Range<usize>> {
    let (first, _) = split_number(old)?;
    let before = view.lines_with_terminator().take(first.checked_sub(1)?).map(<[u8]>::len).sum::<usize>();
    let (start, text) = (before.max(if view.starts_with(BOM) { BOM.len() } else { 0 }), without_numbers(old));
    (!text.trim().is_empty() && view[start..].starts_with_str(&text)).then(|| start..start + text.len())
}

fn without_numbers(text: &str) -> String {
    text.split_inclusive('\n').map(|line| split_number(line).map_or(line, |(_, rest)| rest)).collect()
}

fn split_number(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.split_once('|')?;
    Some((number.parse().ok()?, rest))
}

/// Replaces whole lines, counted from 1. One past the last line appends.
pub(crate) fn by_lines(content: &[u8], first: usize, last: usize, new: &str) -> Result<Vec<u8>, ToolError> {
    let count = content.lines().count();
    if first == 0 || first > count + 1 || last < first - 1 || last > count.max(first) {
        return refuse(format!("lines {first} to {last} are not in the file, which has {count}"));
    }
    let start = |line: usize| content.lines_with_terminator().take(line).map(<[u8]>::len).sum::<usize>();
    let range = start(first - 1).max(if content.starts_with(BOM) { BOM.len() } else { 0 })..start(last);
    let range = range.start..range.end.max(range.start);
    let mut new = new.replace("\r\n", "\n");
    if !new.is_empty() && !new.ends_with('\n') && (range.end < content.len() || content.ends_with(b"\n")) {
        new.push('\n');
    }
    if first > count && count > 0 && !content.ends_with(b"\n") {
        new.insert(0, '\n');
    }
    Ok(spliced(content, range, &new))
}

/// `new`, which has Unix line ends, gets those of the line on which it starts.
pub(crate) fn spliced(content: &[u8], range: Range<usize>, new: &str) -> Vec<u8> {
    let line_end = content[range.start..]
        .find_byte(b'\n')
        .map(|at| range.start + at)
        .or_else(|| content.rfind_byte(b'\n'));
    let is_crlf = line_end.is_some_and(|at| content[..at].ends_with(b"\r"));
    let new = if is_crlf { new.replace('\n', "\r\n") } else { new.to_owned() };
    [&content[..range.start], new.as_bytes(), &content[range.end..]].concat()
}

/// The offset in `content` of an offset in its view with Unix line ends.
fn real_offset(content: &[u8], in_view: usize) -> usize {
    content.find_iter("\r\n").fold(in_view, |offset, at| offset + usize::from(at < offset))
}

/// `lead` is the part of the first line that the edit leaves in place.
fn check_indentation(lead: &[u8], old: &str, new: &str) -> Result<(), ToolError> {
    let own = depth(&(lead.to_str_lossy() + old));
    let breaks = |text: &str| {
        let mut lines = text.lines();
        let (first, second) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        !second.trim().is_empty() && depth(second) < own + usize::from(first.trim_end().ends_with(':'))
    };
    let doubled = lead.trim().is_empty() && new.contains('\n') && depth(new) > depth(old);
    if !lead.is_empty() && own > 0 && (doubled || (breaks(new) && !breaks(old))) {
        return refuse(
            "old_string starts in the middle of a line, so the new lines would be wrongly indented. Give both strings as whole lines, with their indentation",
        );
    }
    Ok(())
}

pub(crate) fn nearest(view: &[u8], old: &str) -> String {
    let wanted: Vec<&str> = old.lines().map(str::trim).collect();
    let (offset, probe) =
        wanted.iter().enumerate().max_by_key(|(_, line)| line.len()).map_or((0, ""), |(at, line)| (at, line));
    let probe = &probe[..probe.floor_char_boundary(200)];
    let scores = view
        .lines()
        .take(SEARCHED_LINES)
        .map(|line| strsim::sorensen_dice(&line[..line.len().min(200)].to_str_lossy(), probe));
    let best = scores.enumerate().max_by(|(_, one), (_, other)| one.total_cmp(other)).map_or(0, |(at, _)| at);
    let first = best.saturating_sub(offset + 1);
    numbered(view, first..first + (wanted.len() + 2).min(SHOWN_LINES))
}

/// These lines, counted from 0, as tools show them.
pub(crate) fn numbered(content: &[u8], lines: Range<usize>) -> String {
    content
        .lines()
        .enumerate()
        .take(lines.end)
        .skip(lines.start)
        .map(|(at, line)| numbered_line(at, line))
        .collect()
}

pub(crate) fn numbered_line(at: usize, line: &[u8]) -> String {
    format!("{}|{}\n", at + 1, line.strip_prefix(BOM).unwrap_or(line).to_str_lossy())
}

#[cfg(test)]
mod tests {
    use bstr::ByteVec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn copied_line_numbers_are_left_out_where_they_are_right() {
        let edit = |file: &str, old, new| {
            by_anchor(file.as_bytes(), old, new).ok().map(|b| b.into_string().unwrap())
        };
        assert_eq!(edit("a\r\nb\r\n\r\nb", "2|b\n3|", "2|c\nd\n3|").unwrap(), "a\r\nc\r\nd\r\n\r\nb");
        assert_eq!(edit("\u{feff}a\n", "1|a", "1|1|2").unwrap(), "\u{feff}1|2\n");
        assert_eq!(edit("1|a\n", "1|a", "1|b").unwrap(), "1|b\n");
        for wrong in ["1|b", "0|a", "9|a", "9|", "1|a\n2|x"] {
            assert_eq!(edit("a\nb\n", wrong, "c"), None, "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_edit_changes_no_other_byte(
            sides in prop::array::uniform2(prop::collection::vec(prop::sample::select(&b"a\r\n\xe9\xef"[..]), 0..12)),
            end in prop::sample::select(&["\n", "\r\n"][..]),
        ) {
            let around = |middle: String| [&sides[0][..], middle.as_bytes(), &sides[1]].concat();
            prop_assert_eq!(by_anchor(&around(format!("X{end}Y")), "X\nY", "1\n2\n3").unwrap(), around(format!("1{end}2{end}3")));
        }
    }
}
