//! The items that a file defines, and the names that each uses.
//!
//! A language's query is tried on each node that could be an item, and the first pattern that matches counts.
//!
//! | Capture | Meaning |
//! |---|---|
//! | `@function`, `@test`, `@container`, `@definition`, `@import` | The node is an item of this kind. |
//! | `@name`, `@title` | Its name, as a path of which the last part counts, or word for word. |
//! | `@owner` | The type that it belongs to, where it is not written inside that. |
//! | `@value` | The function that it holds, as in `name = function`. |
//! | `@inner` | The node only wraps this one. |
//! | `@group` | The items inside this node count as the file's or the class's own. |

use std::ops::Range;

use tree_sitter::{Node, QueryCursor, StreamingIterator};

use crate::nodes::{children, descendants, lines_of, text};
use crate::{Item, Kind, Language, stub};

const KINDS: [(&str, Kind); 5] = [
    ("function", Kind::Function),
    ("test", Kind::Test),
    ("container", Kind::Container),
    ("definition", Kind::Definition),
    ("import", Kind::Import),
];
const MAX_NESTING: usize = 16;

pub fn outline(language: Language, source: &[u8]) -> Vec<Item> {
    let mut reader = Reader { language, source, cursor: QueryCursor::new(), items: Vec::new() };
    reader.cursor.set_max_start_depth(Some(0));
    if let Some(tree) = language.parse(source) {
        reader.read_children(tree.root_node(), None, 0);
    }
    reader.items
}

/// The line of the first syntax error, counted from 1.
pub fn syntax_error(language: Language, source: &[u8]) -> Option<usize> {
    syntax_errors(language, source).first().copied()
}

/// The line of each. Sound code can have some, where it uses macros or syntax that is newer than the grammar.
pub fn syntax_errors(language: Language, source: &[u8]) -> Vec<usize> {
    let tree = language.parse(source).filter(|tree| tree.root_node().has_error());
    let nodes = tree.iter().flat_map(|tree| descendants(tree.root_node()));
    nodes
        .filter(|node| node.is_error() || node.is_missing())
        .map(|node| node.start_position().row + 1)
        .collect()
}

struct Reader<'a> {
    language: Language,
    source: &'a [u8],
    cursor: QueryCursor,
    items: Vec<Item>,
}

/// What the query says about a node.
struct Match<'t> {
    node: Node<'t>,
    captures: Vec<(&'static str, Node<'t>)>,
}

impl<'t> Match<'t> {
    fn get(&self, capture: &str) -> Option<Node<'t>> {
        self.captures.iter().find(|(name, _)| *name == capture).map(|(_, node)| *node)
    }

    /// The node that has the body.
    fn holder(&self) -> Node<'t> {
        self.get("value").unwrap_or(self.node)
    }
}

impl Reader<'_> {
    fn read_children(&mut self, parent: Node<'_>, owner: Option<&str>, depth: usize) {
        let siblings = children(parent);
        for (at, &outer) in siblings.iter().enumerate().filter(|_| depth < MAX_NESTING) {
            let mut found = self.query(outer);
            if let Some(inner) = found.get("inner") {
                found = self.query(inner);
            }
            if let Some(group) = found.get("group").or(Some(found.node).filter(Node::is_error)) {
                self.read_children(group, owner, depth + 1);
            }
            let first = first_above(&siblings[..=at]).unwrap_or(outer);
            let Some(item) = self.item(&found, first, outer, owner, depth) else { continue };
            let members = found.holder().child_by_field_name("body").filter(|_| item.kind == Kind::Container);
            let name = item.name.clone();
            self.items.push(item);
            if let Some(members) = members {
                self.read_children(members, Some(&name), depth + 1);
            }
        }
    }

    fn query<'t>(&mut self, node: Node<'t>) -> Match<'t> {
        let query = self.language.outline_query();
        let (mut best, mut captures) = (usize::MAX, Vec::new());
        let mut matches = self.cursor.matches(query, node, self.source);
        while let Some(found) = matches.next() {
            if found.pattern_index < best {
                best = found.pattern_index;
                let all = found.captures().iter();
                captures = all
                    .map(|capture| (query.capture_names()[capture.index as usize], capture.node))
                    .collect();
            }
        }
        Match { node, captures }
    }

    /// The owner that the item itself names, and its name.
    fn names(&self, found: &Match<'_>) -> (Option<String>, String) {
        let (scope, name) = match (found.get("name"), found.get("title")) {
            (Some(name), _) => self.language.rules().name(self.source, name),
            (_, Some(title)) => (None, text(self.source, title).trim_matches(['"', '\'', '`']).to_owned()),
            _ => (None, String::new()),
        };
        let owner = found.get("owner").map(|owner| text(self.source, owner)).or(scope);
        let plain = |owner: String| Some(owner.trim_start_matches('*').split(['<', '[']).next()?.to_owned());
        (owner.and_then(plain), name)
    }

    /// It reaches from `first`, a comment above it, to the end of `outer`, which may wrap it.
    fn item(
        &self,
        found: &Match<'_>,
        first: Node<'_>,
        outer: Node<'_>,
        owner: Option<&str>,
        depth: usize,
    ) -> Option<Item> {
        let &(_, kind) = KINDS.iter().find(|(capture, _)| found.get(capture).is_some())?;
        let (rules, node, holder) = (self.language.rules(), found.node, found.holder());
        let own_body = holder.child_by_field_name("body");
        let detached = rules.body_after(outer).filter(|_| kind == Kind::Test && own_body.is_none());
        let (body, last) = (own_body.or(detached), detached.unwrap_or(outer));
        let is_type = matches!(kind, Kind::Container | Kind::Definition);
        // C leaves the `;` after a type outside it, and takes the line end after an `#include` in.
        let end = self.source[..last.end_byte()].trim_ascii_end().len().max(node.start_byte())
            + usize::from(is_type && self.source.get(last.end_byte()) == Some(&b';'));
        let start = rules.start(node);
        let slice = |range: Range<usize>| String::from_utf8_lossy(&self.source[range]).trim().to_owned();
        let above = slice(first.start_byte()..start);
        let is_test = kind == Kind::Function && above.lines().any(|line| rules.marks_test(line.trim()));
        let (own_owner, name) = self.names(found);
        let is_open = |body: Node<'_>| self.source[..body.end_byte()].last() != Some(&b'}');
        Some(Item {
            kind: if is_test { Kind::Test } else { kind },
            name,
            owner: own_owner.or(owner.map(str::to_owned)),
            span: first.start_byte()..end,
            lines: first.start_position().row + 1..lines_of(last).end,
            signature: slice(start..body.map_or(node.end_byte(), |body| body.start_byte())),
            unfinished: (kind == Kind::Function || kind == Kind::Test && found.get("name").is_some())
                && !rules.marks_abstract(&above)
                && body.is_some_and(|body| stub::is_placeholder(self.language, self.source, holder, body)),
            uses: descendants(outer)
                .chain(detached.into_iter().flat_map(descendants))
                .filter(|part| part.child_count() == 0 && part.kind().contains("identifier"))
                .map(|part| text(self.source, part))
                .collect(),
            definition: start..detached.unwrap_or(node).end_byte(),
            value: (holder != node).then(|| holder.byte_range()),
            body: body.map(|body| body.byte_range()),
            docstring: body.and_then(stub::docstring).map(|docstring| docstring.byte_range()),
            top_level: owner.is_none(),
            depth,
            broken: match self.language.grammar().has_preprocessor {
                true => body.is_some_and(is_open),
                false => outer.has_error(),
            },
        })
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
