//! C and C++.

use tree_sitter::Node;

use super::rules::Stubs;
use super::{Conventions, Grammar, Idioms, Rules, words};
use crate::nodes::{children, text};

pub(super) struct Family(&'static Conventions, &'static Grammar);

pub(super) const C: Family = Family(&CONVENTIONS, &GRAMMAR);
pub(super) const CPP: Family = Family(
    &Conventions {
        name: "C++",
        tag: "cpp",
        // This grammar reads most headers of C, and that of C reads no class.
        endings: &["cpp", "cc", "cxx", "hpp", "hh", "h"],
        called: &["C++"],
        first_file: "main.cpp",
        implicit_calls: &["SetUp"],
        has_free_methods: true,
        ..CONVENTIONS
    },
    &Grammar {
        parser: || tree_sitter_cpp::LANGUAGE.into(),
        outline: concat!(include_str!("cpp.scm"), include_str!("c.scm")),
        idioms: Idioms { is_set: "{} != nullptr", nothing: "nullptr", ..Idioms::USUAL },
        standard: &[
            (
                "#include <algorithm>",
                "sort stable_sort reverse min_element max_element find_if count_if transform",
            ),
            ("#include <fstream>", "ifstream ofstream"),
            ("#include <map>", "map"),
            ("#include <numeric>", "accumulate iota"),
            ("#include <set>", "set"),
            ("#include <sstream>", "stringstream istringstream ostringstream"),
            ("#include <stdexcept>", "invalid_argument out_of_range runtime_error"),
            ("#include <unordered_map>", "unordered_map"),
            ("#include <unordered_set>", "unordered_set"),
            ("#include <vector>", "vector"),
        ],
        standard_prefix: Some("std::"),
        ..GRAMMAR
    },
);

const CONVENTIONS: Conventions = Conventions {
    name: "C",
    tag: "c",
    endings: &["c"],
    called: &["in C"],
    first_file: "main.c",
    declares_tests: false,
    // C can print only a number whatever its type.
    ..Conventions::USUAL
};

const GRAMMAR: Grammar = Grammar {
    parser: || tree_sitter_c::LANGUAGE.into(),
    outline: include_str!("c.scm"),
    blocks: &["translation_unit", "compound_statement", "declaration_list", "field_declaration_list"],
    clauses: &["else_clause", "catch_clause"],
    cases: &["case_statement", "preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"],
    values: &["call_expression", "field_expression", "subscript_expression"],
    has_preprocessor: true,
    stubs: Stubs {
        certain: &[],
        possible: &["return", "throw ", "abort(", "assert("],
        idle: &["(void)"],
        empty: false,
    },
    idioms: Idioms { is_set: "{} != NULL", nothing: "NULL", ..Idioms::USUAL },
    standard: &[
        ("#include <ctype.h>", "isalnum isalpha isdigit islower isspace isupper tolower toupper"),
        ("#include <limits.h>", "INT_MAX INT_MIN"),
        ("#include <math.h>", "ceil fabs floor pow sqrt"),
        ("#include <stdio.h>", "fprintf printf puts snprintf sprintf sscanf"),
        ("#include <stdlib.h>", "abs atoi calloc free malloc qsort realloc strtod strtol"),
        (
            "#include <string.h>",
            "memcmp memcpy memmove memset strcat strchr strcmp strcpy strlen strncmp strstr",
        ),
    ],
    standard_prefix: None,
    silent_import: Some("#include <"),
    program_start: Some("\nint main("),
};

impl Rules for Family {
    fn conventions(&self) -> &'static Conventions {
        self.0
    }

    fn grammar(&self) -> &'static Grammar {
        self.1
    }

    /// The name lies inside the declarators of its pointers and parameters, and behind its scopes.
    fn name(&self, source: &[u8], mut node: Node<'_>) -> (Option<String>, String) {
        let mut owner = None;
        loop {
            let inner = match node.kind() {
                "qualified_identifier" => {
                    owner = node.child_by_field_name("scope").map(|scope| text(source, scope));
                    node.child_by_field_name("name")
                }
                "template_function" | "template_type" => node.child_by_field_name("name"),
                kind if kind.ends_with("_declarator") => {
                    node.child_by_field_name("declarator").or(children(node).pop())
                }
                _ => None,
            };
            match inner {
                Some(inner) => node = inner,
                None => return (owner, text(source, node)),
            }
        }
    }

    fn body_after<'t>(&self, call: Node<'t>) -> Option<Node<'t>> {
        call.next_named_sibling().filter(|next| next.kind() == "compound_statement")
    }

    /// A header that we do not know stands for itself, so that it is not included twice.
    fn imported_names(&self, statement: &str) -> Vec<String> {
        let header = |include: &str| include.split(['<', '>', '"']).nth(1).unwrap_or(include).to_owned();
        let known = self.1.standard.iter().filter(|(include, _)| header(include) == header(statement));
        known.flat_map(|(_, names)| words(names)).chain([format!("<{}>", header(statement))]).collect()
    }
}
