//! Ruby.

use super::rules::Stubs;
use super::{Conventions, Grammar, Idioms, Rules};
use crate::Item;

pub(super) struct Ruby;

static CONVENTIONS: Conventions = Conventions {
    name: "Ruby",
    tag: "ruby",
    endings: &["rb"],
    called: &["Ruby"],
    first_file: "main.rb",
    elided_body: " ... end",
    constructor: "initialize",
    implicit_calls: &["setup", "to_s", "each"],
    declares_tests: false,
    allows_redefinition: true,
    main_guards: &["__FILE__ =="],
    errors_of_form: &["SyntaxError", "NameError", "LoadError"],
    ..Conventions::USUAL
};

static GRAMMAR: Grammar = Grammar {
    parser: || tree_sitter_ruby::LANGUAGE.into(),
    outline: include_str!("ruby.scm"),
    blocks: &["program", "body_statement", "block_body", "then", "else", "do"],
    clauses: &["elsif", "when", "rescue"],
    cases: &[],
    values: &["call", "element_reference"],
    has_preprocessor: false,
    stubs: Stubs {
        certain: &["raise notimplemented"],
        possible: &["raise ", "return", "0", "false", "nil"],
        idle: &[],
        empty: false,
    },
    idioms: Idioms {
        is_set: "!{}.nil?",
        nothing: "nil",
        wrappers: &["{}.to_s", "{}.to_i", "{}.abs", "{}.downcase", "{}.strip", "{}.dup"],
        ..Idioms::USUAL
    },
    standard: &[],
    standard_prefix: None,
    // What a file requires shows in no name.
    silent_import: Some("require"),
    program_start: Some("\nif __FILE__"),
};

impl Rules for Ruby {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn is_suite(&self, container: &Item) -> bool {
        ["Minitest::", "TestCase"].iter().any(|parent| container.signature.contains(parent))
    }
}
