//! Java.

use tree_sitter::Node;

use super::rules::Stubs;
use super::{Conventions, Grammar, Idioms, Rules, words};
use crate::{Item, Kind};

const TEST_ANNOTATIONS: &[&str] = &["Test", "ParameterizedTest", "RepeatedTest", "TestFactory"];

pub(super) struct Java;

static CONVENTIONS: Conventions = Conventions {
    name: "Java",
    tag: "java",
    endings: &["java"],
    called: &["Java"],
    first_file: "Main.java",
    implicit_calls: &["setUp", "toString", "equals", "hashCode", "compareTo", "iterator"],
    errors_of_form: &[": error: ", ".java:["],
    ..Conventions::USUAL
};

static GRAMMAR: Grammar = Grammar {
    parser: || tree_sitter_java::LANGUAGE.into(),
    outline: include_str!("java.scm"),
    blocks: &[
        "program",
        "block",
        "class_body",
        "constructor_body",
        "interface_body",
        "enum_body",
        "enum_body_declarations",
        "switch_block",
    ],
    clauses: &["catch_clause", "finally_clause"],
    cases: &["switch_block_statement_group"],
    values: &["field_access", "method_invocation", "array_access"],
    has_preprocessor: false,
    stubs: Stubs {
        certain: &["throw new unsupportedoperationexception();"],
        possible: &["throw ", "return"],
        idle: &[],
        empty: false,
    },
    idioms: Idioms {
        is_set: "{} != null",
        nothing: "null",
        wrappers: &["Math.abs({})", "{}.toLowerCase()", "{}.trim()"],
        ..Idioms::USUAL
    },
    standard: &[
        (
            "import java.util.{};",
            "ArrayDeque ArrayList Arrays Collections Comparator Deque HashMap HashSet LinkedHashMap LinkedList List Map Objects Optional Set TreeMap TreeSet",
        ),
        ("import java.util.stream.{};", "Collectors IntStream"),
    ],
    standard_prefix: None,
    silent_import: None,
    program_start: None,
};

impl Rules for Java {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn start(&self, item: Node<'_>) -> usize {
        let Some(modifiers) = item.child(0).filter(|first| first.kind() == "modifiers") else {
            return item.start_byte();
        };
        let keyword = modifiers.children(&mut modifiers.walk()).find(|modifier| !modifier.is_named());
        keyword.or(modifiers.next_sibling()).unwrap_or(item).start_byte()
    }

    fn marks_test(&self, line: &str) -> bool {
        let mut annotations = line.split(['(', ' ']).filter(|word| word.starts_with('@'));
        line.starts_with('@')
            && annotations
                .any(|name| TEST_ANNOTATIONS.contains(&name.rsplit(['@', '.']).next().unwrap_or(name)))
    }

    /// Java has no function outside a class, though its grammar reads one.
    fn needs_class(&self, _code: &str, items: &[Item], _is_member: bool) -> bool {
        !items.iter().any(|item| item.kind == Kind::Container)
    }

    fn imported_names(&self, statement: &str) -> Vec<String> {
        match GRAMMAR.standard.iter().find(|(form, _)| form.replace("{}", "*") == statement) {
            Some((_, names)) => words(names).collect(),
            None => words(statement).last().into_iter().collect(),
        }
    }
}
