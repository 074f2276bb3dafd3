//! How large a change is, and whether it only takes code away.

use divvy_syntax::{Language, Token, TokenKind, tokens};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Removing only these corrects a mistake, and takes nothing away.
const SMALL_MISTAKES: &[&str] = &["not", "!", "-", "+", "1", "(", ")", "[", "]", "="];

/// Some lines before and after a change, without comments.
pub(crate) struct Change {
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
        Self { new, removed, added }
    }

    /// Tokens added and removed.
    pub(crate) fn size(&self) -> usize {
        self.added.len() + self.removed.len()
    }

    pub(crate) fn only_deletes(&self) -> bool {
        let is_empty = |at: &usize| {
            ["pass", "return", "None", "nil", "null", "undefined", ";", ")", "_"]
                .contains(&self.new[*at].text.as_str())
        };
        let lost = self.removed.iter().filter(|token| !SMALL_MISTAKES.contains(&token.text.as_str()));
        self.added.iter().all(is_empty) && lost.count() > usize::from(!self.added.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deletions_are_told_from_fixes() {
        for (old, new, expected) in [
            ("if a and check(b):", "if a:", true),
            ("total += x", "pass", true),
            ("raise ValueError(a)", "return", true),
            ("if not a:", "if a:", false),
            ("", "break", false),
            ("return a[n + 1]", "return a[n]", false),
            ("return 0", "return None", false),
            ("cache.pop(key)", "cache.pop(key, None)", false),
            ("", "if not x:\n    return None", false),
        ] {
            assert_eq!(Change::new(Language::Python, old, new).only_deletes(), expected, "{new}");
        }
    }
}
