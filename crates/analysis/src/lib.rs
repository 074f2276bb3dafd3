//! What can be told from a project's code, its test results and a goal's words. It calls no model and starts no process.

mod code_map;
mod goal;
mod index;
mod outputs;
mod protection;
mod relevance;
mod revisions;
mod scope;
mod selection;
mod suspects;

pub use code_map::{CodeMap, ItemId, Traces};
pub use goal::{file_name, is_about_tests, mentions, named_paths, names_function, names_in, stem};
pub use index::{Index, Indexed};
pub use outputs::{asks_for_tests, implied_outputs, renamed_in, speaks_of_fault};
pub use protection::{Renames, TestProtection};
pub use relevance::by_relevance;
pub use revisions::revisions;
pub use scope::tests_in_scope;
pub use selection::Source;
pub use suspects::{Symptoms, named_traces};
