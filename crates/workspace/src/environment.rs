//! The variables that commands get, and the programs on their path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::platform;

#[derive(Clone)]
pub struct Environment {
    pub(crate) workspace: PathBuf,
    pub(crate) variables: BTreeMap<String, String>,
    /// The variables that hold credentials.
    pub(crate) withheld: BTreeMap<String, String>,
}

impl Environment {
    /// The workspace's own `.venv` comes first on the path.
    pub(crate) fn new(workspace: &Path, variables: BTreeMap<String, String>) -> Self {
        let workspace = dunce::canonicalize(workspace).unwrap_or_else(|_| workspace.to_owned());
        let mut new = Self { workspace, variables, withheld: BTreeMap::new() };
        let own = [".venv/bin", "venv/bin", ".venv/Scripts"].map(|folder| new.workspace.join(folder));
        if let Ok(path) =
            std::env::join_paths(own.into_iter().filter(|folder| folder.is_dir()).chain(new.search_path()))
        {
            new.variables.retain(|name, _| !name.eq_ignore_ascii_case("PATH"));
            new.variables.insert("PATH".into(), path.to_string_lossy().into_owned());
        }
        new
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// With those that commands do not get.
    pub(crate) fn all_variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.variables.iter().chain(&self.withheld)
    }

    pub fn environment(&self) -> &BTreeMap<String, String> {
        &self.variables
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let names = || platform::PROGRAM_ENDINGS.iter().map(|ending| format!("{program}{ending}"));
        self.search_path()
            .into_iter()
            .find_map(|folder| names().map(|name| folder.join(name)).find(|file| file.is_file()))
    }

    /// What Python is called here. On Windows, `python3` is mostly a stub that opens the store.
    pub fn python(&self) -> &'static str {
        let name = if cfg!(windows) { "py" } else { "python3" };
        // `py` would pass over the project's own environment.
        if self.find(name).is_some() && !self.workspace.join(".venv/Scripts").is_dir() {
            name
        } else {
            "python"
        }
    }

    fn search_path(&self) -> Vec<PathBuf> {
        let path = self.variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        path.map(|(_, path)| std::env::split_paths(path).collect()).unwrap_or_default()
    }
}
