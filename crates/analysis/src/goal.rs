//! What the words of a goal name and ask for.

use std::collections::BTreeSet;

use divvy_syntax::Item;

const MAX_WORDS: usize = 200;
/// A goal that says one of these is likely to be about what fails. They guide the search, and no verdict.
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
    "green",
    "ci",
];
/// A goal that opens with a name and one of these reports on that function.
const VERBS: &[&str] = &[" is ", " returns ", " gives ", " fails", " crashes", " should ", " must "];
/// Names that are in most goals as plain words.
const COMMON_NAMES: &[&str] =
    &["a", "new", "main", "run", "get", "set", "add", "make", "write", "fix", "is", "all", "to", "from"];

pub fn is_about_tests(goal: &str) -> bool {
    let goal = goal.to_lowercase();
    TEST_WORDS.iter().any(|word| mentions(&goal, word))
        || ["测试", "テスト"].iter().any(|word| goal.contains(word))
}

/// A name that is also a common word counts only where it is marked as code.
pub fn names_function(text: &str, item: &Item) -> bool {
    mentions(text, &item.name)
        && mentions(&without_files(text), &item.name)
        && (!COMMON_NAMES.contains(&item.name.as_str()) || marks_function(text, item))
}

/// Whether the name stands as code in any human language: by its spelling, in backticks, or before a bracket.
pub fn is_written_as_code(text: &str, name: &str) -> bool {
    let is_distinct = name.contains('_') || name.chars().skip(1).any(char::is_uppercase);
    let text = without_files(text);
    places(&text, name)
        .any(|at| is_distinct || text[..at].ends_with('`') || text[at + name.len()..].starts_with(['`', '(']))
}

/// Whether the words around a name make it likely to mean code. This guides the search, and no verdict.
pub(crate) fn marks_function(text: &str, Item { name, .. }: &Item) -> bool {
    let leads = ["implement", "fix", "function", "finish", "write", "and"];
    if is_written_as_code(text, name) {
        return true;
    }
    let (text, is_wide) = (without_files(text), |c: char| c.is_alphabetic() && !is_in_name(c));
    places(&text, name).any(|at| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let lead = before.strip_suffix(' ').and_then(|before| before.rsplit(|c| !is_in_name(c)).next());
        [" function", " in "].iter().any(|mark| after.starts_with(mark))
            || (at == 0 && VERBS.iter().any(|verb| after.starts_with(verb)))
            || (before.ends_with(is_wide) || after.starts_with(is_wide))
            || lead.is_some_and(|lead| leads.contains(&lead.to_lowercase().as_str()))
    })
}

/// The `__init__` of `a/__init__.py` is a file.
fn without_files(text: &str) -> String {
    let is_file =
        |word: &&str| divvy_syntax::is_source(word.trim_end_matches(|c: char| !c.is_alphanumeric()));
    text.split_inclusive(char::is_whitespace).filter(|word| !is_file(word)).collect()
}

/// Chinese and Japanese put no space between a name and the words around it.
pub(crate) fn is_in_name(c: char) -> bool {
    c == '_' || (c.is_alphanumeric() && c < '\u{2e80}')
}

fn places<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let all = text.match_indices(word).map(|(at, _)| at).take_while(|_| !word.is_empty());
    all.filter(|&at| !text[..at].ends_with(is_in_name) && !text[at + word.len()..].starts_with(is_in_name))
}

/// Whether `text` holds `word`, and not only as part of a longer name.
pub fn mentions(text: &str, word: &str) -> bool {
    places(text, word).next().is_some()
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
            ("修复parse_date函数", [false, true]),
            ("Please add a check to readd(x)", [false, false]),
            ("See parse_date.py and parse_dates", [false, false]),
        ] {
            assert_eq!([0, 1].map(|at| names_function(goal, &items[at])), expected, "{goal}");
        }
    }
}
