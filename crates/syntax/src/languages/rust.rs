//! Rust.

use super::rules::{Stubs, stem};
use super::{Conventions, Grammar, Idioms, NewFile, Rules};
use crate::{Item, Kind};

const LIBRARY: &str = "src/lib.rs";
const CRATE_ROOTS: [&str; 2] = [LIBRARY, "src/main.rs"];

pub(super) struct Rust;

static CONVENTIONS: Conventions = Conventions {
    name: "Rust",
    tag: "rust",
    endings: &["rs"],
    called: &["Rust"],
    first_file: "src/main.rs",
    implicit_calls: &["fmt", "from_str", "eq", "cmp", "next"],
    errors_of_form: &["error[E"],
    ..Conventions::USUAL
};

static GRAMMAR: Grammar = Grammar {
    parser: || tree_sitter_rust::LANGUAGE.into(),
    outline: include_str!("rust.scm"),
    blocks: &["source_file", "block", "declaration_list", "match_block"],
    clauses: &["_clause"],
    cases: &[],
    values: &["call_expression"],
    has_preprocessor: false,
    stubs: Stubs {
        certain: &["todo!", "unimplemented!"],
        possible: &["panic", "return", "0", "false", "none", "vec", "string::new"],
        idle: &["let _ =", "_ ="],
        empty: true,
    },
    idioms: Idioms::USUAL,
    standard: &[("use std::collections::{};", "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque")],
    standard_prefix: None,
    // A trait is used without being named.
    silent_import: Some("use std::"),
    program_start: None,
};

impl Rules for Rust {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    /// By the attribute's name and not its arguments, since `#[get("/latest")]` is no test.
    fn marks_test(&self, line: &str) -> bool {
        let name = line.strip_prefix("#[").and_then(|rest| rest.split(['(', '=', ']']).next());
        let mut parts = name.unwrap_or_default().trim().split([':', '_']);
        parts.any(|part| ["test", "rstest", "proptest"].contains(&part))
    }

    fn is_suite(&self, container: &Item) -> bool {
        container.signature.ends_with("mod tests")
    }

    fn examples<'a>(&self, source: &'a str) -> Vec<&'a str> {
        source.lines().map(str::trim).filter(|line| line.starts_with("/// assert")).collect()
    }

    /// The crate's first root gets a manifest, and lists the modules beside it.
    fn wire(&self, file: &mut NewFile<'_>) {
        let has_root = file.siblings.iter().any(|(path, _)| CRATE_ROOTS.contains(&path.as_str()));
        if has_root || !CRATE_ROOTS.contains(&file.path) {
            return;
        }
        let manifest =
            format!("[package]\nname = \"{}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", file.project);
        file.manifest = Some(("Cargo.toml", manifest));
        let (items, visibility) =
            ((file.outline)(&file.content), if file.path == LIBRARY { "pub " } else { "" });
        for module in file.siblings.iter().map(|(path, _)| stem(path)) {
            let declares = |item: &Item| {
                item.kind == Kind::Container && item.name == module && item.signature.contains("mod ")
            };
            if !items.iter().any(declares) {
                file.content.extend(format!("\n{visibility}mod {module};\n").bytes());
            }
        }
    }
}
