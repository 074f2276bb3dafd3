//! Source code as tree-sitter sees it: outlines, unfinished functions, and splices.

mod imports;
mod languages;
mod lookup;
mod outline;
mod shell;
mod shortcuts;
mod splice;
mod statements;
mod stub;
mod symbols;
mod tokens;
mod tweaks;
mod wiring;

pub use imports::with_imports;
pub use languages::{Conventions, Language};
pub use lookup::{TestKnowledge, test_knowledge};
pub use outline::{Item, Kind, outline, syntax_error, syntax_errors};
pub use shell::Script;
pub use shortcuts::{Shortcut, constant_functions, shortcuts};
pub use splice::{SpliceError, splice, with_line_ends_of};
pub use statements::{Statement, statements};
pub use symbols::{Symbol, is_source, lines_with, symbols_by_pattern};
pub use tokens::{Token, TokenKind, is_same_code, tokens};
pub use tweaks::{Tweak, tweaks};
pub use wiring::{Wired, wire};
