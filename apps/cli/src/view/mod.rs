//! All that the terminal shows. Results go to standard output, and progress to standard error.

mod ending;
mod host;
mod lines;
mod report;
mod screen;
mod terminal;

pub(crate) use ending::ending;
pub(crate) use host::Terminal;
pub(crate) use lines::{counted, ledger, tree};
pub(crate) use report::report;
pub(crate) use screen::Screen;
pub(crate) use terminal::*;
