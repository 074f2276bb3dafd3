//! Which source decides each setting.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use divvy_engine::EngineError;
use serde_json::Value;

use crate::files::{Entry, from_env_file, from_permissions, from_servers, from_toml, from_variables, placed};
use crate::keys::{KEYS, Key, Kind, Untrusted};
use crate::typed_file::read_text;
use crate::variables::expand;
use crate::{Flags, Home, Source, value};

pub(crate) const PROJECT_FILE: &str = "divvy.toml";

pub(crate) const SKILLS: &str = ".agents/skills";
/// In what a session remembers.
const KEYLESS: &str = "keyless";
const PROJECT_SERVERS: &str = ".mcp.json";
/// A server's variable or header whose name has one of these holds a key.
const SECRET_NAMES: &[&str] = &["key", "token", "secret", "password", "authorization"];

#[derive(Clone)]
pub struct Settings {
    pub home: Home,
    pub environment: BTreeMap<String, String>,
    /// What the user should be told about how the settings were read.
    pub notes: Vec<String>,
    /// Every key that was seen, used or not.
    pub(crate) secrets: Vec<String>,
    /// The files that hold one.
    pub(crate) secret_files: Vec<PathBuf>,
    /// The folder of the project's skills, if it is trusted.
    pub(crate) project_skills: Option<PathBuf>,
    /// The MCP servers, with their variables filled in.
    pub(crate) servers: BTreeMap<String, Value>,
    /// The server is one to which no configured key may go.
    is_keyless: bool,
    values: BTreeMap<&'static str, (Value, Source)>,
}

impl Settings {
    /// Strongest first: flags, what a session `remembered`, the environment, the project's files, the user's file.
    pub fn resolve(
        flags: &Flags,
        remembered: &Value,
        environment: BTreeMap<String, String>,
        home: Home,
        current: &Path,
    ) -> Result<Self, EngineError> {
        let given = |source: Source, name: &str, text: &str| {
            let key = Key::find(name)?;
            Ok::<_, EngineError>(Entry { key, value: value::parse(key, text, current)?, source })
        };
        let defaults = KEYS
            .iter()
            .filter(|key| !key.default.is_empty())
            .map(|key| given(Source::Default, key.name, key.default));
        let mut user = if home.config_file().exists() { from_toml(&home.config_file())? } else { Vec::new() };
        if let Some(rules) = Some(home.rules_file()).filter(|rules| rules.exists()) {
            user.extend(from_permissions(&rules)?);
        }
        let mut notes = Vec::new();
        user.extend(from_servers(&home.config.join("mcp.json"), &mut notes));
        let variables = from_variables(&environment, current, |name| Source::Variable(name.to_owned()))?;
        let flags = flags
            .iter()
            .map(|(name, text)| given(Source::Flag, name, text))
            .collect::<Result<Vec<_>, _>>()?;
        let mut settings = Self {
            home,
            environment,
            notes,
            secrets: Vec::new(),
            secret_files: Vec::new(),
            project_skills: None,
            servers: BTreeMap::new(),
            is_keyless: false,
            values: BTreeMap::new(),
        };
        settings.overlay(&defaults.collect::<Result<Vec<_>, _>>()?);
        settings.overlay(&user);
        let mut placing = settings.clone();
        placing.overlay(&variables);
        placing.overlay(&flags);
        let untrusted = settings.overlay_project(&placing)?;
        for layer in [&variables, &stored(remembered, Source::Session), &flags] {
            settings.overlay(layer);
        }
        if Self::keyless_url(remembered).is_some_and(|url| settings.base_url() == Some(url)) {
            settings.is_keyless = true;
            settings
                .values
                .retain(|name, (_, source)| !name.starts_with("api-key") || *source == Source::Flag);
        }
        settings.tighten(untrusted);
        settings.expand_servers()?;
        settings.warn_of_misspelt_variables();
        Ok(settings)
    }

