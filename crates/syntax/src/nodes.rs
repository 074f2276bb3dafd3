//! Walking a syntax tree.

use std::ops::Range;

use tree_sitter::Node;

/// The node and all below it, in order and without recursion, since a model's text may nest without end.
pub(crate) fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    std::iter::successors(Some(node), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

pub(crate) fn text(source: &[u8], node: Node<'_>) -> String {
    String::from_utf8_lossy(&source[node.byte_range()]).into_owned()
}

pub(crate) fn lines_of(node: Node<'_>) -> Range<usize> {
    let (start, end) = (node.start_position(), node.end_position());
    start.row + 1..end.row + 1 + usize::from(end.column > 0 || end.row == start.row)
}
