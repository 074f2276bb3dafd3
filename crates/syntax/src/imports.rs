//! Which imports new code needs, and where they go.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::nodes::{children, descendants};
use crate::{Item, Kind, Language, outline, with_line_ends_of};

/// One import, and the names that it brings in.
struct Import {
    statement: String,
    names: Vec<String>,
}

impl Import {
    fn new(language: Language, statement: String) -> Self {
        Self { names: language.rules().imported_names(&statement), statement }
    }
}

/// The statements that `added`, items of `reply`, need and `source` lacks.
pub(crate) fn needed(
    language: Language,
    (source, items): (&[u8], &[Item]),
    (reply, offered): (&[u8], &[Item]),
    added: &[&Item],
) -> Vec<String> {
    let used: BTreeSet<&str> = added.iter().flat_map(|item| &item.uses).map(String::as_str).collect();
    let defined =
        items.iter().chain(added.iter().copied()).filter(|item| item.top_level).map(|item| item.name.clone());
    let mut known: BTreeSet<String> =
        imports(language, source, items).flat_map(|import| import.names).chain(defined).collect();
    let code: String = added.iter().map(|item| item.text(reply) + "\n").collect();
    let forgotten = standard(language)
        .filter(|(name, _)| used.contains(name.as_str()) && is_unbound(language, &code, name));
    let forgotten = forgotten.map(|(_, statement)| Import::new(language, statement));
    let wanted = imports(language, reply, offered).chain(forgotten).filter(|Import { statement, names }| {
        let is_used = names.iter().any(|name| used.contains(name.as_str()))
            || language.grammar().silent_import.is_some_and(|start| statement.starts_with(start));
        let is_new = !names.iter().any(|name| known.contains(name));
        is_used && is_new && {
            known.extend(names.iter().cloned());
            true
        }
    });
    wanted.map(|import| import.statement).collect()
}

/// Each standard name, with the statement that imports it.
fn standard(language: Language) -> impl Iterator<Item = (String, String)> {
    language.grammar().standard.iter().flat_map(|(statement, names)| {
        names.split(' ').map(|name| (name.to_owned(), statement.replace("{}", name)))
    })
}

/// The file with an import for each name that it uses and lacks. `offered` has names, each with its statement.
pub fn with_imports(language: Language, source: &[u8], offered: Vec<(String, String)>) -> Vec<u8> {
    let (items, code) = (outline(language, source), String::from_utf8_lossy(source));
    let defined = items.iter().filter(|item| item.top_level).map(|item| item.name.clone());
    let mut known: BTreeSet<String> =
        imports(language, source, &items).flat_map(|import| import.names).chain(defined).collect();
    let mut statements = String::new();
    for (name, statement) in offered.into_iter().chain(standard(language)) {
        if !known.contains(&name) && code.contains(name.as_str()) && is_unbound(language, &code, &name) {
            known.extend(language.rules().imported_names(&statement));
            known.insert(name);
            statements.extend([&statement, "\n"]);
        }
    }
    let (before, after) = source.split_at(place(language, source, &items));
    [before, with_line_ends_of(source, &statements).as_bytes(), after].concat()
}

/// Whether the code uses `name` as a module, type or function, and never makes it a variable or imports it.
fn is_unbound(language: Language, code: &str, name: &str) -> bool {
    let Some(tree) = language.parse(code.as_bytes()) else { return false };
    let mut nodes = descendants(tree.root_node())
        .filter(|node| node.kind().contains("identifier") && code.get(node.byte_range()) == Some(name));
    if let Some(prefix) = language.grammar().standard_prefix {
        return nodes.any(|node| code[..node.start_byte()].ends_with(prefix));
    }
    let mut free = nodes.filter(|node| !code[..node.start_byte()].ends_with(['.', ':'])).peekable();
    let is_type = name.starts_with(char::is_uppercase);
    free.peek().is_some()
        && free.all(|node| {
            let line = code[..node.start_byte()].rsplit('\n').next().unwrap_or_default().trim_start();
            !["use ", "import ", "from "].iter().any(|start| line.starts_with(start))
                && (is_type
                    || code[node.end_byte()..].starts_with(['.', '('])
                    || code[node.end_byte()..].starts_with("::"))
        })
}

fn imports<'a>(language: Language, source: &'a [u8], items: &'a [Item]) -> impl Iterator<Item = Import> + 'a {
    let sound = items.iter().filter(|item| item.kind == Kind::Import && item.top_level && !item.broken);
    let statements = sound.flat_map(move |item| {
        let source = &source[item.definition.clone()];
        let tree = language.parse(source);
        let import = tree.as_ref().and_then(|tree| tree.root_node().named_child(0));
        import.map(|import| language.rules().split_import(source, import)).unwrap_or_default()
    });
    statements.map(move |statement| Import::new(language, statement))
}

/// The offset of the line after the file's imports, or where the first import belongs.
pub(crate) fn place(language: Language, source: &[u8], items: &[Item]) -> usize {
    let line_after = |end: usize| {
        source[end.saturating_sub(1)..]
            .iter()
            .position(|&byte| byte == b'\n')
            .map_or(source.len(), |at| end.saturating_sub(1) + at + 1)
    };
    let leading = items.iter().take_while(|item| item.kind == Kind::Import);
    // One that lies deeper may be under a condition.
    if let Some(import) = leading.max_by_key(|item| Reverse(item.depth)) {
        return line_after(import.span.end);
    }
    let first_item = items.first().map_or(source.len(), |item| item.span.start);
    let tree = language.parse(source);
    let nodes = tree.as_ref().map(|tree| children(tree.root_node())).unwrap_or_default();
    let preamble = nodes.iter().take_while(|node| {
        let is_header = ["comment", "package", "inner_attribute", "hash_bang"]
            .iter()
            .any(|kind| node.kind().contains(kind));
        node.end_byte() <= first_item
            && (is_header
                || source[node.byte_range()].starts_with(b"\"")
                || source[node.byte_range()].starts_with(b"'"))
    });
    let bom = if source.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    preamble.last().map_or(bom, |node| line_after(node.end_byte()))
}
