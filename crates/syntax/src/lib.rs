//! Source code as tree-sitter sees it: outlines, unfinished functions, and splices.

mod imports;
mod item;
mod languages;
mod line_ends;
mod lookup;
mod nodes;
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
pub use item::{Item, Kind};
pub use languages::{Conventions, Language};
pub use line_ends::with_line_ends_of;
pub use lookup::{TestKnowledge, test_knowledge};
pub use outline::{outline, syntax_error, syntax_errors};
pub use shell::Script;
pub use shortcuts::{Shortcut, constant_functions, shortcuts};
pub use splice::{SpliceError, splice};
pub use statements::{Statement, statements};
pub use symbols::{Symbol, is_source, lines_with, symbols_by_pattern};
pub use tokens::{Token, TokenKind, is_same_code, tokens};
pub use tweaks::{Tweak, tweaks};
pub use wiring::{Wired, wire};
