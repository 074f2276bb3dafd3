//! What the words of a goal name and ask for.

use std::collections::BTreeSet;

use divvy_syntax::Item;
use divvy_task_model::normalise_path;

const MAX_WORDS: usize = 200;
/// A goal that says one of these, and names no function, is about all that fails.
const TEST_WORDS: &[&str] = &[
    "tests",
    "test suite",
    "failing",
    "stubs",
    "unfinished",
    "unimplemented",
    "todo",
    "todos",
    "bug",
    "bugs",
    "functions",
];
/// Names that are in most goals as plain words.
const COMMON_NAMES: &[&str] =
    &["a", "new", "main", "run", "get", "set", "add", "make", "write", "fix", "is", "all", "to", "from"];

pub fn is_about_tests(goal: &str) -> bool {
    let goal = goal.to_lowercase();
    TEST_WORDS.iter().any(|word| mentions(&goal, word))
}

/// A name that is also a common word counts only where it is marked as code, or follows a word that points at code.
pub fn names_function(text: &str, item: &Item) -> bool {
    if !mentions(text, &item.name) {
        return false;
    }
    // The `__init__` of `a/__init__.py` is a file.
    let is_file =
        |word: &&str| divvy_syntax::is_source(word.trim_end_matches(|c: char| !c.is_alphanumeric()));
    let (name, text) = (
        &item.name,
        text.split_inclusive(char::is_whitespace).filter(|word| !is_file(word)).collect::<String>(),
    );
    let text = text.as_str();
    let marks = [format!("`{name}"), format!("{name}("), format!("{name} function"), format!("{name} in ")];
    let leads = ["implement", "fix", "function", "finish", "write", "and"];
    let is_marked = || {
        marks.iter().any(|mark| text.contains(mark))
            || leads.iter().any(|lead| mentions(&text.to_lowercase(), &format!("{lead} {name}")))
    };
    mentions(text, name) && (!COMMON_NAMES.contains(&name.as_str()) || is_marked())
}

/// Whether `text` holds `word`, and not only as part of a longer name.
pub fn mentions(text: &str, word: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    !word.is_empty()
        && text
            .match_indices(word)
            .any(|(at, _)| !text[..at].ends_with(in_name) && !text[at + word.len()..].starts_with(in_name))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or(path)
}

/// The names that a text may mean as code. Short and plain words are in every file.
pub fn names_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words
        .filter(|word| word.len() > 3 && !word.starts_with(|c: char| c.is_ascii_digit()))
        .take(MAX_WORDS)
        .collect()
}

/// The words of `text` that look like paths in the workspace.
pub fn named_paths(text: &str) -> impl Iterator<Item = String> {
    let words = text
        .split(|c: char| c.is_whitespace() || "`'\"(),;:<>[]".contains(c))
        .map(|word| word.trim_end_matches(['.', '!', '?']));
    words.filter(|word| word.contains('.')).flat_map(normalise_path)
}

#[cfg(test)]
mod tests {
    use divvy_syntax::{Language, outline};

    use super::*;

    #[test]
    fn a_common_word_names_a_function_only_where_it_is_marked() {
        let items = outline(Language::Python, b"def add(): pass\ndef parse_date(): pass\n");
        for (goal, expected) in [
            ("Please add a flag", [false, false]),
            ("`add` is wrong", [true, false]),
            ("parse_date fails", [false, true]),
            ("See parse_date.py and parse_dates", [false, false]),
        ] {
            assert_eq!([0, 1].map(|at| names_function(goal, &items[at])), expected, "{goal}");
        }
    }
}
