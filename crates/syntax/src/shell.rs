//! The simple commands that a shell script would run.

use tree_sitter::{Node, Parser};

use crate::nodes::{children, descendants, text};

/// A script of only these runs exactly the words that it shows.
const PLAIN: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "command",
    "command_name",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "comment",
];
const REDIRECTS_OUT: &[&str] = &[">", ">>", ">|", "&>", "&>>"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Script {
    /// At any depth, in order: the program and its arguments, without quotes. Expansions stay as they are written.
    pub commands: Vec<Vec<String>>,
    /// The files to which output is redirected.
    pub written: Vec<String>,
    /// It has no substitution, redirection, assignment, control structure or syntax error.
    pub is_plain: bool,
    /// A function starts itself in a pipeline or in the background.
    pub multiplies: bool,
}

impl Script {
    pub fn parse(script: &str) -> Self {
        let mut parser = Parser::new();
        let tree = parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .ok()
            .and_then(|()| parser.parse(script, None));
        let (Some(tree), source) = (tree, script.as_bytes()) else { return Self::default() };
        let of_kind = |kind| descendants(tree.root_node()).filter(move |node| node.kind() == kind);
        let is_output = |node: &Node<'_>| {
            node.children(&mut node.walk()).any(|part| REDIRECTS_OUT.contains(&part.kind()))
        };
        let targets = of_kind("file_redirect")
            .filter(is_output)
            .filter_map(|node| node.child_by_field_name("destination"));
        Self {
            commands: of_kind("command")
                .map(|command| words(source, command))
                .filter(|words| !words.is_empty())
                .collect(),
            written: targets.map(|target| unquoted(source, target)).collect(),
            is_plain: !tree.root_node().has_error()
                && descendants(tree.root_node()).all(|node| !node.is_named() || PLAIN.contains(&node.kind())),
            multiplies: of_kind("function_definition").any(|function| multiplies(source, function)),
        }
    }
}

fn words(source: &[u8], command: Node<'_>) -> Vec<String> {
    let parts = children(command)
        .into_iter()
        .filter(|part| part.kind() != "variable_assignment" && !part.kind().ends_with("_redirect"));
    parts.map(|part| unquoted(source, part)).collect()
}

fn unquoted(source: &[u8], node: Node<'_>) -> String {
    let written = text(source, node);
    match shlex::split(&written).as_deref() {
        Some([word]) => word.clone(),
        _ => written,
    }
}

fn multiplies(source: &[u8], function: Node<'_>) -> bool {
    let name = function.child_by_field_name("name").map(|name| text(source, name));
    let mut calls = descendants(function)
        .filter(|node| node.kind() == "command" && words(source, *node).first() == name.as_ref());
    calls.any(|call| {
        call.parent().is_some_and(|parent| parent.kind() == "pipeline")
            || call.next_sibling().is_some_and(|next| next.kind() == "&")
    })
}
