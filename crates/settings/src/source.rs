//! Where a setting has come from.

use std::fmt;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    Default,
    Doctor,
    /// Found by looking for a server.
    Found,
    File(PathBuf),
    Variable(String),
    Session,
    Flag,
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Variable(name) => write!(formatter, "${name}"),
            other => formatter.write_str(&format!("{other:?}").to_lowercase()),
        }
    }
}
