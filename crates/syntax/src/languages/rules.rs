//! What a language must say about itself. The defaults suit one with braces.

use std::borrow::Cow;

use tree_sitter::Node;

use crate::Item;
use crate::nodes::text;

const KEYWORDS: &[&str] = &["import", "from", "use", "pub", "as", "const", "let", "var", "type", "self"];

/// How code and tests are written in a language.
#[derive(Debug)]
#[non_exhaustive]
pub struct Conventions {
    pub name: &'static str,
    /// The tag of its fenced blocks.
    pub tag: &'static str,
    /// Of its files, without the dot.
    pub endings: &'static [&'static str],
    /// The words by which a goal asks for it.
    pub called: &'static [&'static str],
    /// Where a new program starts.
    pub first_file: &'static str,
    /// The line ends between two items at the top of a file.
    pub gap: &'static str,
    /// What follows a signature when the body is not shown.
    pub elided_body: &'static str,
    /// The name of a constructor, where all have the same.
    pub constructor: &'static str,
    /// Methods that run when their class is used, though no code names them.
    pub implicit_calls: &'static [&'static str],
    /// Methods are written outside their type.
    pub has_free_methods: bool,
    /// A test is declared as one, so it is a test in any file. Otherwise it is only named like one.
    pub declares_tests: bool,
    /// The code is linked into the tests' program, with no import to show it.
    pub is_linked: bool,
    /// A second definition of a name replaces the first, without an error.
    pub allows_redefinition: bool,
    /// Code below one of these words runs only when its file is the program.
    pub main_guards: &'static [&'static str],
    /// What its tools print for an error of syntax, a name or a type.
    pub errors_of_form: &'static [&'static str],
}

impl Conventions {
    pub(crate) const USUAL: Self = Self {
        name: "",
        tag: "",
        endings: &[],
        called: &[],
        first_file: "",
        gap: "\n\n",
        elided_body: " { ... }",
        constructor: "",
        implicit_calls: &[],
        has_free_methods: false,
        declares_tests: true,
        is_linked: true,
        allows_redefinition: false,
        main_guards: &[],
        errors_of_form: &[": error: "],
    };
}

/// How a language is parsed, and what its nodes mean.
pub(crate) struct Grammar {
    pub(crate) parser: fn() -> tree_sitter::Language,
    /// The query that finds items. `outline.rs` lists its captures.
    pub(crate) outline: &'static str,
    /// Nodes whose children are statements.
    pub(crate) blocks: &'static [&'static str],
    /// Endings of the nodes that belong to a statement, and are changed on their own all the same.
    pub(crate) clauses: &'static [&'static str],
    /// The same for nodes that hold statements with no block around them.
    pub(crate) cases: &'static [&'static str],
    /// Members, calls and subscripts.
    pub(crate) values: &'static [&'static str],
    /// Macros make sound code look broken to the parser.
    pub(crate) has_preprocessor: bool,
    pub(crate) stubs: Stubs,
    pub(crate) idioms: Idioms,
    /// Standard names that models use and forget to import: the statement, with `{}` for the name, and the names.
    pub(crate) standard: &'static [(&'static str, &'static str)],
    /// A standard name with this before it still needs its import.
    pub(crate) standard_prefix: Option<&'static str>,
    /// Imports that start so may be needed though no name shows it.
    pub(crate) silent_import: Option<&'static str>,
    /// What is defined after this is not there when the program runs.
    pub(crate) program_start: Option<&'static str>,
}

/// How the only statement of an unfinished function starts, in lower case.
pub(crate) struct Stubs {
    pub(crate) certain: &'static [&'static str],
    /// These count if they, or a comment, say that code is missing.
    pub(crate) possible: &'static [&'static str],
    /// These only quiet a compiler, and are passed over.
    pub(crate) idle: &'static [&'static str],
    /// A body with no statement counts, even with no such comment.
    pub(crate) empty: bool,
}

