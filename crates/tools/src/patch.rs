//! The patch format of gpt-oss and Codex. Its hunks have no line numbers, so no library for unified diffs reads it.

use std::ops::Range;

use bstr::ByteSlice;
use itertools::Itertools;

use crate::error::{ToolError, refuse};
use crate::indentation::shifted;
use crate::replace::{BOM, by_lines, nearest};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const AT_END: &str = "*** End of File";
const FORM: &str = "a patch is `*** Begin Patch`, then for each file `*** Update File: PATH` and its hunks, \
    `*** Add File: PATH` and its `+` lines, or `*** Delete File: PATH`, and last `*** End Patch`";

pub(crate) struct FilePatch<'a> {
    pub(crate) path: &'a str,
    pub(crate) action: Action<'a>,
}

pub(crate) enum Action<'a> {
    Add(String),
    Delete,
    Update { to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Default)]
pub(crate) struct Hunk<'a> {
    /// Lines that come before it, such as the head of its function.
    after: Vec<&'a str>,
    /// Each with its mark: a space, `-` or `+`.
    lines: Vec<(char, &'a str)>,
    is_at_end: bool,
}

/// Where a whole patch stands in a text.
pub(crate) fn span(text: &str) -> Option<Range<usize>> {
    let start = text.find(BEGIN)?;
    Some(start..start + text[start..].rfind(END)? + END.len())
}

fn header(line: &str) -> Option<(&'static str, &str)> {
    [ADD, DELETE, UPDATE, MOVE].into_iter().find_map(|mark| Some((mark, line.strip_prefix(mark)?.trim())))
}

pub(crate) fn paths(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(header).map(|(_, path)| path)
}

pub(crate) fn with_paths(text: &str, changed: impl Fn(&str) -> String) -> String {
    let line =
        |line: &str| header(line).map_or(line.to_owned(), |(mark, path)| format!("{mark} {}", changed(path)));
    text.lines().map(line).join("\n")
}

pub(crate) fn parse(text: &str) -> Result<Vec<FilePatch<'_>>, ToolError> {
    let span = span(text).ok_or_else(|| ToolError(format!("the patch is not whole: {FORM}")))?;
    let mut patches: Vec<FilePatch<'_>> = Vec::new();
    for line in text[span].lines().filter(|line| ![BEGIN, END].contains(&line.trim_end())) {
        match (header(line), patches.last_mut().map(|patch| &mut patch.action)) {
            (Some((ADD, path)), _) => patches.push(FilePatch { path, action: Action::Add(String::new()) }),
            (Some((DELETE, path)), _) => patches.push(FilePatch { path, action: Action::Delete }),
            (Some((UPDATE, path)), _) => {
                patches.push(FilePatch { path, action: Action::Update { to: None, hunks: Vec::new() } })
            }
            (Some((_, path)), Some(Action::Update { to, .. })) => *to = Some(path),
            (None, Some(Action::Add(content))) if line.starts_with('+') || line.is_empty() => {
                content.extend([line.get(1..).unwrap_or_default(), "\n"])
            }
            (None, Some(Action::Update { hunks, .. })) => add_line(hunks, line)?,
            _ if line.trim().is_empty() => {}
            _ => return refuse(format!("the line `{line}` has no place here: {FORM}")),
        }
    }
    if patches.is_empty() { refuse(format!("the patch names no file: {FORM}")) } else { Ok(patches) }
}

fn add_line<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> Result<(), ToolError> {
    if hunks.last().is_none_or(|last| line.starts_with("@@") && !last.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return Ok(()) };
    match (line.strip_prefix("@@").map(str::trim), line.chars().next()) {
        // The numbers of a unified diff are as often wrong as right.
        (Some(head), _) if head.starts_with('-') && head.contains("@@") => {}
        (Some(head), _) => {
            hunk.after.extend(Some(head.trim_end_matches("@@").trim_end()).filter(|head| !head.is_empty()))
        }
        (None, Some(mark @ (' ' | '-' | '+'))) => hunk.lines.push((mark, &line[1..])),
        (None, None) => hunk.lines.push((' ', "")),
        _ if line.trim_end() == AT_END => hunk.is_at_end = true,
        _ => return refuse(format!("the line `{line}` of a hunk must start with a space, `-` or `+`")),
    }
    Ok(())
}

