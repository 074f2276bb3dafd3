//! All that the terminal shows. Results go to standard output, and progress to standard error.

mod completion;
mod ending;
mod host;
mod input;
mod kept;
mod lines;
#[cfg(unix)]
mod paste;
mod report;
pub(crate) mod requests;
mod screen;
mod terminal;

pub(crate) use ending::{checked, ending};
pub(crate) use host::Terminal;
pub(crate) use input::{Input, Style, Typed};
pub(crate) use kept::{applied, attempt_number, kept_line, kept_lines, offered};
pub(crate) use lines::{counted, ledger, session_line, tree, usage_by_role};
pub(crate) use report::report;
pub(crate) use screen::{STEERING, Screen};
pub(crate) use terminal::*;
