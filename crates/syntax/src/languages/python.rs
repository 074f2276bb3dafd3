//! Python.

use std::borrow::Cow;

use tree_sitter::Node;

use super::rules::{Stubs, stem};
use super::{Conventions, Grammar, Idioms, NewFile, Rules, words};
use crate::nodes::{children, text};
use crate::{Item, Kind};

pub(super) struct Python;

static CONVENTIONS: Conventions = Conventions {
    name: "Python",
    tag: "python",
    endings: &["py"],
    called: &["Python", "python"],
    first_file: "main.py",
    gap: "\n\n\n",
    elided_body: " ...",
    constructor: "__init__",
    implicit_calls: &["setUp", "setUpClass"],
    declares_tests: false,
    is_linked: false,
    allows_redefinition: true,
    main_guards: &["__main__"],
    errors_of_form: &[
        "SyntaxError",
        "IndentationError",
        "NameError",
        "UnboundLocalError",
        "ImportError",
        "ModuleNotFoundError",
    ],
    ..Conventions::USUAL
};

static GRAMMAR: Grammar = Grammar {
    parser: || tree_sitter_python::LANGUAGE.into(),
    outline: include_str!("python.scm"),
    blocks: &["module", "block"],
    clauses: &["_clause"],
    cases: &[],
    values: &["attribute", "call", "subscript"],
    has_preprocessor: false,
    stubs: Stubs {
        certain: &["raise notimplemented"],
        possible: &["raise ", "return", "0", "false", "none"],
        idle: &["_ =", "_, _ ="],
        empty: true,
    },
    idioms: Idioms {
        not: "not ",
        and: "and",
        is_set: "{} is not None",
        nothing: "None",
        wrappers: &[
            "[{}]",
            "list({})",
            "str({})",
            "int({})",
            "abs({})",
            "{}.lower()",
            "{}.upper()",
            "{}.strip()",
            "{}.copy()",
        ],
        has_keyword_arguments: true,
    },
    standard: &[
        (
            "import {}",
            "bisect collections csv functools hashlib heapq itertools json math operator os random re statistics string sys textwrap",
        ),
        ("from collections import {}", "Counter OrderedDict defaultdict deque namedtuple"),
        ("from typing import {}", "Any Callable Dict Iterable List Optional Set Tuple Union"),
        ("from functools import {}", "lru_cache reduce"),
        ("from itertools import {}", "combinations groupby permutations"),
    ],
    standard_prefix: None,
    silent_import: None,
    program_start: Some("\nif __name__"),
};

impl Rules for Python {
    /// From each comment, the parser looks ahead over all that follow it. So a long row of them is cut short by spaces.
    fn as_parsed<'s>(&self, source: &'s [u8]) -> Cow<'s, [u8]> {
        const KEPT: usize = 30;
        let (mut parsed, mut start, mut comments) = (Cow::from(source), 0, 0);
        for line in source.split(|&byte| byte == b'\n') {
            // Inside a string, such a line may be the one that ends it.
            let may_end_string = || line.windows(3).any(|three| three == b"\"\"\"" || three == b"'''");
            match line.trim_ascii_start().first() {
                Some(b'#') if comments >= KEPT && !may_end_string() => {
                    parsed.to_mut()[start..start + line.len()].fill(b' ')
                }
                Some(b'#') => comments += 1,
                Some(_) => comments = 0,
                None => {}
            }
            start += line.len() + 1;
        }
        parsed
    }

    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn marks_abstract(&self, above: &str) -> bool {
        ["@abstract", "abc.abstract", "overload"].iter().any(|mark| above.contains(mark))
    }

    fn is_suite(&self, container: &Item) -> bool {
        container.signature.contains("TestCase")
    }

    fn examples<'a>(&self, source: &'a str) -> Vec<&'a str> {
        let mut follows_prompt = false;
        let is_example = |line: &&str| {
            let is_answer = follows_prompt && !line.is_empty() && !line.starts_with("\"\"\"");
            follows_prompt = line.starts_with(">>>");
            follows_prompt || is_answer
        };
        source.lines().map(str::trim).filter(is_example).collect()
    }

    /// A small model starts with a docstring whatever it is told, often a long one. Given a short one, it goes on to the code.
    fn opening(&self, function: &Item, source: &[u8]) -> String {
        let first_line = function.signature.lines().next().unwrap_or_default();
        let contract = function.contract(source);
        let docstring =
            contract.split_once(first_line).map_or("", |(_, rest)| rest.trim().trim_matches(['"', '\'']));
        let is_plain = |line: &&str| !line.contains('\\') && !line.contains("\"\"") && !line.ends_with('"');
        match docstring.trim().lines().next().filter(is_plain) {
            Some(summary) if first_line == function.signature => {
                format!("{first_line}\n    \"\"\"{summary}\"\"\"")
            }
            _ => first_line.to_owned(),
        }
    }

    fn split_import(&self, source: &[u8], import: Node<'_>) -> Vec<String> {
        let module = import.child_by_field_name("module_name");
        let from = module.map(|module| format!("from {} ", text(source, module))).unwrap_or_default();
        let names =
            children(import).into_iter().filter(|name| Some(*name) != module && name.kind() != "comment");
        names.map(|name| format!("{from}import {}", text(source, name))).collect()
    }

    fn imported_names(&self, statement: &str) -> Vec<String> {
        let is_module = statement.starts_with("import") && !statement.contains(" as ");
        let name = if is_module { words(statement).next() } else { words(statement).last() };
        name.into_iter().collect()
    }

    /// At the root, the modules beside it and their functions and classes can be imported.
    fn wire(&self, file: &mut NewFile<'_>) {
        if file.path.contains('/') {
            return;
        }
        for (path, content) in file.siblings {
            let module = stem(path);
            for item in (file.outline)(content) {
                if item.top_level && matches!(item.kind, Kind::Function | Kind::Container) {
                    file.importable.push((item.name.clone(), format!("from {module} import {}", item.name)));
                }
            }
            file.importable.push((module.to_owned(), format!("import {module}")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_row_of_comments_is_hidden_from_the_parser_and_no_code_is() {
        let row = "# note\n".repeat(50);
        let source = format!("def f():\n    return '''\n{row}# end'''\n{row}\ndef g():\n    return 1\n");
        let parsed = String::from_utf8(Python.as_parsed(source.as_bytes()).into()).unwrap();
        assert_eq!((parsed.len(), parsed.matches("# note").count()), (source.len(), 30));
    }
}
