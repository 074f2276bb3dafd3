//! The items that a file defines, and the names that each uses.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::{Language, stub};

const FUNCTION_VALUES: &[&str] = &["arrow_function", "function_expression"];
const MAX_NESTING: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    Function,
    Test,
    /// A class, `impl`, module or suite. Its members follow it.
    Container,
    /// A type or a constant.
    Definition,
    Import,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// The class, type or module that it belongs to.
    pub owner: Option<String>,
    /// Its bytes, with the comments, attributes and decorators above it.
    pub span: Range<usize>,
    /// Counted from 1.
    pub lines: Range<usize>,
    /// From its keyword to its body.
    pub signature: String,
    /// Its body is a placeholder.
    pub unfinished: bool,
    /// The names that occur in it.
    pub uses: BTreeSet<String>,
    /// From its keyword to its end.
    pub(crate) definition: Range<usize>,
    /// The right side of `name = function`.
    pub(crate) value: Option<Range<usize>>,
    pub(crate) body: Option<Range<usize>>,
    pub(crate) docstring: Option<Range<usize>>,
    pub(crate) top_level: bool,
    pub(crate) broken: bool,
}

impl Item {
    /// `Owner.name`, or the name alone.
    pub fn path(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }

    /// Whether `name` is its name, or its path with `.` or `::`.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.path() == name.replace("::", ".")
    }

    pub fn text(&self, source: &[u8]) -> String {
        String::from_utf8_lossy(&source[self.span.clone()]).into_owned()
    }

    /// All but the code of its body: comments above, signature and docstring.
    pub fn contract(&self, source: &[u8]) -> String {
        let end = self
            .docstring
            .as_ref()
            .map(|docstring| docstring.end)
            .or(self.body.as_ref().map(|body| body.start));
        String::from_utf8_lossy(&source[self.span.start..end.unwrap_or(self.span.end)]).trim_end().to_owned()
    }
}

pub fn outline(language: Language, source: &[u8]) -> Vec<Item> {
    let mut reader = Reader { language, source, items: Vec::new() };
    if let Some(tree) = language.parse(source) {
        reader.read_children(tree.root_node(), None, 0);
    }
    reader.items
}

/// The line of the first syntax error, counted from 1.
pub fn syntax_error(language: Language, source: &[u8]) -> Option<usize> {
    let tree = language.parse(source)?;
    let mut nodes = descendants(tree.root_node()).filter(|_| tree.root_node().has_error());
    nodes.find(|node| node.is_error() || node.is_missing()).map(|node| node.start_position().row + 1)
}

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

struct Reader<'a> {
    language: Language,
    source: &'a [u8],
    items: Vec<Item>,
}

/// What an item is, its name, and the node that has its body.
type Shape<'t> = (Kind, String, Node<'t>);

