//! What can be told from a project's code, its test results and a goal's words. It calls no model and starts no process.

mod breakage;
mod code_map;
mod doubts;
mod goal;
mod index;
mod outputs;
mod paths;
mod protection;
mod relevance;
mod revisions;
mod scope;
mod selection;
mod symptoms;

pub use breakage::{broken_syntax, vanished_name};
pub use code_map::{CodeMap, ItemId, Traces};
pub use doubts::{PassingWork, doubts};
pub use goal::{file_name, is_about_tests, is_written_as_code, mentions, names_function, names_in, stem};
pub use index::{Index, Indexed};
pub use outputs::{implied_outputs, renamed_in, speaks_of_fault};
pub use paths::named_paths;
pub use protection::{Ruling, TestProtection, TestSideChange, with_tests_of};
pub use relevance::by_relevance;
pub use revisions::revisions;
pub use scope::{Scope, likely_tests, scope};
pub use selection::Source;
pub use symptoms::{Symptoms, named_traces};
