//! The user's own files: settings, trusted workspaces, and what `doctor` learnt.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use divvy_engine::EngineError;
use etcetera::BaseStrategy;
use serde_json::{Value, json};
use toml_edit::{Array, Item};

use crate::files::parse_toml;
use crate::keys::{Key, Kind};
use crate::typed_file::read_text;
use crate::value;

#[derive(Debug, Clone)]
pub struct Home {
    pub config: PathBuf,
    pub cache: PathBuf,
}

impl Home {
    /// The platform's folders: XDG's on Linux and macOS, AppData on Windows.
    pub fn of_user() -> Result<Self, EngineError> {
        let base = etcetera::choose_base_strategy()
            .map_err(|error| EngineError::new(error.to_string(), "set HOME"))?;
        Ok(Self { config: base.config_dir().join("divvy"), cache: base.cache_dir().join("divvy") })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Stores all of the settings or none. An empty text removes one. The file's comments stay.
    pub fn set(&self, settings: &[(&str, &str)]) -> Result<(), EngineError> {
        let path = self.config_file();
        let text = if path.exists() { read_text(&path)? } else { String::new() };
        let mut document = parse_toml(&path, &text)?.into_mut();
        let mut begun = Vec::new();
        for (name, text) in settings {
            let is_stored = |stored: &str| {
                stored.to_lowercase().replace('_', "-") == name.trim().to_lowercase().replace('_', "-")
            };
            let spelling =
                document.iter().map(|(stored, _)| stored.to_owned()).find(|stored| is_stored(stored));
            if let Some(stored) = spelling.as_ref().filter(|_| text.trim().is_empty()) {
                document.remove(stored);
                continue;
            }
            let key = Key::find(name)?;
            if !text.trim().is_empty() {
                let value = value::parse(key, text, &std::env::current_dir()?)?;
                let item = &mut document[spelling.as_deref().unwrap_or(key.name)];
                store(item, key, value, begun.contains(&key.name));
                begun.push(key.name);
            }
        }
        write_private(&path, &document.to_string())
    }

    /// Adds a line to the user's rules, which must be a valid one.
    pub fn add_rule(&self, rule: &str) -> Result<(), EngineError> {
        if rule.contains(['\n', '\r']) {
            return Err(EngineError::new("a rule has one line", "give each rule by itself"));
        }
        divvy_engine::rule_allows(rule)?;
        let path = self.rules_file();
        let text = if path.exists() { read_text(&path)? } else { String::new() };
        let others: String =
            text.lines().filter(|line| line.trim() != rule).map(|line| format!("{line}\n")).collect();
        write_private(&path, &format!("{others}{rule}\n"))
    }

    pub fn rules_file(&self) -> PathBuf {
        self.config.join("permissions.txt")
    }

    pub(crate) fn trusts(&self, folder: &Path) -> bool {
        self.stored("trusted.json")[&*folder.to_string_lossy()] == true
    }

    pub fn trust(&self, folder: &Path, trusted: bool) -> Result<(), EngineError> {
        self.store("trusted.json", &folder.to_string_lossy(), json!(trusted))
    }

    /// Settings by name, for one model on one server.
    pub(crate) fn learnt(&self, model: &str) -> Value {
        self.stored("learnt.json")[model].take()
    }

    pub fn learn(&self, model: &str, settings: Value) -> Result<(), EngineError> {
        self.store("learnt.json", model, settings)
    }

    fn stored(&self, file: &str) -> Value {
        let json = read_text(&self.config.join(file)).ok().and_then(|text| serde_json::from_str(&text).ok());
        json.filter(Value::is_object).unwrap_or(json!({}))
    }

    fn store(&self, file: &str, name: &str, value: Value) -> Result<(), EngineError> {
        let mut all = self.stored(file);
        all[name] = value;
        write_private(&self.config.join(file), &format!("{all:#}\n"))
    }
}

/// `adds`: a list has been begun by an earlier setting of the same command.
fn store(item: &mut Item, key: &Key, value: Value, adds: bool) {
    let decor = item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
    let mut new: toml_edit::Value = match (&value, key.kind) {
        (Value::Array(items), _) => {
            let mut list = item.as_array().filter(|_| adds).cloned().unwrap_or_else(Array::new);
            list.extend(items.iter().filter_map(Value::as_str));
            list.into()
        }
        (Value::Bool(on), _) => (*on).into(),
        (Value::String(text), _) => text.into(),
        (_, Kind::Number) => value.as_f64().unwrap_or_default().into(),
        _ => value.as_i64().map_or_else(|| value.to_string().into(), Into::into),
    };
    *new.decor_mut() = decor;
    *item = Item::Value(new);
}

/// In one step, and readable by the user alone. A link, as from a dotfiles repository, stays a link.
fn write_private(path: &Path, text: &str) -> Result<(), EngineError> {
    let path = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(&path);
    let write = || -> std::io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        Ok(file.persist(&path).map(drop)?)
    };
    write().map_err(|error| {
        EngineError::new(
            format!("{} cannot be written: {error}", path.display()),
            "check its folder's permissions",
        )
    })
}
