//! Code as its tokens, so that comments, spacing and the kind of quotes make no difference.

use std::ops::Range;

use tree_sitter::Node;

use crate::Language;
use crate::nodes::{descendants, text};

/// Grammars name their numbers with one of these words.
const NUMBERS: &[&str] = &["int", "integer", "float", "floating", "number"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TokenKind {
    Name,
    /// A number, or the text between quotes.
    Literal,
    /// Or a docstring.
    Comment,
    /// A keyword, an operator or punctuation.
    Sign,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
    pub span: Range<usize>,
}

/// It also reads a fragment that is no whole program.
pub fn tokens(language: Language, source: &[u8]) -> Vec<Token> {
    let tree = language.parse(source);
    let leaves = tree.iter().flat_map(|tree| leaves(tree.root_node()));
    leaves.map(|node| token(source, node)).collect()
}

/// Whether two files differ in nothing but comments, docstrings, spacing and the kind of quotes.
pub fn is_same_code(language: Language, one: &[u8], other: &[u8]) -> bool {
    let shape = |source: &[u8]| {
        let tree = language.parse(source);
        let code = tree.iter().flat_map(|tree| leaves(tree.root_node())).filter(|node| !is_prose(*node));
        // In Python, only its depth says to which block a statement belongs.
        let blocks = |node| ancestors(node).filter(|above| above.kind() == "block").count();
        code.map(|node| (blocks(node), token(source, node).text)).collect::<Vec<_>>()
    };
    one == other || shape(one) == shape(other)
}

pub(crate) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

pub(crate) fn is_number(node: Node<'_>) -> bool {
    let kind = node.kind();
    let is_literal = kind.ends_with("_literal") || !kind.contains('_');
    node.is_named() && is_literal && kind.split('_').any(|word| NUMBERS.contains(&word))
}

pub(crate) fn is_string(node: Node<'_>) -> bool {
    node.is_named() && (node.kind() == "string" || node.kind().ends_with("string_literal"))
}

/// A comment, or a string that stands alone.
pub(crate) fn is_prose(node: Node<'_>) -> bool {
    let is_alone = || node.parent().is_some_and(|parent| parent.kind() == "expression_statement");
    node.kind().contains("comment") || (is_string(node) && is_alone())
}

/// A string or a comment is one leaf, whatever it holds.
pub(crate) fn leaves(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut end = 0;
    descendants(root).filter(move |node| {
        let is_leaf = node.child_count() == 0 || is_string(*node) || node.kind().contains("comment");
        let is_new = is_leaf && node.start_byte() >= end && !node.byte_range().is_empty();
        end = if is_new { node.end_byte() } else { end };
        is_new
    })
}

fn token(source: &[u8], node: Node<'_>) -> Token {
    let whole = text(source, node);
    let (kind, text) = match node.kind() {
        _ if is_prose(node) => (TokenKind::Comment, whole),
        _ if is_string(node) => {
            let inner = whole.trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'', '`']);
            (TokenKind::Literal, inner.to_owned())
        }
        _ if is_number(node) => (TokenKind::Literal, whole),
        kind if kind.contains("identifier") => (TokenKind::Name, whole),
        _ => (TokenKind::Sign, whole),
    };
    Token { kind, text, span: node.byte_range() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_spacing_and_quotes_leave_code_the_same() {
        let old = "def f(a):\n    if a:\n        a = 'x'\n    return a\n";
        for (new, expected) in [
            ("def f(a):\n    \"\"\"Why.\"\"\"\n    if a:  # set\n        a=\"x\"\n\n    return a\n", true),
            ("def f(a):\n    if a:\n        a = 'x'\n        return a\n", false),
            ("def f(a):\n    if a:\n        a = 'y'\n    return a\n", false),
        ] {
            assert_eq!(is_same_code(Language::Python, old.as_bytes(), new.as_bytes()), expected, "{new}");
        }
    }
}
