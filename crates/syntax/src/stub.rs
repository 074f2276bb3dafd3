//! Telling a placeholder from a function's real body.

use tree_sitter::Node;

use crate::Language;
use crate::nodes::{children, descendants, text};

const ADMISSIONS: &[&str] = &["todo", "implement", "your code", "fixme", "stub"];
/// A placeholder's `return` is no longer than this.
const SHORT: usize = 24;

pub(crate) fn docstring(body: Node<'_>) -> Option<Node<'_>> {
    let first = children(body).into_iter().find(|node| node.kind() != "comment")?;
    let string = if first.kind() == "expression_statement" { first.named_child(0)? } else { first };
    (body.kind() == "block" && string.kind() == "string").then_some(first)
}

pub(crate) fn is_placeholder(language: Language, source: &[u8], function: Node<'_>, body: Node<'_>) -> bool {
    let stubs = &language.grammar().stubs;
    let lower = |node: Node<'_>| text(source, node).to_lowercase();
    let parts = children(body)
        .into_iter()
        .flat_map(|part| if part.kind() == "statement_list" { children(part) } else { vec![part] });
    let (mut comments, statements): (Vec<_>, Vec<_>) =
        parts.filter(|part| Some(*part) != docstring(body)).partition(|part| part.kind().contains("comment"));
    comments.extend(children(function).into_iter().filter(|part| part.kind() == "comment"));
    let admits = |node: &Node<'_>| ADMISSIONS.iter().any(|word| lower(*node).contains(word));
    let starts = |node: Node<'_>, starts: &[&str]| starts.iter().any(|start| lower(node).starts_with(start));
    let has_call = |node| descendants(node).any(|inner| inner.kind().contains("call"));
    match statements
        .into_iter()
        .filter(|statement| !starts(*statement, stubs.idle) || has_call(*statement))
        .collect::<Vec<_>>()[..]
    {
        [] if stubs.empty => body.kind().contains("block"),
        [] => comments.iter().any(admits),
        [only] if starts(only, stubs.certain) || ["pass", "..."].contains(&lower(only).as_str()) => true,
        [only] if starts(only, stubs.possible) => {
            (admits(&only) && !starts(only, &["return"]))
                || (comments.iter().any(admits) && only.byte_range().len() <= SHORT)
        }
        _ => false,
    }
}
