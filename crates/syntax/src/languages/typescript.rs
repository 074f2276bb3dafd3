//! TypeScript and JavaScript, which one grammar reads.

use super::rules::Stubs;
use super::{Conventions, Grammar, Idioms, Rules, words};
use crate::Item;

pub(super) struct Script(&'static Conventions, &'static Grammar);

pub(super) const TYPESCRIPT: Script = Script(&CONVENTIONS, &GRAMMAR);
pub(super) const TSX: Script =
    Script(&Conventions { tag: "tsx", endings: &["tsx"], called: &[], ..CONVENTIONS }, &WITH_JSX);
pub(super) const JAVASCRIPT: Script = Script(
    &Conventions {
        name: "JavaScript",
        tag: "javascript",
        endings: &["js", "mjs", "cjs", "jsx"],
        called: &["JavaScript"],
        first_file: "main.js",
        ..CONVENTIONS
    },
    &WITH_JSX,
);

const CONVENTIONS: Conventions = Conventions {
    name: "TypeScript",
    tag: "typescript",
    endings: &["ts", "mts", "cts"],
    called: &["TypeScript"],
    first_file: "main.ts",
    constructor: "constructor",
    implicit_calls: &["constructor", "next"],
    is_linked: false,
    main_guards: &["require.main", "import.meta"],
    errors_of_form: &["SyntaxError", "ReferenceError", "error TS"],
    ..Conventions::USUAL
};

const WITH_JSX: Grammar = Grammar { parser: || tree_sitter_typescript::LANGUAGE_TSX.into(), ..GRAMMAR };

const GRAMMAR: Grammar = Grammar {
    parser: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    outline: include_str!("typescript.scm"),
    blocks: &["program", "module", "statement_block", "class_body", "switch_body"],
    clauses: &["_clause"],
    cases: &["_case", "switch_default"],
    values: &["member_expression", "call_expression"],
    has_preprocessor: false,
    stubs: Stubs { certain: &[], possible: &["throw ", "return"], idle: &["void "], empty: true },
    idioms: Idioms {
        is_set: "{} !== undefined",
        wrappers: &["String({})", "Math.floor({})", "Math.abs({})", "{}.toLowerCase()", "{}.trim()"],
        ..Idioms::USUAL
    },
    standard: &[],
    standard_prefix: None,
    silent_import: None,
    program_start: None,
};

impl Rules for Script {
    fn conventions(&self) -> &'static Conventions {
        self.0
    }

    fn grammar(&self) -> &'static Grammar {
        self.1
    }

    fn needs_class(&self, code: &str, _items: &[Item], is_member: bool) -> bool {
        is_member && !["class ", "function "].iter().any(|word| code.contains(word))
    }

    fn imported_names(&self, statement: &str) -> Vec<String> {
        words(statement.split(['"', '\'', '=']).next().unwrap_or_default()).collect()
    }

    /// The reply's own statement may replace all that the module exports.
    fn export(&self, name: &str, source: &str, reply: &str) -> Option<String> {
        let exports_it =
            |line: &str| words(line).skip_while(|word| word != "exports").any(|word| word == name);
        (source.contains("module.exports") && reply.lines().any(exports_it))
            .then(|| format!("module.exports.{name} = {name};"))
    }
}
