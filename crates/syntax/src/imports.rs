//! Which imports new code needs, and where they go.

use std::collections::BTreeSet;

use crate::outline::{children, descendants, text};
use crate::{Item, Kind, Language, outline, with_line_ends_of};

/// Standard names that models use and forget to import: the statement, with `{}` for the name, and the names.
const STANDARD: &[(Language, &str, &str)] = &[
    (
        Language::Python,
        "import {}",
        "bisect collections csv functools hashlib heapq itertools json math operator os random re statistics string sys textwrap",
    ),
    (Language::Python, "from collections import {}", "Counter OrderedDict defaultdict deque namedtuple"),
    (Language::Python, "from typing import {}", "Any Callable Dict Iterable List Optional Set Tuple Union"),
    (Language::Python, "from functools import {}", "lru_cache reduce"),
    (Language::Python, "from itertools import {}", "combinations groupby permutations"),
    (Language::Rust, "use std::collections::{};", "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque"),
    (
        Language::Go,
        "import \"{}\"",
        "bufio bytes errors fmt math os regexp sort strconv strings time unicode",
    ),
];
const KEYWORDS: &[&str] = &["import", "from", "use", "pub", "as", "const", "let", "var", "type", "self"];

/// One import, and the names that it brings in.
struct Import {
    statement: String,
    names: Vec<String>,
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
    let forgotten = forgotten.map(|(name, statement)| Import { statement, names: vec![name] });
    let wanted = imports(language, reply, offered).chain(forgotten).filter(|Import { statement, names }| {
        // A Rust trait is used without being named.
        let is_used =
            names.iter().any(|name| used.contains(name.as_str())) || statement.starts_with("use std::");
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
    let rows = STANDARD.iter().filter(move |(own, ..)| *own == language);
    rows.flat_map(|(_, statement, names)| {
        names.split(' ').map(|name| (name.to_owned(), statement.replace("{}", name)))
    })
}

/// The file with an import for each name that it uses and lacks. `offered` has names, each with its statement.
pub fn with_imports(language: Language, source: &[u8], offered: Vec<(String, String)>) -> Vec<u8> {
    let (items, code) = (outline(language, source), String::from_utf8_lossy(source));
    let defined = items.iter().filter(|item| item.top_level).map(|item| item.name.clone());
    let mut known: BTreeSet<String> =
        imports(language, source, &items).flat_map(|import| import.names).chain(defined).collect();
    let lacking = offered.into_iter().chain(standard(language)).filter(|(name, _)| {
        code.contains(name.as_str()) && is_unbound(language, &code, name) && known.insert(name.clone())
    });
    let statements: String = lacking.map(|(_, statement)| statement + "\n").collect();
    let (before, after) = source.split_at(place(language, source, &items));
    [before, with_line_ends_of(source, &statements).as_bytes(), after].concat()
}

/// Whether the code uses `name` as a module, type or function, and never makes it a variable or imports it.
fn is_unbound(language: Language, code: &str, name: &str) -> bool {
    let Some(tree) = language.parse(code.as_bytes()) else { return false };
    let nodes = descendants(tree.root_node())
        .filter(|node| node.kind().contains("identifier") && code.get(node.byte_range()) == Some(name));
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

/// Go and Python statements are taken apart, so that each name can be judged alone.
fn imports<'a>(language: Language, source: &'a [u8], items: &'a [Item]) -> impl Iterator<Item = Import> + 'a {
    items.iter().filter(|item| item.kind == Kind::Import && item.top_level && !item.broken).flat_map(
        move |item| {
            let source = &source[item.definition.clone()];
            let Some(tree) = language.parse(source) else { return Vec::new() };
            let root = tree.root_node();
            let statements: Vec<String> = match (language, root.named_child(0)) {
                (Language::Go, _) => descendants(root)
                    .filter(|node| node.kind() == "import_spec")
                    .map(|spec| format!("import {}", text(source, spec)))
                    .collect(),
                (Language::Python, Some(statement)) => {
                    let module = statement.child_by_field_name("module_name");
                    let from =
                        module.map(|module| format!("from {} ", text(source, module))).unwrap_or_default();
                    let names = children(statement)
                        .into_iter()
                        .filter(|name| Some(*name) != module && name.kind() != "comment");
                    names.map(|name| format!("{from}import {}", text(source, name))).collect()
                }
                _ => vec![text(source, root)],
            };
            statements
                .into_iter()
                .map(|statement| Import { names: bound_names(language, &statement), statement })
                .collect()
        },
    )
}

fn bound_names(language: Language, statement: &str) -> Vec<String> {
    let words = |text: &str| -> Vec<String> {
        let all = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        all.filter(|word| !word.is_empty() && !KEYWORDS.contains(word)).map(str::to_owned).collect()
    };
    let last = |text: &str| words(text).pop();
    match language {
        Language::Python if statement.starts_with("import") && !statement.contains(" as ") => {
            words(statement).into_iter().take(1).collect()
        }
        Language::Go if !statement.starts_with("import \"") => words(statement).into_iter().take(1).collect(),
        Language::Python | Language::Go | Language::Rust => statement.split(',').filter_map(last).collect(),
        _ => words(statement.split(['"', '\'', '=']).next().unwrap_or_default()),
    }
}

/// The offset of the line after the file's imports, or where the first import belongs.
pub(crate) fn place(language: Language, source: &[u8], items: &[Item]) -> usize {
    let line_after = |end: usize| {
        source[end.saturating_sub(1)..]
            .iter()
            .position(|&byte| byte == b'\n')
            .map_or(source.len(), |at| end.saturating_sub(1) + at + 1)
    };
    let leading = items.iter().take_while(|item| item.kind == Kind::Import).last();
    if let Some(import) = leading {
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
