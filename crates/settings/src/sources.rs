//! What the settings of a session are resolved from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use divvy_engine::EngineError;
use serde_json::Value;

use crate::Flags;
use crate::home::Home;
use crate::resolve::Settings;

#[derive(Clone)]
pub struct Sources {
    pub flags: Flags,
    pub environment: BTreeMap<String, String>,
    pub home: Home,
    /// What relative paths start from.
    pub current: PathBuf,
}

impl Sources {
    /// With this process's environment, and its user's folders.
    pub fn of_process(flags: Flags) -> Result<Self, EngineError> {
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        Ok(Self { flags, environment, home: Home::of_user()?, current: std::env::current_dir()? })
    }

    /// With what a session has `remembered`, which is null for a new one.
    pub fn settings(&self, remembered: &Value) -> Result<Settings, EngineError> {
        Settings::resolve(&self.flags, remembered, self.environment.clone(), self.home.clone(), &self.current)
    }
}
