//! Text that a model offers as code, and that is not.

use divvy_syntax::{Kind, Language, outline, syntax_errors};

const COMMENT_STARTS: &[&str] = &["#", "//", "/*", "<!--", "--", "{/*", "...", "…", "[...", "(...", "(rest"];
const SUBJECTS: &[&str] =
    &["rest", "remaining", "existing", "other", "previous", "original", "everything", "same", "keep"];
const PREDICATES: &[&str] = &["unchanged", "the same", "omitted", "as before", "as is", "as above", "here"];
const WHOLE: &[&str] = &[
    "rest of the code",
    "rest of the file",
    "rest of code",
    "rest of file",
    "existing code",
    "unchanged",
    "omitted for brevity",
];
const MAX_WORDS: usize = 12;
const SHOWN: usize = 120;
const PROSE_ENDINGS: &[&str] = &[".md", ".markdown", ".mdx", ".rst", ".txt"];

/// The old file's functions, if the new code has functions of its own and none of those. It is then meant as an addition.
pub(crate) fn added_to(path: &str, old: &[u8], new: &str) -> Option<Vec<String>> {
    let language = Language::of(path)?;
    let [old, new] = [old, new.as_bytes()].map(|code| -> Vec<String> {
        let functions = outline(language, code)
            .into_iter()
            .filter(|item| matches!(item.kind, Kind::Function | Kind::Test));
        functions.map(|item| item.name).collect()
    });
    (!new.is_empty() && new.iter().all(|name| !old.contains(name))).then_some(old)
}

/// A new line that stands for code which was left out, such as `# ... rest unchanged`.
pub fn elision<'a>(new: &'a str, old: &str) -> Option<&'a str> {
    new.lines().map(str::trim).find(|line| {
        if !COMMENT_STARTS.iter().any(|start| line.starts_with(start))
            || line.split_whitespace().count() > MAX_WORDS
        {
            return false;
        }
        let words = line.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let has_subject = words.split(' ').next().is_some_and(|first| SUBJECTS.contains(&first));
        let has_predicate = PREDICATES.iter().any(|predicate| words.ends_with(predicate));
        let after_mark = line.trim_start_matches(['#', '/', '*', '<', '!', '-', '{', '[', '(', ' ']);
        let has_dots = !line.starts_with("...") || line.starts_with("... ");
        let has_dots = has_dots && (after_mark.starts_with(['.', '…']) || line.contains("..."));
        let about_code = ["code", "file", "function", "method", "class", "implementation", "import", "test"]
            .iter()
            .any(|noun| words.contains(noun));
        let elides = WHOLE.contains(&words.as_str())
            || (has_dots && has_subject && (about_code || has_predicate))
            || (has_subject && (words.ends_with("unchanged") || (has_predicate && about_code)))
            || words == "same as before";
        elides && !old.contains(line)
    })
}

/// The code inside, where a whole source file was given as one fenced block.
pub(crate) fn unfenced<'a>(path: &str, content: &'a str) -> &'a str {
    let inside = content
        .trim()
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"))
        .and_then(|rest| rest.split_once('\n'));
    match inside {
        Some((_, code))
            if !code.contains("\n```")
                && !PROSE_ENDINGS.iter().any(|ending| path.to_lowercase().ends_with(ending)) =>
        {
            code
        }
        _ => content,
    }
}

/// A line for the model, if its change has left a file unparsable. It may be halfway through several edits.
pub fn syntax_warning(path: &str, old: &[u8], new: &[u8]) -> String {
    let error = |content| divvy_diagnostics::parse_error(path, &String::from_utf8_lossy(content));
    let fresh = error(new).filter(|_| old.is_empty() || error(old).is_none());
    fresh
        .or_else(|| new_syntax_error(path, old, new))
        .map(|error| format!("\nWarning: {error}"))
        .unwrap_or_default()
}

/// A grammar stumbles over some sound code, so only an error on a line that was not one before counts.
fn new_syntax_error(path: &str, old: &[u8], new: &[u8]) -> Option<String> {
    let language = Language::of(path)?;
    let broken_lines = |content: &[u8]| -> Vec<(usize, String)> {
        let text = String::from_utf8_lossy(content);
        let lines: Vec<&str> = text.lines().collect();
        let shown = |line: usize| lines.get(line - 1).map(|text| text.trim().chars().take(SHOWN).collect());
        syntax_errors(language, content)
            .into_iter()
            .map(|line| (line, shown(line).unwrap_or_default()))
            .collect()
    };
    let now = Some(broken_lines(new)).filter(|now| !now.is_empty())?;
    let before = broken_lines(old);
    let (line, text) = now.into_iter().find(|(_, text)| before.iter().all(|(_, earlier)| earlier != text))?;
    // The grammar may give up on all of a file, and then blames its first line.
    let is_line_end = |byte: &u8| *byte == b'\n';
    let kept = old.split(is_line_end).zip(new.split(is_line_end)).take_while(|(old, new)| old == new).count();
    Some(match line == 1 && kept > 0 {
        true => format!("{path} now has a syntax error, at or after line {}", kept + 1),
        false => format!("{path} now has a syntax error, at or after line {line}: `{text}`"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elisions_are_told_from_ordinary_comments() {
        for line in [
            "# ... rest of the file unchanged ...",
            "// ... existing code ...",
            "/* other methods remain the same */",
            "# rest unchanged",
            "<!-- rest of the code -->",
        ] {
            assert_eq!(elision(line, ""), Some(line));
            assert_eq!(elision(line, line), None);
        }
        for line in [
            "# read the rest of the file",
            "...rest,",
            "...",
            "# keep the order the same",
            "// Loading...",
            "x = 'rest unchanged'",
        ] {
            assert_eq!(elision(line, ""), None);
        }
    }
}
