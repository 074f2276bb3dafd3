//! A file that may hold the bug, read once.

use std::ops::Range;

use divvy_syntax::{
    Item, Kind, Language, Statement, Token, TokenKind, outline, statements, syntax_errors, tokens,
};

/// A docstring or comment of more lines is not shown.
const SHOWN_PROSE: usize = 3;
/// Of a longer function, a piece of so many lines is shown, with some more on each side.
const PIECE: usize = 30;
const MARGIN: usize = 5;

pub(crate) struct Source {
    pub(crate) path: String,
    pub(crate) language: Language,
    pub(crate) bytes: Vec<u8>,
    pub(crate) items: Vec<Item>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) syntax_errors: usize,
    tokens: Vec<Token>,
    /// Where each line starts, and where the last one ends.
    starts: Vec<usize>,
}

impl Source {
    pub(crate) fn new(path: &str, bytes: Vec<u8>) -> Option<Self> {
        let language = Language::of(path)?;
        let ends = bytes.split_inclusive(|&byte| byte == b'\n').scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        Some(Self {
            path: path.to_owned(),
            language,
            items: outline(language, &bytes),
            statements: statements(language, &bytes),
            syntax_errors: syntax_errors(language, &bytes).len(),
            tokens: tokens(language, &bytes),
            starts: [0].into_iter().chain(ends).collect(),
            bytes,
        })
    }

    /// The line after the last.
    pub(crate) fn end(&self) -> usize {
        self.starts.len()
    }

    pub(crate) fn span(&self, lines: &Range<usize>) -> Range<usize> {
        let start = |line: usize| self.starts[line.clamp(1, self.end()) - 1];
        start(lines.start)..start(lines.end.max(lines.start))
    }

    /// With plain line ends.
    pub(crate) fn text(&self, lines: &Range<usize>) -> String {
        self.slice(self.span(lines))
    }

    pub(crate) fn slice(&self, span: Range<usize>) -> String {
        String::from_utf8_lossy(&self.bytes[span]).trim_start_matches('\u{feff}').replace("\r\n", "\n")
    }

    pub(crate) fn indent(&self, line: usize) -> String {
        indent_of(&self.text(&(line..line + 1))).to_owned()
    }

    /// Without comments.
    pub(crate) fn tokens(&self, lines: &Range<usize>) -> impl Iterator<Item = &Token> {
        let span = self.span(lines);
        let first = self.tokens.partition_point(|token| token.span.start < span.start);
        let own = self.tokens[first..].iter().take_while(move |token| token.span.start < span.end);
        own.filter(|token| token.kind != TokenKind::Comment)
    }

    /// The innermost function, test or constant around a line.
    pub(crate) fn item_at(&self, line: usize) -> Option<&Item> {
        // They are in the order of their first lines.
        let above = &self.items[..self.items.partition_point(|item| item.lines.start <= line)];
        above.iter().rfind(|item| item.kind != Kind::Container && item.lines.contains(&line))
    }

    /// The lines that are shown with a question about this one. Neighbours get the same, so that one prompt serves them all.
    pub(crate) fn region(&self, line: usize) -> Range<usize> {
        let whole = self.item_at(line).map_or(1..self.end(), |item| item.lines.clone());
        let shown: Vec<usize> = whole.clone().filter(|&line| self.is_shown(line)).collect();
        if shown.len() <= PIECE + 2 * MARGIN {
            return whole;
        }
        let first = shown.partition_point(|&other| other < line).min(shown.len() - 1) / PIECE * PIECE;
        shown[first.saturating_sub(MARGIN)]..shown.get(first + PIECE + MARGIN).copied().unwrap_or(whole.end)
    }

    /// The lines without long docstrings, comments and blank lines, which cost time to read.
    pub(crate) fn code(&self, lines: &Range<usize>) -> String {
        lines.clone().filter(|&line| self.is_shown(line)).map(|line| self.text(&(line..line + 1))).collect()
    }

    fn is_shown(&self, line: usize) -> bool {
        let span = self.span(&(line..line + 1));
        let token = self.tokens.get(self.tokens.partition_point(|token| token.span.end <= span.start));
        let is_long =
            |token: &Token| token.kind == TokenKind::Comment && token.text.lines().count() > SHOWN_PROSE;
        token.is_some_and(|token| token.span.start < span.end && !is_long(token))
    }
}

pub(crate) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Each line loses as much of its indent as the first one has.
pub(crate) fn dedented(code: &str) -> String {
    let cut = indent_of(code).len();
    code.split_inclusive('\n').map(|line| &line[cut.min(indent_of(line).len())..]).collect()
}