    /// Gives back what is not trusted.
    fn overlay_project(&mut self, placing: &Self) -> Result<Vec<Entry>, EngineError> {
        let named = placing.env_file().map(PathBuf::from);
        let toml =
            placing.in_project(PROJECT_FILE).map(|path| Ok::<_, EngineError>((from_toml(&path)?, path)));
        let env = named
            .clone()
            .or_else(|| placing.in_project(".env"))
            .map(|path| Ok((from_env_file(&path)?, path)));
        let servers = placing
            .in_project(PROJECT_SERVERS)
            .map(|path| Ok((from_servers(&path, &mut self.notes).into_iter().collect(), path)));
        self.project_skills = placing.in_project(SKILLS).filter(|skills| {
            let is_trusted = skills.ancestors().nth(2).is_some_and(|folder| self.home.trusts(folder));
            if !is_trusted {
                self.notes.push("this project's skills are ignored until you run `divvy trust`".to_owned());
            }
            is_trusted
        });
        let mut untrusted = Vec::new();
        for file in servers.into_iter().chain(toml).chain(env) {
            let (mut entries, path) = file?;
            entries.retain(|entry| entry.key.name != "workdir");
            if Some(&path) == named.as_ref() || path.parent().is_some_and(|folder| self.home.trusts(folder)) {
                self.overlay(&entries);
            } else {
                self.note_secrets(&entries);
                untrusted.extend(entries);
            }
        }
        Ok(untrusted)
    }

    /// The nearest file of this name in the workspace or above it, up to the repository's root.
    pub fn in_project(&self, name: &str) -> Option<PathBuf> {
        let workdir = self.workdir();
        let workdir = dunce::canonicalize(&workdir).unwrap_or(workdir);
        let is_root = |folder: &Path| [".git", PROJECT_FILE].iter().any(|mark| folder.join(mark).exists());
        let depth = workdir.ancestors().position(is_root).unwrap_or(0);
        workdir
            .ancestors()
            .take(depth + 1)
            .map(|folder| folder.join(name))
            .find(|path| if name == SKILLS { path.is_dir() } else { path.is_file() })
    }

    /// The folders of the project's own settings, or the workspace if it has none yet.
    pub fn project_folders(&self) -> Result<Vec<PathBuf>, EngineError> {
        let folder_of =
            |name: &str| Some(self.in_project(name)?.ancestors().nth(name.split('/').count())?.to_owned());
        let mut folders: Vec<PathBuf> =
            [PROJECT_FILE, ".env", PROJECT_SERVERS, SKILLS].into_iter().filter_map(folder_of).collect();
        folders.sort();
        folders.dedup();
        Ok(if folders.is_empty() { vec![dunce::canonicalize(self.workdir())?] } else { folders })
    }

    /// A layer replaces what is below it, except that protected paths, rules and MCP servers add up.
    fn overlay(&mut self, layer: &[Entry]) {
        self.note_secrets(layer);
        let mut begun = Vec::new();
        for Entry { key, value, source } in layer {
            let adds = key.untrusted == Untrusted::Adds || begun.contains(&key.name);
            let value = match (self.values.get(key.name), value) {
                (Some((Value::Array(below), _)), Value::Array(items)) if adds => {
                    below.iter().chain(items.iter().filter(|item| !below.contains(item))).cloned().collect()
                }
                (Some((Value::Object(below), _)), Value::Object(servers)) if key.name == "mcp-servers" => {
                    below.clone().into_iter().chain(servers.clone()).collect()
                }
                _ => value.clone(),
            };
            // Two spellings of one choice: the stronger layer's decides.
            match (key.name, &value) {
                ("native-tools", Value::Bool(true)) => {
                    self.values.insert("action-format", ("native".into(), source.clone()))
                }
                ("isolate", Value::Bool(on)) => {
                    self.values.insert("in-place", ((!on).into(), source.clone()))
                }
                ("api-key-command", _) if !begun.contains(&"api-key") => self.values.remove("api-key"),
                _ => None,
            };
            self.values.insert(key.name, (value, source.clone()));
            begun.push(key.name);
        }
    }