impl Hunk<'_> {
    pub(crate) fn added(&self) -> String {
        self.lines.iter().filter(|(mark, _)| *mark == '+').flat_map(|(_, line)| [*line, "\n"]).collect()
    }

    /// The content with this hunk in it, and the line after the hunk. `from` is that of the hunk before.
    pub(crate) fn apply(&self, content: &[u8], from: usize) -> Result<(Vec<u8>, usize), ToolError> {
        let text = content.strip_prefix(BOM).unwrap_or(content).to_str_lossy();
        let real: Vec<&str> = text.lines().collect();
        // A blank line before the next hunk only sets the two apart.
        let lines =
            &self.lines[..self.lines.iter().rposition(|line| *line != (' ', "")).map_or(0, |last| last + 1)];
        let old: Vec<&str> = lines.iter().filter(|(mark, _)| *mark != '+').map(|(_, line)| *line).collect();
        let missing = || {
            let near = nearest(&content.replace("\r\n", "\n"), &old.join("\n"));
            ToolError(format!("its lines are not in the file. Copy them exactly. The nearest are:\n{near}"))
        };
        let start = self.place(&real, &old, from)?.ok_or_else(missing)?;
        let (mut content, mut at) = (content.to_vec(), start);
        let here = &real[start..start + old.len()];
        let is_exact = old.iter().zip(here).all(|(one, other)| one.trim_end() == other.trim_end());
        for run in lines.chunk_by(|one, other| (one.0 == ' ') == (other.0 == ' ')) {
            if run[0].0 == ' ' {
                at += run.len();
                continue;
            }
            let new: String =
                run.iter().filter(|(mark, _)| *mark == '+').flat_map(|(_, line)| [*line, "\n"]).collect();
            let new = if is_exact { new } else { shifted(&old, here, &new).ok_or_else(missing)? };
            let removed = run.iter().filter(|(mark, _)| *mark == '-').count();
            content = by_lines(&content, at + 1, at + removed, &new)?;
            at += new.lines().count();
        }
        Ok((content, at))
    }

    /// The line, from 0, at which its old lines start.
    fn place(&self, real: &[&str], old: &[&str], from: usize) -> Result<Option<usize>, ToolError> {
        let next =
            |from: usize, head: &str| (from..real.len()).find(|&at| real[at].trim_start().starts_with(head));
        let head_from = |from: usize| self.after.iter().try_fold(from, |from, head| next(from, head));
        let head = head_from(from).or_else(|| head_from(0)).filter(|_| !self.after.is_empty());
        if old.is_empty() {
            return Ok(if self.after.is_empty() || self.is_at_end {
                Some(real.len())
            } else {
                head.map(|line| line + 1)
            });
        }
        let readings: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
        let places = readings.iter().map(|read| {
            let fits = |lines: &[&str]| lines.iter().zip(old).all(|(one, other)| read(one) == read(other));
            let all = real.windows(old.len()).enumerate().filter(|(_, lines)| fits(lines));
            all.map(|(at, _)| at).collect::<Vec<usize>>()
        });
        let Some(places) = places.into_iter().find(|places| !places.is_empty()) else { return Ok(None) };
        let later: Vec<usize> = places.iter().copied().filter(|&at| at >= head.unwrap_or(from)).collect();
        match (&later[..], &places[..]) {
            (_, [.., last]) if self.is_at_end => Ok(Some(*last)),
            ([first, ..], _) if head.is_some() || from > 0 => Ok(Some(*first)),
            ([only], _) | ([], [only]) => Ok(Some(*only)),
            _ => refuse(
                "its lines are in the file more than once. Give more lines around them, or the function's head after `@@`",
            ),
        }
    }
}
