//! Downloads the model for this machine. `scripts/example` runs it while the rest of divvy is built.

use divvy_local_model::{LoadError, LoadOptions, fetch_ahead};

fn main() -> Result<(), LoadError> {
    let home = std::env::home_dir().unwrap_or_default();
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    // Nothing is converted, so the first folder is only asked for its free space.
    fetch_ahead(&LoadOptions::new(home.clone(), &home, &variables.collect()))
}
