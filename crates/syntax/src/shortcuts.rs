//! Code that no longer depends on its input, which is the cheapest way to satisfy a test.

use tree_sitter::Node;

use crate::nodes::{children, descendants, text};
use crate::tokens::{is_number, is_prose};
use crate::{Item, Kind, Language, TokenKind, outline, tokens};

/// How the kinds of statements start that leave their block.
const EXITS: &[&str] = &["return_", "raise_", "throw_", "break_", "continue_"];
/// After an exit, these are still reached: by a jump, or because they are hoisted.
const REACHED: &[&str] = &["label", "case", "default", "function", "preproc", "empty", "type_", "interface"];
const ANY_ERROR: &[&str] = &["Exception", "BaseException", "Throwable"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortcut {
    ConstantCondition,
    UnreachableCode,
    /// A handler takes every error, and does nothing with it.
    SwallowedError,
}

/// Each with its line, counted from 1.
pub fn shortcuts(language: Language, source: &[u8]) -> Vec<(Shortcut, usize)> {
    let tree = language.parse(source);
    let found = |node: Node<'_>| {
        let shortcut = match () {
            () if has_constant_condition(source, node) => Shortcut::ConstantCondition,
            () if cuts_code_off(language, node) => Shortcut::UnreachableCode,
            () if swallows_errors(source, node) => Shortcut::SwallowedError,
            () => return None,
        };
        Some((shortcut, node.start_position().row + 1))
    };
    tree.iter()
        .flat_map(|tree| descendants(tree.root_node()))
        .filter(Node::is_named)
        .filter_map(found)
        .collect()
}

/// The functions that use no name, so that they always do the same. The others come second.
pub fn constant_functions(language: Language, source: &[u8]) -> (Vec<Item>, Vec<Item>) {
    let names = tokens(language, source).into_iter().filter(|token| token.kind == TokenKind::Name);
    let starts: Vec<usize> = names.map(|token| token.span.start).collect();
    let uses_no_name = |item: &Item| {
        let first_after = |at: usize| starts.get(starts.partition_point(|&start| start < at));
        item.body.as_ref().is_some_and(|body| first_after(body.start).is_none_or(|start| *start >= body.end))
    };
    let written =
        outline(language, source).into_iter().filter(|item| item.kind == Kind::Function && !item.unfinished);
    written.partition(uses_no_name)
}

/// A loop that only a `break` ends is ordinary.
fn has_constant_condition(source: &[u8], node: Node<'_>) -> bool {
    let is_branch =
        ["if_", "elif_", "ternary_", "conditional_"].iter().any(|start| node.kind().starts_with(start));
    is_branch
        && node.child_by_field_name("condition").and_then(|condition| truth(source, condition, 8)).is_some()
}

/// The value that a condition always has. `depth` bounds how far it is looked into.
fn truth(source: &[u8], node: Node<'_>, depth: usize) -> Option<bool> {
    let parts = children(node);
    let inner = |at: usize| truth(source, *parts.get(at)?, depth.checked_sub(1)?);
    let operator = node.child_by_field_name("operator").or(node.child(0)).map(|operator| operator.kind());
    let decides = |value: bool| match (inner(0), inner(1)) {
        (left, right) if left == Some(value) || right == Some(value) => Some(value),
        (left, right) => left.and(right),
    };
    match (operator, parts.len()) {
        (Some("("), 1) => inner(0),
        (Some("not" | "!"), 1) => inner(0).map(|value| !value),
        (Some("or" | "||"), 2) => decides(true),
        (Some("and" | "&&"), 2) => decides(false),
        (_, 0) if is_number(node) => Some(text(source, node) != "0"),
        (_, 0) if !node.kind().contains("identifier") => text(source, node).to_lowercase().parse().ok(),
        _ => None,
    }
}

fn cuts_code_off(language: Language, node: Node<'_>) -> bool {
    // In Rust an exit is an expression.
    let exit = node.named_child(0).filter(|_| node.kind() == "expression_statement").unwrap_or(node);
    let is_in_block =
        || node.parent().is_some_and(|parent| language.grammar().blocks.contains(&parent.kind()));
    let next = || {
        std::iter::successors(node.next_named_sibling(), Node::next_named_sibling)
            .find(|next| !is_prose(*next))
    };
    EXITS.iter().any(|start| exit.kind().starts_with(start))
        && is_in_block()
        && next().is_some_and(|next| !REACHED.iter().any(|word| next.kind().contains(word)))
}

fn swallows_errors(source: &[u8], node: Node<'_>) -> bool {
    if !["except_clause", "catch_clause"].contains(&node.kind()) {
        return false;
    }
    let mut parts = children(node);
    parts.retain(|part| !is_prose(*part));
    let Some(body) = parts.pop() else { return false };
    let acts = |part: Node<'_>| {
        ["call", "invocation", "raise", "throw"].iter().any(|word| part.kind().contains(word))
    };
    let head: Vec<String> =
        parts.iter().flat_map(|part| descendants(*part)).map(|part| text(source, part)).collect();
    // JavaScript's handlers have no type, and its variables start in lower case.
    let is_broad = head.iter().any(|word| ANY_ERROR.contains(&word.as_str()))
        || (node.kind() == "catch_clause"
            && node.child_by_field_name("parameters").is_none()
            && head.len() <= 1)
        || head.is_empty();
    is_broad && !descendants(body).any(acts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Shortcut::*;

    #[test]
    fn shortcuts_are_told_from_ordinary_code_in_each_language() {
        for (path, code, expected) in [
            ("a.py", "if True:\n    a()", Some(ConstantCondition)),
            ("a.py", "if a or not False:\n    a()", Some(ConstantCondition)),
            ("a.js", "if (a && false) { a() }", Some(ConstantCondition)),
            ("a.go", "package a\nfunc f() { if true { a() } }", Some(ConstantCondition)),
            ("a.rs", "fn f() { if a || true { a() } }", Some(ConstantCondition)),
            ("a.c", "void f() { if (0) a(); }", Some(ConstantCondition)),
            ("a.py", "if a and True:\n    a()", None),
            ("a.py", "while True:\n    if a == 1:\n        break", None),
            ("a.py", "def f():\n    return a\n    b()", Some(UnreachableCode)),
            ("a.rs", "fn f() { return a; b() }", Some(UnreachableCode)),
            ("a.go", "package a\nfunc f() {\n\treturn\n\ta()\n}", Some(UnreachableCode)),
            ("a.js", "function f() { return g(); // late\n function g() {} }", None),
            ("a.c", "void f() { if (a) return; else b(); return; out: b(); }", None),
            ("a.py", "try:\n    a()\nexcept Exception as e:\n    pass", Some(SwallowedError)),
            ("a.js", "try { a() } catch (e) { return 0 }", Some(SwallowedError)),
            ("A.java", "class A { void f() { try { a(); } catch (Exception e) {} } }", Some(SwallowedError)),
            ("A.java", "class A { void f() { try { a(); } catch (IOException e) {} } }", None),
            ("a.py", "try:\n    a()\nexcept KeyError:\n    pass", None),
            ("a.py", "try:\n    a()\nexcept Exception:\n    log(a)", None),
        ] {
            let found = shortcuts(Language::of(path).unwrap(), code.as_bytes());
            assert_eq!(
                found.iter().map(|(kind, _)| *kind).collect::<Vec<_>>(),
                Vec::from_iter(expected),
                "{code}"
            );
        }
    }
}
