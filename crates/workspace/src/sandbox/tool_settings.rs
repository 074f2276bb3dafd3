//! The settings of the user's tools. Commands need them, and some hold a registry's credentials.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::places::expand;
use crate::Environment;
use crate::credentials::secrets_in;
use crate::dependencies::Family::{self, Node, Python};

/// Each with the installers that may read all of it, and the variable that names another file in its place.
const FILES: &[(&str, Option<Family>, &str)] = &[
    ("~/.npmrc", Some(Node), ""),
    ("~/.yarnrc", Some(Node), ""),
    ("~/.yarnrc.yml", Some(Node), ""),
    ("~/.bunfig.toml", Some(Node), ""),
    ("$XDG_CONFIG_HOME/pnpm/rc", Some(Node), ""),
    ("/etc/pip.conf", Some(Python), ""),
    ("~/.pip/pip.conf", Some(Python), ""),
    ("$XDG_CONFIG_HOME/pip/pip.conf", Some(Python), ""),
    ("$XDG_CONFIG_HOME/uv/uv.toml", Some(Python), ""),
    ("$XDG_CONFIG_HOME/pypoetry/config.toml", Some(Python), ""),
    ("$XDG_CONFIG_HOME/pypoetry/auth.toml", Some(Python), ""),
    ("$XDG_CONFIG_HOME/pdm/config.toml", Some(Python), ""),
    ("~/.condarc", None, ""),
    ("$CARGO_HOME/config.toml", None, ""),
    ("$CARGO_HOME/config", None, ""),
    ("$XDG_CONFIG_HOME/go/env", None, "GOENV"),
    ("~/.m2/settings.xml", None, ""),
    ("~/.m2/toolchains.xml", None, ""),
    ("$GRADLE_USER_HOME/gradle.properties", None, ""),
    ("$GRADLE_USER_HOME/init.gradle", None, ""),
    ("~/.gemrc", None, ""),
    ("~/.bundle/config", None, ""),
    ("~/.gitconfig", None, "GIT_CONFIG_GLOBAL"),
    ("$XDG_CONFIG_HOME/git/config", None, "GIT_CONFIG_GLOBAL"),
];

/// A file that holds a secret.
pub(super) struct SecretSettings {
    pub(super) file: PathBuf,
    /// A copy without those lines.
    pub(super) without_secrets: PathBuf,
    pub(super) family: Option<Family>,
    variable: &'static str,
}

impl SecretSettings {
    /// For a tool that would stop at a file which it cannot read.
    pub(super) fn detour(&self) -> Option<(String, String)> {
        let is_needed = !self.variable.is_empty();
        is_needed.then(|| (self.variable.to_owned(), self.without_secrets.to_string_lossy().into_owned()))
    }
}

fn found(environment: &Environment) -> impl Iterator<Item = (PathBuf, String, Option<Family>, &'static str)> {
    FILES.iter().filter_map(|(place, family, variable)| {
        let file = dunce::canonicalize(expand(environment, place)?).ok()?;
        let text = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
        Some((file, text, *family, *variable))
    })
}

/// The text of each, and the installers that read it.
pub(crate) fn settings_files(environment: &Environment) -> impl Iterator<Item = (String, Option<Family>)> {
    found(environment).map(|(_, text, family, _)| (text, family))
}

/// Those that hold no secret, and the others. Their copies go into `folder`.
pub(super) fn sorted(
    environment: &Environment,
    folder: &Path,
) -> io::Result<(Vec<PathBuf>, Vec<SecretSettings>)> {
    let (mut open, mut secret) = (Vec::new(), Vec::new());
    for (file, text, family, variable) in found(environment) {
        let harmless: String =
            text.split_inclusive('\n').filter(|line| secrets_in(line).is_empty()).collect();
        if harmless == text {
            open.push(file);
            continue;
        }
        let without_secrets = folder.join(format!("settings-{}", secret.len()));
        fs::write(&without_secrets, harmless)?;
        secret.push(SecretSettings { file, without_secrets, family, variable });
    }
    Ok((open, secret))
}
