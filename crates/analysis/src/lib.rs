//! What can be told from a project's code, its test results and a goal's words. It calls no model and starts no process.

mod code_map;
mod goal;
mod index;
mod outputs;
mod paths;
mod protection;
mod relevance;
mod revisions;
mod scope;
mod selection;
mod suspects;

pub use code_map::{CodeMap, ItemId, Traces};
pub use goal::{file_name, is_about_tests, marks_function, mentions, names_function, names_in, stem};
pub use index::{Index, Indexed};
pub use outputs::{asks_for_tests, implied_outputs, renamed_in, speaks_of_fault};
pub use paths::named_paths;
pub use protection::{Renames, Ruling, TestProtection, TestSideChange, asks_to_change_tests};
pub use relevance::by_relevance;
pub use revisions::revisions;
pub use scope::{Scope, scope};
pub use selection::Source;
pub use suspects::{Symptoms, named_traces};