    fn note_secrets(&mut self, layer: &[Entry]) {
        for entry in layer {
            let secrets = secrets_in(entry);
            let texts = secrets.iter().filter_map(|secret| secret.as_str());
            self.secrets.extend(texts.map(|text| text.trim_start_matches("Bearer ").to_owned()));
            if let (Source::File(path), false) = (&entry.source, secrets.is_empty()) {
                self.secret_files.push(path.clone());
            }
        }
    }

    fn tighten(&mut self, untrusted: Vec<Entry>) {
        let mut ignored = Vec::new();
        for entry in untrusted {
            let key = entry.key;
            let (now, source) = self.values.get(key.name).cloned().unwrap_or((Value::Null, Source::Default));
            let is_outranked = matches!(source, Source::Variable(_) | Source::Session | Source::Flag);
            match key.untrusted {
                _ if key.name == "permissions" && is_leave(&entry.value[0]) => ignored.push(key.name),
                Untrusted::Adds => self.overlay(&[entry]),
                Untrusted::Enables if entry.value == true && !is_outranked => self.overlay(&[entry]),
                _ if now == entry.value || (is_outranked && key.untrusted == Untrusted::Lowers) => {}
                Untrusted::Lowers if value::magnitude(key, &entry.value) <= value::magnitude(key, &now) => {
                    self.overlay(&[entry])
                }
                _ => ignored.push(key.name),
            }
        }
        ignored.dedup();
        if !ignored.is_empty() {
            self.notes.push(format!(
                "this project's own settings for {} are ignored until you run `divvy trust`",
                ignored.join(", ")
            ));
        }
    }

    /// Into a place of their own, since a session must not remember what a variable held.
    fn expand_servers(&mut self) -> Result<(), EngineError> {
        for (name, mut entry) in self.mcp_servers().as_object().cloned().unwrap_or_default() {
            match expand(&mut entry, &self.environment) {
                Ok(()) => _ = self.servers.insert(name, entry),
                Err(_) if entry["disabled"] == true => {}
                Err(variable) => {
                    self.notes.push(format!("the MCP server `{name}` is left out: set ${variable}"))
                }
            }
        }
        let value = self.servers.clone().into_iter().collect();
        self.note_secrets(&[Entry { key: Key::find("mcp-servers")?, value, source: Source::Default }]);
        Ok(())
    }

    fn warn_of_misspelt_variables(&mut self) {
        let errors = self.environment.keys().filter_map(|name| {
            Key::find(name.strip_prefix("DIVVY_")?).map_err(placed(format!("${name}"))).err()
        });
        let near = errors.filter(|error| error.mend.ends_with('?'));
        self.notes.extend(near.map(|error| format!("{}; {}", error.cause, error.mend)));
    }

    /// Names a server that gets no configured key, now or when its session is resumed.
    pub fn use_keyless_url(&mut self, url: &str) -> Result<(), EngineError> {
        self.values.retain(|name, _| !name.starts_with("api-key"));
        self.is_keyless = true;
        self.set("base-url", url)
    }

    pub fn keyless_url(remembered: &Value) -> Option<&str> {
        remembered["base-url"].as_str().filter(|_| remembered[KEYLESS] == true)
    }

