//! Flags, environment and files in; one resolved value for each setting out, with its source.

mod config;
mod files;
mod flags;
mod home;
mod keys;
mod resolve;
mod value;

pub use divvy_engine::EngineError as SettingsError;
pub use flags::{arguments, flags_of, takes_value};
pub use home::Home;
pub use keys::Group;
pub use resolve::{Settings, Source};

/// The settings that a command line gives: each key, and its text.
pub type Flags = Vec<(&'static str, String)>;
