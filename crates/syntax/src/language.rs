//! The languages that divvy can read, one row each.

use tree_sitter::{Parser, Tree};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    Python,
    Rust,
    Go,
    TypeScript,
    Tsx,
    JavaScript,
}

/// The node kinds of a grammar, by what they mean to an outline.
pub(crate) struct Grammar {
    pub(crate) functions: &'static [&'static str],
    /// Their bodies hold further items.
    pub(crate) containers: &'static [&'static str],
    /// Types and constants.
    pub(crate) definitions: &'static [&'static str],
    pub(crate) imports: &'static [&'static str],
    /// A wrapper around an item, and the field that holds the item.
    pub(crate) wrapper: (&'static str, &'static str),
}

const PYTHON: Grammar = Grammar {
    functions: &["function_definition"],
    containers: &["class_definition"],
    definitions: &["assignment"],
    imports: &["import_statement", "import_from_statement", "future_import_statement"],
    wrapper: ("decorated_definition", "definition"),
};
const RUST: Grammar = Grammar {
    functions: &["function_item"],
    containers: &["impl_item", "mod_item", "trait_item"],
    definitions: &["struct_item", "enum_item", "const_item", "static_item", "type_item", "macro_definition"],
    imports: &["use_declaration"],
    wrapper: ("", ""),
};
const GO: Grammar = Grammar {
    functions: &["function_declaration", "method_declaration"],
    containers: &[],
    definitions: &["type_declaration", "const_declaration", "var_declaration"],
    imports: &["import_declaration"],
    wrapper: ("", ""),
};
const SCRIPT: Grammar = Grammar {
    functions: &["function_declaration", "generator_function_declaration", "method_definition"],
    containers: &["class_declaration", "abstract_class_declaration"],
    definitions: &[
        "lexical_declaration",
        "variable_declaration",
        "interface_declaration",
        "type_alias_declaration",
        "enum_declaration",
        "assignment_expression",
    ],
    imports: &["import_statement"],
    wrapper: ("export_statement", "declaration"),
};

/// Language, the tag of its fenced blocks, its name, its files' endings.
const ROWS: &[(Language, &str, &str, &[&str])] = &[
    (Language::Python, "python", "Python", &["py"]),
    (Language::Rust, "rust", "Rust", &["rs"]),
    (Language::Go, "go", "Go", &["go"]),
    (Language::TypeScript, "typescript", "TypeScript", &["ts", "mts", "cts"]),
    (Language::Tsx, "tsx", "TypeScript", &["tsx"]),
    (Language::JavaScript, "javascript", "JavaScript", &["js", "mjs", "cjs", "jsx"]),
];

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        let (_, ending) = path.rsplit_once('.')?;
        ROWS.iter().find(|(.., endings)| endings.contains(&ending)).map(|(language, ..)| *language)
    }

    /// The tag of its fenced blocks.
    pub fn tag(self) -> &'static str {
        ROWS[self as usize].1
    }

    pub fn name(self) -> &'static str {
        ROWS[self as usize].2
    }

    pub(crate) fn grammar(self) -> &'static Grammar {
        match self {
            Self::Python => &PYTHON,
            Self::Rust => &RUST,
            Self::Go => &GO,
            Self::TypeScript | Self::Tsx | Self::JavaScript => &SCRIPT,
        }
    }

    pub(crate) fn parse(self, source: &[u8]) -> Option<Tree> {
        let grammar = match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx | Self::JavaScript => tree_sitter_typescript::LANGUAGE_TSX,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).ok()?;
        parser.parse(source, None)
    }
}
