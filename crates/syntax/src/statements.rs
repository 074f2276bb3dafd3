//! A file cut into the pieces that a repair changes one at a time.

use std::ops::Range;

use tree_sitter::Node;

use crate::Language;
use crate::languages::Grammar;
use crate::nodes::{descendants, lines_of};
use crate::tokens::{ancestors, is_prose, leaves};

/// A longer statement is changed line by line.
const MAX_LINES: usize = 4;

/// A statement, the head of one that has a block, or one line of a long one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// Counted from 1.
    pub lines: Range<usize>,
    /// With the blocks that it heads.
    pub whole_lines: Range<usize>,
    /// Another statement may stand before it.
    pub is_start: bool,
}

/// In order. Comments, docstrings and lines that only close a bracket or say `else` are left out.
pub fn statements(language: Language, source: &[u8]) -> Vec<Statement> {
    let Some(tree) = language.parse(source) else { return Vec::new() };
    let mut found: Vec<Statement> = Vec::new();
    for leaf in leaves(tree.root_node()).filter(|leaf| !is_prose(*leaf)) {
        let line = leaf.start_position().row + 1;
        let says_something =
            leaf.is_named() || ["return", "break", "continue", "raise"].contains(&leaf.kind());
        if says_something && found.last().is_none_or(|last| last.lines.end <= line) {
            let after = found.last().map_or(0, |last| last.lines.end);
            found.push(statement_at(language.grammar(), leaf, after));
        }
    }
    found
}

/// It starts no earlier than the line `after`.
fn statement_at(grammar: &Grammar, leaf: Node<'_>, after: usize) -> Statement {
    let line = leaf.start_position().row + 1;
    let ends_like =
        |node: &Node<'_>, endings: &[&str]| endings.iter().any(|ending| node.kind().ends_with(ending));
    let is_block = |node: &Node<'_>| grammar.blocks.contains(&node.kind());
    let is_case = |node: &Node<'_>| ends_like(node, grammar.cases);
    let is_clause = |node: &Node<'_>| is_case(node) || ends_like(node, grammar.clauses);
    let is_statement = |node: &Node<'_>| {
        node.parent().is_some_and(|parent| {
            is_block(&parent)
                || (is_case(&parent) && ends_like(node, &["statement", "declaration", "definition"]))
        })
    };
    let node = ancestors(leaf).find(|node| is_statement(node) || is_clause(node)).unwrap_or(leaf);
    let whole = lines_of(node);
    let block =
        descendants(node).skip(1).find(|inner| is_block(inner) && lines_of(*inner).end > whole.start + 1);
    let has_bracket = |block: Node<'_>| block.child(0).is_some_and(|first| first.kind() == "{");
    let head_end = match block {
        _ if is_case(&node) && block.is_none_or(has_bracket) => whole.start + 1,
        // Python's block starts on its first statement, and the others' on their bracket.
        Some(block) if has_bracket(block) => lines_of(block).start + 1,
        Some(block) => std::iter::successors(block.prev_sibling(), Node::prev_sibling)
            .find(|before| !is_prose(*before))
            .map_or(whole.start + 1, |colon| lines_of(colon).end),
        None => whole.end,
    };
    let is_whole = whole.start >= after && line < head_end && head_end - whole.start <= MAX_LINES;
    let lines = if is_whole { whole.start..head_end } else { line..lines_of(leaf).end };
    Statement {
        is_start: !is_clause(&node) && (lines.start == whole.start || block.is_none()),
        whole_lines: if lines.start == whole.start { whole } else { lines.clone() },
        lines,
    }
}

/// The nodes that lie wholly on these lines, outer ones first.
pub(crate) fn nodes_on<'t>(root: Node<'t>, lines: &Range<usize>) -> Vec<Node<'t>> {
    let (mut found, mut open) = (Vec::new(), vec![root]);
    while let Some(node) = open.pop() {
        let own = lines_of(node);
        if own.start < lines.end && lines.start < own.end {
            found.extend((lines.start <= own.start && own.end <= lines.end).then_some(node));
            open.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        }
    }
    found
}

/// The field of its parent in which a node stands.
pub(crate) fn is_field(node: Node<'_>, field: &str) -> bool {
    node.parent().and_then(|parent| parent.child_by_field_name(field)) == Some(node)
}

pub(crate) fn is_argument_list(node: Node<'_>) -> bool {
    ["argument_list", "arguments"].contains(&node.kind())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(language: Language, source: &str) -> Vec<Range<usize>> {
        statements(language, source.as_bytes()).into_iter().map(|statement| statement.lines).collect()
    }

    #[test]
    fn heads_and_statements_are_cut_apart_in_every_language() {
        let python = "def f(a):\n    \"\"\"Doc.\"\"\"\n    if (a and\n            g(a)):\n        # why\n        return a + 1\n    elif a:\n        b = h(a, 2)\n    else:\n        return\n";
        assert_eq!(cut(Language::Python, python), [1..2, 3..5, 6..7, 7..8, 8..9, 10..11]);
        let go = "package a\nfunc f(a int) int {\n\tif a > 1 {\n\t\treturn g(a)\n\t} else if a < 0 {\n\t\ta++\n\t}\n\treturn 0\n}\n";
        assert_eq!(cut(Language::Go, go)[2..], [3..4, 4..5, 5..6, 6..7, 8..9]);
        let rust = "fn f(a: u8) -> u8 {\n    let b = a + 1;\n    match b {\n        1 => g(a),\n        _ => 0,\n    }\n}\n";
        assert_eq!(cut(Language::Rust, rust)[1..], [2..3, 3..4, 4..5, 5..6]);
        let script = "function f(a) {\n  if (a) {\n    a = g(a);\n  }\n  switch (a) {\n    case 1:\n      return 2;\n  }\n}\n";
        assert_eq!(cut(Language::JavaScript, script)[1..], [2..3, 3..4, 5..6, 6..7, 7..8]);
        let c = script.replace("function f(a)", "int f(int a)");
        assert_eq!(cut(Language::C, &c)[1..], [2..3, 3..4, 5..6, 6..7, 7..8]);
        assert_eq!(
            cut(Language::Cpp, &format!("#ifdef A\n{c}#endif\n"))[2..],
            [3..4, 4..5, 6..7, 7..8, 8..9]
        );
        assert_eq!(cut(Language::Java, &format!("class A {{\n{c}}}\n"))[2..], [3..4, 4..5, 6..7, 7..8, 8..9]);
    }
}
