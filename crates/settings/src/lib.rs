//! Flags, environment and files in; one resolved value for each setting out, with its source.

#[cfg(feature = "builtin")]
mod builtin;
mod config;
mod files;
mod flags;
mod home;
mod keys;
mod models;
mod resolve;
mod signals;
mod value;
mod variables;

#[cfg(feature = "builtin")]
pub use builtin::BuiltinModels;
pub use divvy_engine::EngineError as SettingsError;
pub use flags::{arguments, flags_of, takes_value};
pub use home::Home;
pub use keys::Group;
pub use models::{BUILTIN, Found, Host, Models, discover, explained};
pub use resolve::{Settings, Source};
pub use signals::{INTERRUPTED, stop_signal};

/// The settings that a command line gives: each key, and its text.
pub type Flags = Vec<(&'static str, String)>;
