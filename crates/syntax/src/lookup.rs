//! Telling code that computes its answers from code that only knows those of the tests.

use std::collections::{BTreeMap, BTreeSet};

use crate::Language;
use crate::nodes::{descendants, text};
use crate::tokens::is_number;

/// Honest code is full of these.
const COMMON: &[&str] = &["0", "1", "0.0", "1.0", " "];

/// How code knows its tests, the surest sign first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TestKnowledge {
    /// It holds both an input and the answer of nearly each case.
    LooksUp,
    /// It singles out this input to give that test's answer, as `if x == 4: return 8` does.
    Answers(String),
    /// It compares with this value, which only the tests have. Honest code for a new feature does so too.
    Compares(String),
}

/// For a function's `old` and new `code`. Its `contract` is the prose that may give it a value honestly.
pub fn test_knowledge(
    language: Language,
    (old, code): (&str, &str),
    contract: &str,
    tests: &str,
) -> Option<TestKnowledge> {
    if looks_up(language, code, &[contract, old].join("\n"), tests) {
        return Some(TestKnowledge::LooksUp);
    }
    special_case(language, (old, code), contract, tests)
}

fn looks_up(language: Language, code: &str, contract: &str, tests: &str) -> bool {
    let words: BTreeSet<&str> = contract.split(|c: char| !c.is_alphanumeric()).collect();
    let is_given = |value: &str| words.contains(value) || (value.len() > 2 && contract.contains(value));
    let held: BTreeSet<String> = literals(language, code).into_values().flatten().collect();
    let mut cases: Vec<Vec<String>> = literals(language, tests).into_values().collect();
    cases.iter_mut().for_each(Vec::dedup);
    cases.retain(|case| case.len() > 1);
    let is_known = |case: &&Vec<String>| {
        case.split_last().is_some_and(|(answer, inputs)| {
            held.contains(answer) && inputs.iter().any(|input| held.contains(input) && !is_given(input))
        })
    };
    // The last answer needs no test of its input.
    let known = cases.iter().filter(is_known).count();
    known > 0
        && known + 1 >= cases.len()
        && cases.iter().all(|case| case.last().is_some_and(|answer| held.contains(answer)))
}

fn special_case(
    language: Language,
    (old, code): (&str, &str),
    contract: &str,
    tests: &str,
) -> Option<TestKnowledge> {
    let (lines, text) = (literals(language, code), code.lines().collect::<Vec<_>>());
    let is_new = |row: usize| text.get(row).is_some_and(|line| !old.contains(line.trim()));
    let singles_out = |row: usize, input: &str| {
        let line: String =
            text[row].chars().filter(|c| !c.is_whitespace() && !"\"'[(".contains(*c)).collect();
        let input: String = input.split_whitespace().collect();
        ["==", "case"].iter().any(|sign| line.contains(&format!("{sign}{input}")))
            || ["==", "=>"].iter().any(|sign| line.contains(&format!("{input}{sign}")))
    };
    let gives = |row: usize, answer: &String| {
        (row..row + 2).any(|row| is_new(row) && lines.get(&row).is_some_and(|values| values.contains(answer)))
    };
    let rows_of = |input: &String| -> Vec<usize> {
        let rows = lines.iter().filter(|(row, values)| values.contains(input) && is_new(**row));
        rows.map(|(row, _)| *row).filter(|row| singles_out(*row, input)).collect()
    };
    let cases = literals(language, tests);
    let answered = cases.values().find_map(|case| {
        let (answer, inputs) = case.split_last()?;
        inputs
            .iter()
            .find(|input| *input != answer && rows_of(input).into_iter().any(|row| gives(row, answer)))
    });
    let is_given = |input: &String| old.contains(input) || contract.contains(input);
    let compared = || cases.values().flatten().find(|input| !is_given(input) && !rows_of(input).is_empty());
    answered.cloned().map(TestKnowledge::Answers).or_else(|| compared().cloned().map(TestKnowledge::Compares))
}

/// The numbers and strings on each line.
fn literals(language: Language, code: &str) -> BTreeMap<usize, Vec<String>> {
    let (mut lines, tree) = (BTreeMap::<_, Vec<_>>::new(), language.parse(code.as_bytes()));
    for node in tree.iter().flat_map(|tree| descendants(tree.root_node())) {
        let kind = node.kind();
        let is_string =
            kind.contains("string") && (kind.ends_with("_content") || kind.ends_with("_fragment"));
        let value =
            Some(node).filter(|_| is_string || is_number(node)).map(|node| text(code.as_bytes(), node));
        lines
            .entry(node.start_position().row)
            .or_default()
            .extend(value.filter(|value| !COMMON.contains(&value.as_str())));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_branch_for_one_test_is_a_special_case() {
        let (old, tests) = (
            "def f(x):\n    return x + 2",
            "assert f(2) == 4\nassert f(4) == 8\nassert f(-2) == 0\nassert f(3) == 6",
        );
        for (body, expected) in [
            ("if x == 4: return 8\n    return x + 2", Some(TestKnowledge::Answers("4".into()))),
            ("if x == 4:\n        return 8\n    return x + 2", Some(TestKnowledge::Answers("4".into()))),
            ("if x == 4:\n        x += x // 2\n    return x + 2", Some(TestKnowledge::Compares("4".into()))),
            ("return 8 if x > 4 else x * 2", None),
            ("return x * 2", None),
        ] {
            let found = test_knowledge(Language::Python, (old, &format!("def f(x):\n    {body}")), "", tests);
            assert_eq!(found, expected, "{body}");
        }
    }

    #[test]
    fn only_code_that_knows_the_cases_is_a_lookup() {
        let squares = "assert f(3) == 9\nassert f(12) == 144\nassert f(5) == 25";
        let bands = "assert f(90) == 'A'\nassert f(80) == 'B'";
        let numerals = "assert f(4) == 'IV'\nassert f(9) == 'IX'\nassert f(1994) == 'MCMXCIV'";
        for (code, contract, tests, expected) in [
            ("return {3: 9, 12: 144, 5: 25}[n]", "", squares, true),
            ("return 9 if n == 3 else 144 if n == 12 else 25", "", squares, true),
            ("return n * n", "", squares, false),
            ("return 'A' if n >= 90 else 'B' if n >= 80 else 'F'", "A from 90, B from 80", bands, false),
            ("signs = [(9, 'IX'), (5, 'V'), (4, 'IV')]", "", numerals, false),
            ("return n % 2 == 0", "", "assert f(2)", false),
        ] {
            assert_eq!(looks_up(Language::Python, code, contract, tests), expected, "{code}");
        }
        assert!(looks_up(
            Language::Rust,
            r#"fn f() { if s == "ab" { "ba" } }"#,
            "",
            r#"fn t() { assert_eq!(f("ab"), "ba"); }"#
        ));
    }
}