    /// Changes a setting as a later flag would.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), EngineError> {
        let key = Key::find(name)?;
        let value = value::parse(key, text, &self.workdir())?;
        self.overlay(&[Entry { key, value, source: Source::Flag }]);
        if key.name == "mcp-servers" { self.expand_servers() } else { Ok(()) }
    }

    /// Whether there is a key, or a command that gives one.
    pub fn has_key(&self) -> bool {
        self.named_api_key().or(self.api_key_command()).is_some()
    }

    /// Records what looking for a server found.
    pub fn set_found(&mut self, name: &'static str, text: &str) {
        self.values.entry(name).or_insert((text.into(), Source::Found));
    }

    /// Takes up what `doctor` learnt of this model, where nothing else has been said.
    pub fn apply_learnt(&mut self, model: &str) {
        let mut learnt = stored(&self.home.learnt(model), Source::Doctor);
        learnt.retain(|entry| self.source(entry.key.name).is_none_or(|source| *source == Source::Default));
        self.overlay(&learnt);
    }

    /// What a session keeps: all that was set, but keys and allow rules.
    pub(crate) fn remembered(&self) -> Value {
        let kept =
            KEYS.iter().filter(|key| key.is_remembered() && !["native-tools", "isolate"].contains(&key.name));
        let set = kept.filter_map(|key| {
            Some((key.name, self.values.get(key.name).filter(|(_, source)| *source != Source::Default)?))
        });
        let mut remembered: Value = set.map(|(name, (value, _))| (name.to_owned(), value.clone())).collect();
        if let Some(rules) = remembered.get_mut("permissions").and_then(Value::as_array_mut) {
            rules.retain(|rule| !is_leave(rule));
        }
        if self.is_keyless {
            remembered[KEYLESS] = true.into();
        }
        remembered
    }

    /// Each setting's name, value and source. Keys are not shown.
    pub fn shown(&self) -> impl Iterator<Item = (&'static str, Value, Option<&Source>)> {
        KEYS.iter().map(|key| {
            let value = match self.value(key.name) {
                Value::String(_) if key.kind == Kind::Secret => "(hidden)".into(),
                Value::String(url) if key.name == "base-url" => {
                    url.split('?').next().unwrap_or_default().into()
                }
                Value::Object(servers) if key.name == "mcp-servers" => servers.keys().cloned().collect(),
                value => value.clone(),
            };
            (key.name, value, self.source(key.name))
        })
    }

    /// Null if it is not set.
    pub fn value(&self, name: &str) -> &Value {
        debug_assert!(Key::find(name).is_ok(), "{name} is no setting");
        self.values.get(name).map_or(&Value::Null, |(value, _)| value)
    }

    pub fn source(&self, name: &str) -> Option<&Source> {
        self.values.get(name).map(|(_, source)| source)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.value(name).as_str()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.value(name) == true
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.value(name)
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()
    }

    pub fn count(&self, name: &str) -> Option<u32> {
        self.value(name).as_u64().map(|count| u32::try_from(count).unwrap_or(u32::MAX))
    }

    /// `None` for 0 too, which means no limit.
    pub fn limit(&self, name: &str) -> Option<Duration> {
        self.text(name).and_then(value::duration).filter(|limit| !limit.is_zero())
    }

    pub fn workdir(&self) -> PathBuf {
        self.named_workdir().map(PathBuf::from).unwrap_or_default()
    }

    pub fn datadir(&self) -> PathBuf {
        self.named_datadir().map(PathBuf::from).unwrap_or_else(|| self.workdir().join(".divvy"))
    }

    /// Reads a file that people type: UTF-8, with or without a BOM, up to 8 MiB.
    pub fn read_file(path: &Path) -> Result<String, EngineError> {
        read_text(path)
    }
}

fn secrets_in(Entry { key, value, .. }: &Entry) -> Vec<&Value> {
    let servers = value
        .as_object()
        .filter(|_| key.name == "mcp-servers")
        .into_iter()
        .flat_map(|servers| servers.values());
    let fields = servers
        .flat_map(|server| [&server["env"], &server["headers"]])
        .filter_map(Value::as_object)
        .flatten();
    let secret =
        fields.filter(|(name, _)| SECRET_NAMES.iter().any(|word| name.to_lowercase().contains(word)));
    let is_spelt_out = |value: &&Value| !value.as_str().is_some_and(|text| text.contains("${"));
    secret
        .map(|(_, value)| value)
        .filter(is_spelt_out)
        .chain((key.kind == Kind::Secret).then_some(value))
        .collect()
}

fn is_leave(rule: &Value) -> bool {
    divvy_engine::rule_allows(rule.as_str().unwrap_or_default()) != Ok(false)
}

/// Values that divvy itself wrote. One that a later version added is passed over.
fn stored(values: &Value, source: Source) -> Vec<Entry> {
    let known = values
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((Key::find(name).ok()?, value)));
    known
        .filter(|(key, _)| key.is_remembered())
        .map(|(key, value)| Entry { key, value: value.clone(), source: source.clone() })
        .collect()
}
