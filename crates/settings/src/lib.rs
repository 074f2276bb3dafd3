//! Flags, environment and files in; one resolved value for each setting out, with its source.

#[cfg(feature = "builtin")]
mod builtin;
mod config;
mod files;
mod flags;
mod getters;
mod home;
mod host;
mod keys;
mod models;
mod resolve;
mod signals;
mod source;
mod sources;
mod typed_file;
mod value;
mod variables;

#[cfg(feature = "builtin")]
pub use builtin::BuiltinModels;
pub use flags::{arguments, flags_of, takes_value};
pub use home::Home;
pub use host::{BUILTIN, Host};
pub use keys::Group;
pub use models::{Found, Models, discover, explained};
pub use resolve::Settings;
pub use signals::{INTERRUPTED, stop_signal};
pub use source::Source;
pub use sources::Sources;

/// The settings that a command line gives: each key, and its text.
pub type Flags = Vec<(&'static str, String)>;
