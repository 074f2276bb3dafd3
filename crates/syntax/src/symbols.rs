//! Declarations and uses of names in any source: by tree-sitter where there is a grammar, else by pattern.

use std::ops::Range;

use itertools::Itertools;

use crate::nodes::descendants;
use crate::{Item, Kind, Language};

/// Sources that have no grammar here.
const OTHER_ENDINGS: &[&str] =
    &["cs", "kt", "scala", "swift", "php", "lua", "pl", "sh", "zig", "dart", "ex", "exs"];
const DECLARING: &[&str] = &[
    "class",
    "struct",
    "enum",
    "interface",
    "trait",
    "module",
    "object",
    "record",
    "def",
    "defp",
    "defmodule",
    "fn",
    "fun",
    "func",
    "function",
    "sub",
    "#define",
];
const STATEMENTS: &[&str] = &[
    "if", "else", "for", "foreach", "while", "do", "switch", "catch", "return", "new", "throw", "using",
    "try", "}",
];
const COMMENTS: &[&str] = &["//", "/*", "*", "# ", "--"];
const MAX_SIGNATURE: usize = 600;
const MAX_BLOCK_LINES: usize = 3000;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    pub name: String,
    pub owner: Option<String>,
    /// On one line, with no body.
    pub signature: String,
    /// Counted from 1. The first is that of its signature.
    pub lines: Range<usize>,
    /// How many lines of decorators, attributes and comments stand above those.
    pub above: usize,
}

pub fn is_source(path: &str) -> bool {
    Language::of(path).is_some()
        || path.rsplit_once('.').is_some_and(|(_, ending)| OTHER_ENDINGS.contains(&ending))
}

impl Item {
    /// `None` for an import.
    pub fn symbol(&self, source: &[u8]) -> Option<Symbol> {
        let above =
            source[self.span.start..self.definition.start].iter().filter(|&&byte| byte == b'\n').count();
        let head = match self.kind {
            Kind::Import => return None,
            Kind::Definition => self.signature.lines().next().unwrap_or_default(),
            _ => &self.signature,
        };
        let signature = head.split_whitespace().join(" ");
        Some(Symbol {
            name: self.name.clone(),
            owner: self.owner.clone(),
            signature: signature.trim_end_matches([':', '{', ' ']).chars().take(MAX_SIGNATURE).collect(),
            lines: self.lines.start + above..self.lines.end,
            above,
        })
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn code_lines(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(source.trim_start_matches('\u{feff}').lines().map(str::trim));
    lines.filter(|(_, line)| !COMMENTS.iter().any(|start| line.starts_with(start)))
}

/// For a language with no grammar: lines that have a declaring word, or the shape `type name(…) {`.
pub fn symbols_by_pattern(source: &str) -> Vec<Symbol> {
    let all: Vec<&str> = source.lines().collect();
    let symbol = |(number, line): (usize, &str)| {
        // C libraries wrap the type in a macro: `PUBLIC(int) name(…)`.
        let is_macro =
            |name: &str| name.len() > 2 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let wrapped = line
            .split_once('(')
            .filter(|(name, _)| is_macro(name))
            .and_then(|(_, rest)| rest.split_once(") "));
        let plain = wrapped.map(|(_, rest)| format!("type {rest}"));
        let (whole, line) = (line, plain.as_deref().unwrap_or(line));
        let head = line.split(['(', '{', '=', '"']).next()?;
        let words: Vec<&str> = head.split_whitespace().collect();
        let declared = words.windows(2).find(|pair| DECLARING.contains(&pair[0])).map(|pair| pair[1]);
        let has_parameters = line[head.len()..].starts_with('(') && !line.ends_with(';');
        let is_function = has_parameters && (words.len() > 1 || line.ends_with("() {"));
        let name = if is_function { words.last().copied() } else { declared }?;
        let name = name.rsplit(['.', ':']).find(|part| !part.is_empty())?.trim_start_matches(['*', '&']);
        let name = name.split(|letter| !is_in_name(letter)).next().filter(|name| !name.is_empty())?;
        (!STATEMENTS.contains(words.first()?)).then(|| Symbol {
            name: name.to_owned(),
            owner: None,
            above: 0,
            signature: whole
                .split('{')
                .next()
                .unwrap_or(line)
                .trim_end()
                .chars()
                .take(MAX_SIGNATURE)
                .collect(),
            lines: number..end_of_block(&all[number - 1..]).map_or(number + 1, |length| number + length),
        })
    };
    code_lines(source).filter_map(symbol).collect()
}

/// The number of lines up to the bracket that closes the first line's block, which is indented as that is.
fn end_of_block(lines: &[&str]) -> Option<usize> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let opens = lines
        .iter()
        .take(3)
        .find(|line| line.trim_end().ends_with(['{', ';', '}']))?
        .trim_end()
        .ends_with('{');
    let closes = |line: &&str| indent(line) == indent(lines[0]) && line.trim_start().starts_with('}');
    lines.iter().take(MAX_BLOCK_LINES).position(closes).filter(|_| opens).map(|at| at + 1)
}

/// The lines, counted from 1, on which the name stands outside comments and strings.
pub fn lines_with(name: &str, language: Option<Language>, source: &[u8]) -> Vec<usize> {
    let Some(tree) = language.and_then(|language| language.parse(source)) else {
        let has_name = |line: &str| {
            let code = line.split('"').step_by(2).join(" ");
            code.split("//")
                .next()
                .is_some_and(|code| code.split(|c| !is_in_name(c)).any(|word| word == name))
        };
        let text = String::from_utf8_lossy(source);
        return code_lines(&text).filter(|(_, line)| has_name(line)).map(|(number, _)| number).collect();
    };
    let uses = descendants(tree.root_node())
        .filter(|node| node.kind().contains("identifier") && source[node.byte_range()] == *name.as_bytes());
    let mut lines: Vec<usize> = uses.map(|node| node.start_position().row + 1).collect();
    lines.dedup();
    lines
}
