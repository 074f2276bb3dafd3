//! The settings in a TOML file, an env file, or the environment.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use divvy_engine::EngineError;
use serde_json::{Value, json};
use toml_edit::{Document, Item};

use crate::keys::{Key, Kind, SHARED_VARIABLES};
use crate::typed_file::{MAX_BYTES, read_text};
use crate::{Source, value};

pub(crate) struct Entry {
    pub(crate) key: &'static Key,
    pub(crate) value: Value,
    pub(crate) source: Source,
}

pub(crate) fn placed(place: impl std::fmt::Display) -> impl FnOnce(EngineError) -> EngineError {
    move |error| error.at(place)
}

fn line_at(path: &Path, text: &str, offset: usize) -> String {
    format!("{}:{}", path.display(), text[..text.floor_char_boundary(offset)].matches('\n').count() + 1)
}

/// The error names the line and does not quote it, since it may hold a key.
pub(crate) fn parse_toml<'a>(path: &Path, text: &'a str) -> Result<Document<&'a str>, EngineError> {
    Document::parse(text).map_err(|error| {
        let place = line_at(path, text, error.span().map_or(0, |span| span.start));
        EngineError::new(
            format!("{place}: {}", error.message().trim()),
            "write each setting as `name = \"value\"`",
        )
    })
}

pub(crate) fn from_toml(path: &Path) -> Result<Vec<Entry>, EngineError> {
    let text = read_text(path)?;
    let document = parse_toml(path, &text)?;
    let mut entries = Vec::new();
    for (name, item) in document.iter() {
        let start = document.key(name).and_then(|key| key.span()).map_or(0, |span| span.start);
        let at = || placed(line_at(path, &text, start));
        let key = Key::find(name).map_err(at())?;
        let texts = match (json_of(item), key.kind) {
            (Value::Array(items), Kind::List(_)) => items,
            (one, _) => vec![one],
        };
        for json in texts {
            let text = json.as_str().map_or_else(|| json.to_string(), str::to_owned);
            let value = value::parse(key, &text, path.parent().unwrap_or(path)).map_err(at())?;
            entries.push(Entry { key, value, source: Source::File(path.to_owned()) });
        }
    }
    Ok(entries)
}

fn json_of(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(name, item)| (name.to_owned(), json_of(item))).collect();
    }
    match item.as_value() {
        Some(toml_edit::Value::Array(items)) => {
            items.iter().map(|value| json_of(&Item::Value(value.clone()))).collect()
        }
        Some(toml_edit::Value::String(text)) => json!(text.value()),
        _ => item
            .as_bool()
            .map(Value::from)
            .or(item.as_integer().map(Value::from))
            .or(item.as_float().map(Value::from))
            .unwrap_or_default(),
    }
}

/// The file may be the project's own, so only the lines that are meant for divvy have to be right.
pub(crate) fn from_env_file(path: &Path) -> Result<Vec<Entry>, EngineError> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)).map_err(|error| {
        EngineError::new(format!("{} cannot be read: {error}", path.display()), "check the path")
    })?;
    let text =
        String::from_utf8_lossy(&divvy_workspace::as_utf8(bytes)).replace("\r\n", "\n").replace('\r', "\n");
    let entries = |variables: &BTreeMap<String, String>| {
        from_variables(variables, path.parent().unwrap_or(path), |_| Source::File(path.to_owned()))
    };
    let mut variables = BTreeMap::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let start = line.trim_start().trim_start_matches("export ").trim_start().to_uppercase();
        let parsed = || {
            dotenvy::from_read_iter(line.as_bytes())
                .next()?
                .ok()
                .map(|(name, value)| (name.to_uppercase(), value))
        };
        if !start.starts_with("DIVVY_") {
            // An app may use such a variable for something else, or hold only a placeholder there.
            let shared =
                SHARED_VARIABLES.iter().any(|(name, _)| start.starts_with(name)).then(parsed).flatten();
            variables.extend(shared.filter(|own| entries(&[own.clone()].into()).is_ok()));
            continue;
        }
        let place = format!("{}:{number}", path.display());
        let (name, value) = parsed().ok_or_else(|| {
            EngineError::new(
                format!("{place}: the line cannot be read"),
                "write it as NAME=value, with quotes around a value that has spaces",
            )
        })?;
        name.strip_prefix("DIVVY_").map(Key::find).transpose().map_err(placed(&place))?;
        variables.insert(name, value);
    }
    entries(&variables)
}

/// An empty variable counts as not set.
pub(crate) fn from_variables(
    variables: &BTreeMap<String, String>,
    folder: &Path,
    source: impl Fn(&str) -> Source,
) -> Result<Vec<Entry>, EngineError> {
    let shared = SHARED_VARIABLES.iter().map(|(variable, key)| (*variable, *key));
    let own =
        variables.keys().filter_map(|variable| Some((variable.as_str(), variable.strip_prefix("DIVVY_")?)));
    let set = shared.chain(own).filter_map(|(variable, key)| {
        let text = variables.get(variable).filter(|text| !text.trim().is_empty())?;
        Some((variable, Key::find(key).ok()?, text))
    });
    let entries = set.map(|(variable, key, text)| {
        let source = source(variable);
        Ok(Entry { key, value: value::parse(key, text, folder).map_err(placed(&source))?, source })
    });
    entries.collect()
}

/// One rule a line. A line that starts with `#` is a comment.
pub(crate) fn from_permissions(path: &Path) -> Result<Vec<Entry>, EngineError> {
    let (text, key) = (read_text(path)?, Key::find("permissions")?);
    let rules = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let entries = rules.map(|(number, line)| {
        let value = value::parse(key, line, path).map_err(placed(format!("{}:{number}", path.display())))?;
        Ok(Entry { key, value, source: Source::File(path.to_owned()) })
    });
    entries.collect()
}

/// `{"mcpServers": {…}}`. No plug-in may keep divvy from starting, so a broken file only gets a note.
pub(crate) fn from_servers(path: &Path, notes: &mut Vec<String>) -> Option<Entry> {
    let read = || {
        let mut file: Value = serde_json::from_str(&read_text(path).map_err(|error| error.cause)?)
            .map_err(|error| error.to_string())?;
        file.get_mut("mcpServers")
            .map(Value::take)
            .filter(Value::is_object)
            .ok_or("it has no object `mcpServers`".to_owned())
    };
    let value = path
        .exists()
        .then(read)?
        .map_err(|fault| notes.push(format!("{} is left out: {fault}", path.display())));
    Some(Entry {
        key: Key::find("mcp-servers").ok()?,
        value: value.ok()?,
        source: Source::File(path.to_owned()),
    })
}
