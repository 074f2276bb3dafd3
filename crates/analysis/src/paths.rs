//! The paths that a text names.

use std::ops::Range;

use divvy_task_model::normalise_path;
use divvy_workspace::Files;

use crate::goal::is_in_name;

/// A pasted log has more, and each costs a look at the disk.
const MAX_ENDINGS: usize = 200;
/// How many words before its ending a path may start.
const MAX_STARTS: usize = 12;
const SEPARATORS: &str = "`'\",;:<>，。；：、（）";

/// In the order of the text. A file that exists is found whatever its name holds, spaces too.
/// Any other word counts if it looks like a path.
pub fn named_paths(text: &str, files: &Files) -> Vec<String> {
    let mut spans: Vec<Range<usize>> =
        endings(text).take(MAX_ENDINGS).filter_map(|end| existing(text, end, files)).collect();
    let is_free =
        |word: &Range<usize>| spans.iter().all(|span| span.end <= word.start || word.end <= span.start);
    spans.extend(words(text).filter(is_free).collect::<Vec<_>>());
    spans.sort_by_key(|span| span.start);
    spans.into_iter().flat_map(|span| normalise_path(&text[span])).collect()
}

/// Where each ending, such as `.py`, is over.
fn endings(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('.').filter_map(|(dot, _)| {
        let rest = text[dot + 1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric());
        let goes_on = rest.strip_prefix(['.', '_', '-']).is_some_and(|rest| rest.starts_with(is_in_name));
        Some(text.len() - rest.len()).filter(|&end| end > dot + 1 && !goes_on && !rest.starts_with('/'))
    })
}

/// The longest path that ends here and is a file, or is in a folder whose name has a space.
fn existing(text: &str, end: usize, files: &Files) -> Option<Range<usize>> {
    let line = text[..end].rfind('\n').map_or(0, |at| at + 1);
    let breaks = text[line..end].char_indices().rev().filter(|(_, c)| !is_in_name(*c) && !"-./".contains(*c));
    let starts = breaks.map(|(at, c)| line + at + c.len_utf8()).chain([line]).take(MAX_STARTS);
    let is_there = |start: &usize| {
        let path = &text[*start..end];
        let is_in_folder = path.rsplit_once('/').is_some_and(|(folder, name)| {
            folder.contains(' ') && !name.contains(' ') && files.is_dir(folder)
        });
        !path.starts_with([' ', '/']) && (is_in_folder || (files.exists(path) && !files.is_dir(path)))
    };
    let start = starts.filter(is_there).last()?;
    // The end of a longer path is not that path.
    words(&text[line..end])
        .last()
        .is_none_or(|word| line + word.start >= start || !text[line + word.start..start].contains('/'))
        .then_some(start..end)
}

/// The words that have a dot. Brackets part words, but not in `app/[id]/page.js` or `app/(shop)/page.js`.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut closing = None;
    let mut parts = move |(at, c): &(usize, char)| match c {
        '(' | '[' if closing.is_none_or(|end| end < *at) => {
            closing = end_of_group(&text[*at..]).map(|length| at + length);
            closing.is_none()
        }
        '(' | '[' | ')' | ']' => closing.is_none_or(|end| end < *at),
        c => c.is_whitespace() || SEPARATORS.contains(*c),
    };
    let (mut start, cuts) = (0, text.char_indices().chain([(text.len(), ' ')]).filter(move |cut| parts(cut)));
    cuts.filter_map(move |(at, c)| {
        let from = std::mem::replace(&mut start, at + c.len_utf8());
        let word = text[from..at].trim_end_matches(['.', '!', '?']);
        word.contains('.').then_some(from..from + word.len())
    })
}

/// For text that starts with a bracket: where it closes, if it does so within one part of a path that then goes on.
fn end_of_group(text: &str) -> Option<usize> {
    let inside = text.find(|c: char| c.is_whitespace() || "/)]".contains(c))?;
    let rest = text[inside..].trim_start_matches([')', ']']);
    let has_ending =
        text.starts_with('[') && rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_in_name));
    Some(text.len() - rest.len() - 1).filter(|&end| end >= inside && (rest.starts_with('/') || has_ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_whole() {
        let root = tempfile::tempdir().unwrap();
        divvy_testkit::write_files(root.path(), &[("my notes/a b.py", ""), ("b.py", ""), ("page.js", "")]);
        let files = Files::open(root.path(), Vec::new()).unwrap();
        for (text, expected) in [
            ("Fix my notes/a b.py, then b.py.", "my notes/a b.py|b.py"),
            ("Write my notes/new.py", "my notes/new.py"),
            ("修复b.py中的错误", "b.py"),
            ("Add app/[id]/page.js (and app/(shop)/page.js)", "app/[id]/page.js|app/(shop)/page.js"),
            ("Add `pages/[[...all]].js`", "pages/[[...all]].js"),
            ("See [it](docs/c.md), open(src/d.py) and [e.py]", "docs/c.md|src/d.py|e.py"),
            ("Keep b.py.bak and src/b.py", "b.py.bak|src/b.py"),
        ] {
            assert_eq!(named_paths(text, &files).join("|"), expected, "{text}");
        }
    }
}
