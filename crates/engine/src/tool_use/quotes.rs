//! Checking the places that an answer names against the files.

use std::sync::LazyLock;

use divvy_workspace::Files;
use fancy_regex::Regex;
use itertools::Itertools;

const MAX_PLACES: usize = 12;
const SHOWN: usize = 160;

/// `path:line`, and any quote in backticks that follows at once.
static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?<![\w/:.-])([\w./-]*\w\.[A-Za-z]\w*):(\d+)(?:-\d+)?`?(?:[ \t:-]*`([^`\n]+)`)?").ok()
});

/// The answer, and under it each place as the file really has it.
pub(crate) fn with_real_lines(answer: &str, files: &Files) -> String {
    let places = PLACE.iter().flat_map(|place| place.captures_iter(answer)).flatten().take(MAX_PLACES);
    let lines = places.map(|place| {
        let part = |at| place.get(at).map_or("", |part| part.as_str());
        remark(files.read_text(part(1)).ok(), part(1), part(2).parse().unwrap_or(0), part(3).trim())
    });
    let lines = lines.unique().join("\n");
    if lines.is_empty() { answer.to_owned() } else { format!("{answer}\n\nIn the files:\n{lines}") }
}

fn remark(text: Option<String>, path: &str, claimed: usize, quote: &str) -> String {
    let Some(text) = text else { return format!("{path}:{claimed}: WRONG, there is no such file") };
    let holding = (1_usize..).zip(text.lines()).filter(|(number, line)| match quote {
        "" => *number == claimed,
        quote => line.contains(quote),
    });
    match holding.min_by_key(|(number, _)| number.abs_diff(claimed)) {
        Some((number, line)) => {
            let moved = if number == claimed { String::new() } else { format!(" (not at line {claimed})") };
            format!("{path}:{number}{moved}: {}", line.trim().chars().take(SHOWN).collect::<String>())
        }
        None if quote.is_empty() => format!("{path}:{claimed}: WRONG, the file has no such line"),
        None => format!("{path}:{claimed}: WRONG, the file does not have `{quote}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_is_shown_moved_or_called_wrong() -> std::io::Result<()> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("a.py"), "x = 1\r\ndef f():\r\n")?;
        let files = Files::open(folder.path(), Vec::new())?;
        let cases = [
            ("See a.py:2.", "a.py:2: def f():"),
            ("`a.py:1`: `def f`", "a.py:2 (not at line 1): def f():"),
            ("a.py:2 `def g`", "a.py:2: WRONG, the file does not have `def g`"),
            ("a.py:9", "a.py:9: WRONG, the file has no such line"),
            ("b.py:1", "b.py:1: WRONG, there is no such file"),
            ("At http://example.com:80", "At http://example.com:80"),
        ];
        cases.iter().for_each(|(answer, last)| {
            assert_eq!(with_real_lines(answer, &files).lines().last(), Some(*last))
        });
        Ok(())
    }
}