impl Reader<'_> {
    fn read_children(&mut self, parent: Node<'_>, owner: Option<&str>, depth: usize) {
        let siblings = children(parent);
        for (at, &outer) in siblings.iter().enumerate().filter(|_| depth < MAX_NESTING) {
            let (wrapper, field) = self.language.grammar().wrapper;
            let node = match outer.kind() {
                "expression_statement" => outer.named_child(0),
                kind if kind == wrapper => outer.child_by_field_name(field),
                _ => None,
            };
            let node = node.unwrap_or(outer);
            if node.is_error() {
                self.read_children(node, owner, depth + 1);
            }
            let Some(shape) = self.shape(node) else { continue };
            let members = shape.2.child_by_field_name("body").filter(|_| shape.0 == Kind::Container);
            let item = self.item(shape, node, first_above(&siblings[..=at]).unwrap_or(outer), outer, owner);
            let name = item.name.clone();
            self.items.push(item);
            if let Some(members) = members {
                self.read_children(members, Some(&name), depth + 1);
            }
        }
    }

    fn shape<'t>(&self, node: Node<'t>) -> Option<Shape<'t>> {
        let grammar = self.language.grammar();
        let is = |kinds: &[&str]| kinds.contains(&node.kind());
        if is(grammar.functions) {
            Some((Kind::Function, self.name(node)?, node))
        } else if is(grammar.containers) {
            Some((Kind::Container, self.name(node)?, node))
        } else if is(grammar.imports) {
            Some((Kind::Import, String::new(), node))
        } else if is(grammar.definitions) {
            let holder = if self.name(node).is_some() { node } else { node.named_child(0)? };
            let value = holder.child_by_field_name("value").or_else(|| holder.child_by_field_name("right"));
            match value {
                Some(value) if FUNCTION_VALUES.contains(&value.kind()) => {
                    Some((Kind::Function, self.name(holder)?, value))
                }
                Some(value) if text(self.source, value).starts_with("require(") => {
                    Some((Kind::Import, String::new(), node))
                }
                _ => Some((Kind::Definition, self.name(holder)?, node)),
            }
        } else {
            self.script_test(node)
        }
    }

    /// `test("name", () => …)` and its relatives.
    fn script_test<'t>(&self, call: Node<'t>) -> Option<Shape<'t>> {
        let kind = match text(self.source, call.child_by_field_name("function")?).split('.').next()? {
            "test" | "it" => Kind::Test,
            "describe" | "suite" => Kind::Container,
            _ => return None,
        };
        let arguments = children(call.child_by_field_name("arguments")?);
        let name = text(self.source, *arguments.first()?).trim_matches(['"', '\'', '`']).to_owned();
        Some((kind, name, *arguments.last().filter(|last| FUNCTION_VALUES.contains(&last.kind()))?))
    }

    fn name(&self, node: Node<'_>) -> Option<String> {
        let named = ["name", "left", "type"].iter().find_map(|field| node.child_by_field_name(field))?;
        let whole = text(self.source, named);
        Some(whole.split('<').next()?.rsplit(['.', ':']).next()?.to_owned())
    }

    fn item(
        &self,
        (kind, name, holder): Shape<'_>,
        node: Node<'_>,
        first: Node<'_>,
        outer: Node<'_>,
        owner: Option<&str>,
    ) -> Item {
        let body = holder.child_by_field_name("body");
        let slice = |range: Range<usize>| String::from_utf8_lossy(&self.source[range]).trim().to_owned();
        let above = slice(first.start_byte()..node.start_byte());
        let is_test = match self.language {
            Language::Python => name.starts_with("test"),
            Language::Go => name.starts_with("Test"),
            _ => above
                .lines()
                .any(|line| line.trim().starts_with("#[") && line.contains("test") && !line.contains("cfg")),
        };
        let receiver = node.child_by_field_name("receiver").and_then(|receiver| {
            descendants(receiver)
                .find(|part| part.kind() == "type_identifier")
                .map(|part| text(self.source, part))
        });
        let is_abstract =
            above.contains("@abstract") || above.contains("abc.abstract") || above.contains("overload");
        Item {
            kind: if kind == Kind::Function && is_test { Kind::Test } else { kind },
            name,
            owner: receiver.or(owner.map(str::to_owned)),
            span: first.start_byte()..outer.end_byte(),
            lines: first.start_position().row + 1..outer.end_position().row + 2,
            signature: slice(node.start_byte()..body.map_or(node.end_byte(), |body| body.start_byte())),
            unfinished: kind == Kind::Function
                && !is_abstract
                && body.is_some_and(|body| stub::is_placeholder(self.source, holder, body)),
            uses: descendants(outer)
                .filter(|part| part.child_count() == 0 && part.kind().contains("identifier"))
                .map(|part| text(self.source, part))
                .collect(),
            definition: node.byte_range(),
            value: (holder != node).then(|| holder.byte_range()),
            body: body.map(|body| body.byte_range()),
            docstring: body.and_then(stub::docstring).map(|docstring| docstring.byte_range()),
            top_level: owner.is_none(),
            broken: outer.has_error(),
        }
    }
}

/// The first of the comments and attributes that stand directly above the last node.
fn first_above<'t>(nodes: &[Node<'t>]) -> Option<Node<'t>> {
    let mut at = nodes.len() - 1;
    while let Some(above) = at.checked_sub(1).map(|above| nodes[above]) {
        let last_row = above.end_position().row
            - usize::from(above.end_position().column == 0 && above.end_position().row > 0);
        let trails_code = at > 1
            && nodes[at - 2].end_position().row == above.start_position().row
            && nodes[at - 2].end_position().column > 0;
        let belongs = (above.kind().contains("comment") && !trails_code) || above.kind() == "attribute_item";
        if !belongs || last_row + 1 < nodes[at].start_position().row {
            break;
        }
        at -= 1;
    }
    nodes.get(at).copied()
}
