//! The languages that divvy can read. Each is one file, with its queries beside it, and one row of `ROWS`.

mod c;
mod go;
mod java;
mod python;
mod ruby;
mod rules;
mod rust;
mod typescript;

use std::sync::OnceLock;

use tree_sitter::{Parser, Query, Tree};

pub use rules::Conventions;
pub(crate) use rules::{Grammar, Idioms, NewFile, Rules, words};

use crate::Item;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    Python,
    Rust,
    Go,
    TypeScript,
    Tsx,
    JavaScript,
    Java,
    C,
    Cpp,
    Ruby,
}

/// In the order of the enum.
const ROWS: &[(Language, &dyn Rules)] = &[
    (Language::Python, &python::Python),
    (Language::Rust, &rust::Rust),
    (Language::Go, &go::Go),
    (Language::TypeScript, &typescript::TYPESCRIPT),
    (Language::Tsx, &typescript::TSX),
    (Language::JavaScript, &typescript::JAVASCRIPT),
    (Language::Java, &java::Java),
    (Language::C, &c::C),
    (Language::Cpp, &c::CPP),
    (Language::Ruby, &ruby::Ruby),
];

impl Language {
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|(language, _)| *language)
    }

    pub fn of(path: &str) -> Option<Self> {
        let (_, ending) = path.rsplit_once('.')?;
        Self::all().find(|language| language.conventions().endings.contains(&ending))
    }

    /// The tag of its fenced blocks.
    pub fn tag(self) -> &'static str {
        self.conventions().tag
    }

    pub fn name(self) -> &'static str {
        self.conventions().name
    }

    pub fn conventions(self) -> &'static Conventions {
        self.rules().conventions()
    }

    /// The first lines of a function, for a model to go on from.
    pub fn opening(self, function: &Item, source: &[u8]) -> String {
        self.rules().opening(function, source)
    }

    /// Whether a class or module holds tests, in whichever file it is.
    pub fn is_suite(self, container: &Item) -> bool {
        self.rules().is_suite(container)
    }

    /// The lines of the documentation's examples that a test runner checks.
    pub fn examples(self, source: &str) -> Vec<&str> {
        self.rules().examples(source)
    }

    pub(crate) fn rules(self) -> &'static dyn Rules {
        ROWS[self as usize].1
    }

    pub(crate) fn grammar(self) -> &'static Grammar {
        self.rules().grammar()
    }

    /// Compiled on first use, since that takes milliseconds.
    pub(crate) fn outline_query(self) -> &'static Query {
        static QUERIES: [OnceLock<Query>; ROWS.len()] = [const { OnceLock::new() }; ROWS.len()];
        QUERIES[self as usize].get_or_init(|| {
            let Grammar { parser, outline, .. } = self.grammar();
            Query::new(&parser(), outline).expect("a query in the source is valid")
        })
    }

    pub(crate) fn parse(self, source: &[u8]) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar().parser)()).ok()?;
        parser.parse(self.rules().as_parsed(source), None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_is_in_its_row_and_its_query_has_only_known_captures() {
        let known = "inner group function test container definition import name title owner value";
        for (row, language) in Language::all().enumerate() {
            assert_eq!(language as usize, row);
            for capture in language.outline_query().capture_names() {
                assert!(
                    capture.starts_with('_') || known.split(' ').any(|name| name == *capture),
                    "{capture}"
                );
            }
            for ending in language.conventions().endings {
                assert_eq!(Language::of(&format!("a.{ending}")), Some(language));
            }
        }
    }
}