/// How a language says the things that fixes often add. `{}` stands for the expression.
#[derive(Clone, Copy)]
pub(crate) struct Idioms {
    pub(crate) not: &'static str,
    pub(crate) and: &'static str,
    pub(crate) is_set: &'static str,
    pub(crate) nothing: &'static str,
    pub(crate) wrappers: &'static [&'static str],
    pub(crate) has_keyword_arguments: bool,
}

impl Idioms {
    pub(crate) const USUAL: Self =
        Self { not: "!", and: "&&", is_set: "", nothing: "", wrappers: &[], has_keyword_arguments: false };
}

/// A file that is about to be written for the first time, and what it needs beside its own code.
pub(crate) struct NewFile<'a> {
    pub(crate) path: &'a str,
    pub(crate) content: Vec<u8>,
    /// The project's name, as an identifier.
    pub(crate) project: &'a str,
    /// The other sources of its folder and language, with their content.
    pub(crate) siblings: &'a [(String, Vec<u8>)],
    /// Names that it may import, each with the statement.
    pub(crate) importable: Vec<(String, String)>,
    /// Reads a source of its language.
    pub(crate) outline: &'a dyn Fn(&[u8]) -> Vec<Item>,
    pub(crate) manifest: Option<(&'static str, String)>,
}

pub(crate) trait Rules: Sync {
    fn conventions(&self) -> &'static Conventions;

    fn grammar(&self) -> &'static Grammar;

    /// What the parser is given. Every byte of code must keep its place.
    fn as_parsed<'s>(&self, source: &'s [u8]) -> Cow<'s, [u8]> {
        source.into()
    }

    /// The owner and the name in a query's `@name`.
    fn name(&self, source: &[u8], node: Node<'_>) -> (Option<String>, String) {
        let whole = text(source, node);
        let path = whole.split('<').next().unwrap_or_default();
        (None, path.rsplit(['.', ':']).next().unwrap_or_default().to_owned())
    }

    /// Where an item starts, after any annotations that the grammar counts as its part.
    fn start(&self, item: Node<'_>) -> usize {
        item.start_byte()
    }

    /// The body of a test that the grammar reads as a call and then a block.
    fn body_after<'t>(&self, _call: Node<'t>) -> Option<Node<'t>> {
        None
    }

    /// Whether a line above a function makes it a test.
    fn marks_test(&self, _line: &str) -> bool {
        false
    }

    /// Whether the text above a function says that it is meant to have no code.
    fn marks_abstract(&self, _above: &str) -> bool {
        false
    }

    fn is_suite(&self, _container: &Item) -> bool {
        false
    }

    fn examples<'a>(&self, _source: &'a str) -> Vec<&'a str> {
        Vec::new()
    }

    fn opening(&self, function: &Item, _source: &[u8]) -> String {
        function.signature.lines().next().unwrap_or_default().to_owned()
    }

    /// Whether a model's code must be put into a class to be read. `is_member`: it replaces a method.
    fn needs_class(&self, _code: &str, _items: &[Item], _is_member: bool) -> bool {
        false
    }

    /// An import as statements of one name each, so that each name can be judged alone.
    fn split_import(&self, source: &[u8], import: Node<'_>) -> Vec<String> {
        vec![text(source, import).trim_end().to_owned()]
    }

    /// The names that an import brings in.
    fn imported_names(&self, statement: &str) -> Vec<String> {
        statement.split(',').filter_map(|part| words(part).last()).collect()
    }

    /// The statement that exports a new function as the reply does, where its own words do not.
    fn export(&self, _name: &str, _source: &str, _reply: &str) -> Option<String> {
        None
    }

    fn wire(&self, _file: &mut NewFile<'_>) {}
}

/// The names in a part of an import.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    let all = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
    all.filter(|word| !word.is_empty() && !KEYWORDS.contains(word)).map(str::to_owned)
}

/// A file's name without its folder and ending.
pub(super) fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}
