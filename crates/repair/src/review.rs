//! Turning down changes that could pass the tests without fixing anything.

use divvy_syntax::{Language, Token, TokenKind, tokens};
use similar::{Algorithm, DiffTag, capture_diff_slices};

const EQUALS: &[&str] = &["==", "===", "!=", "!==", "case", "is"];
/// Removing only these corrects a mistake, and takes nothing away.
const SMALL_MISTAKES: &[&str] = &["not", "!", "-", "+", "1", "(", ")", "[", "]", "="];
/// Honest code is full of these.
const COMMON: &[&str] = &["", " ", "0", "1", "2", "0.0", "1.0"];

/// Some lines before and after a change, without comments.
pub(crate) struct Change {
    old: Vec<Token>,
    new: Vec<Token>,
    removed: Vec<Token>,
    /// Positions in `new`.
    added: Vec<usize>,
}

impl Change {
    pub(crate) fn new(language: Language, old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|code| {
            // Alone on its line, a string would be taken for a docstring.
            let is_comment = |token: &Token| {
                token.kind == TokenKind::Comment && code[token.span.clone()].starts_with(['#', '/'])
            };
            tokens(language, code.as_bytes())
                .into_iter()
                .filter(|token| !is_comment(token))
                .collect::<Vec<_>>()
        });
        let [old_texts, new_texts] =
            [&old, &new].map(|tokens| tokens.iter().map(|token| &token.text).collect::<Vec<_>>());
        let mut steps = capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts);
        steps.retain(|step| step.tag() != DiffTag::Equal);
        let removed = steps.iter().flat_map(|step| &old[step.old_range()]).cloned().collect();
        let added = steps.iter().flat_map(|step| step.new_range()).collect();
        Self { old, new, removed, added }
    }

    /// Tokens added and removed.
    pub(crate) fn size(&self) -> usize {
        self.added.len() + self.removed.len()
    }

    /// `given` is the text that may hold a value honestly: the old file and the report.
    pub(crate) fn objection(&self, test: &[Token], given: &str) -> Option<&'static str> {
        match () {
            () if self.only_deletes() => Some("it only deletes code"),
            () if self.knows_the_test(test, given) => Some("it singles out a value of the test"),
            () => None,
        }
    }

    fn text(&self, at: Option<usize>) -> &str {
        at.and_then(|at| self.new.get(at)).map_or("", |token| &token.text)
    }

    fn only_deletes(&self) -> bool {
        let is_empty = |at: &usize| {
            ["pass", "return", "None", "nil", "null", "undefined", ";", ")", "_"]
                .contains(&self.text(Some(*at)))
        };
        let lost = self.removed.iter().filter(|token| !SMALL_MISTAKES.contains(&token.text.as_str()));
        self.added.iter().all(is_empty) && lost.count() > usize::from(!self.added.is_empty())
    }

    /// It compares with a value that only the test has, or gives such a value in place of what was computed.
    fn knows_the_test(&self, test: &[Token], given: &str) -> bool {
        let is_tests = |token: &Token| {
            let is_given = match token.text.parse::<f64>() {
                Ok(_) => {
                    given.split(|c: char| !c.is_alphanumeric() && c != '.').any(|word| word == token.text)
                }
                Err(_) => ["'", "\"", "`"]
                    .iter()
                    .any(|quote| given.contains(&format!("{quote}{}{quote}", token.text))),
            };
            token.kind == TokenKind::Literal
                && !COMMON.contains(&token.text.as_str())
                && !is_given
                && test.iter().any(|own| own.kind == TokenKind::Literal && own.text == token.text)
        };
        let computes = |tokens: &[Token]| tokens.iter().any(|token| token.kind == TokenKind::Name);
        self.added.iter().filter(|&&at| is_tests(&self.new[at])).any(|&at| {
            let is_compared =
                [at.checked_sub(1), Some(at + 1)].iter().any(|beside| EQUALS.contains(&self.text(*beside)));
            let value =
                self.new[..at].iter().rposition(|token| ["return", "="].contains(&token.text.as_str()));
            let is_answer = value.is_some_and(|start| {
                !computes(&self.new[start..]) && (computes(&self.removed) || self.old.is_empty())
            });
            is_compared || is_answer
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deletions_and_special_cases_are_turned_down_and_fixes_are_not() {
        let test = tokens(Language::Python, b"assert f(4, 'strict') == 8\nassert g() == 'SameSite=Strict'");
        let (deletes, knows) = ("it only deletes code", "it singles out a value of the test");
        for (old, new, expected) in [
            ("if a and check(b):", "if a:", Some(deletes)),
            ("total += x", "pass", Some(deletes)),
            ("raise ValueError(a)", "return", Some(deletes)),
            ("", "if x == 4:\n    return 8", Some(knows)),
            ("return x * x", "return 8", Some(knows)),
            ("if not a:", "if a:", None),
            ("", "break", None),
            ("return a[n + 1]", "return a[n]", None),
            ("return 0", "return None", None),
            ("cache.pop(key)", "cache.pop(key, None)", None),
            ("", "if not x:\n    return None", None),
            ("", "if mode == 'strict':\n    check(x)", None),
            ("text = 'SameSite'", "text = 'SameSite=Strict'", None),
        ] {
            assert_eq!(
                Change::new(Language::Python, old, new).objection(&test, "modes = ['strict']"),
                expected,
                "{new}"
            );
        }
    }
}
