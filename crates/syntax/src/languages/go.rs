//! Go.

use tree_sitter::Node;

use super::rules::Stubs;
use super::{Conventions, Grammar, Idioms, NewFile, Rules, words};
use crate::nodes::{descendants, text};

pub(super) struct Go;

static CONVENTIONS: Conventions = Conventions {
    name: "Go",
    tag: "go",
    endings: &["go"],
    called: &["in Go"],
    first_file: "main.go",
    implicit_calls: &["String"],
    has_free_methods: true,
    declares_tests: false,
    errors_of_form: &["undefined: ", "not used", "cannot use ", "mismatched types", "missing return"],
    ..Conventions::USUAL
};

static GRAMMAR: Grammar = Grammar {
    parser: || tree_sitter_go::LANGUAGE.into(),
    outline: include_str!("go.scm"),
    blocks: &["source_file", "block", "statement_list"],
    clauses: &["_clause"],
    cases: &["_case"],
    values: &["call_expression", "selector_expression"],
    has_preprocessor: false,
    stubs: Stubs { certain: &[], possible: &["panic", "return"], idle: &["_ =", "_, _ ="], empty: true },
    idioms: Idioms { is_set: "{} != nil", nothing: "nil", ..Idioms::USUAL },
    standard: &[("import \"{}\"", "bufio bytes errors fmt math os regexp sort strconv strings time unicode")],
    standard_prefix: None,
    silent_import: None,
    program_start: None,
};

impl Rules for Go {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn split_import(&self, source: &[u8], import: Node<'_>) -> Vec<String> {
        let packages = descendants(import).filter(|node| node.kind() == "import_spec");
        packages.map(|package| format!("import {}", text(source, package))).collect()
    }

    fn imported_names(&self, statement: &str) -> Vec<String> {
        let has_alias = !statement.starts_with("import \"");
        let name = if has_alias { words(statement).next() } else { words(statement).last() };
        name.into_iter().collect()
    }

    fn wire(&self, file: &mut NewFile<'_>) {
        if !file.path.contains('/') {
            file.manifest = Some(("go.mod", format!("module {}\n\ngo 1.18\n", file.project)));
        }
    }
}
