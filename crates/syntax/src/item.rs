//! A function, test, type or import of a file.

use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    Function,
    Test,
    /// A class, `impl`, module or suite. Its members follow it.
    Container,
    /// A type or a constant.
    Definition,
    Import,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// The class, type or module that it belongs to.
    pub owner: Option<String>,
    /// Its bytes, with the comments, attributes and decorators above it.
    pub span: Range<usize>,
    /// Counted from 1.
    pub lines: Range<usize>,
    /// From its keyword to its body.
    pub signature: String,
    /// Its body is a placeholder.
    pub unfinished: bool,
    /// The names that occur in it.
    pub uses: BTreeSet<String>,
    /// From its keyword to its end.
    pub(crate) definition: Range<usize>,
    /// The right side of `name = function`.
    pub(crate) value: Option<Range<usize>>,
    pub body: Option<Range<usize>>,
    pub(crate) docstring: Option<Range<usize>>,
    pub(crate) top_level: bool,
    /// How many containers and groups are around it.
    pub(crate) depth: usize,
    pub(crate) broken: bool,
}

impl Item {
    /// `Owner.name`, or the name alone.
    pub fn path(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }

    /// Whether `name` is its name, or its path with `.` or `::`.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.path() == name.replace("::", ".")
    }

    /// Whether it stands inside no other item. It may have an owner all the same, as Go's methods do.
    pub fn is_top_level(&self) -> bool {
        self.top_level
    }

    /// What stands before its first line.
    pub fn indent(&self, source: &[u8]) -> String {
        let before = source[..self.span.start].iter().rev();
        before.take_while(|byte| b" \t".contains(byte)).map(|&byte| char::from(byte)).collect()
    }

    pub fn text(&self, source: &[u8]) -> String {
        String::from_utf8_lossy(&source[self.span.clone()]).into_owned()
    }

    /// All but the code of its body: comments above, signature and docstring.
    pub fn contract(&self, source: &[u8]) -> String {
        let end = self
            .docstring
            .as_ref()
            .map(|docstring| docstring.end)
            .or(self.body.as_ref().map(|body| body.start));
        String::from_utf8_lossy(&source[self.span.start..end.unwrap_or(self.span.end)]).trim_end().to_owned()
    }
}
