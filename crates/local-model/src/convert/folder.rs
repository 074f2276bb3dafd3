//! The files of a folder as transformers saves it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::LoadError;

pub(crate) const CONFIG_FILES: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
pub(crate) const OPTIONAL_FILES: [&str; 2] = [TEMPLATE, INDEX];
pub(super) const TEMPLATE: &str = "chat_template.jinja";
pub(crate) const INDEX: &str = "model.safetensors.index.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";

pub(super) fn text(folder: &Path, name: &str) -> Result<String, LoadError> {
    let text = fs::read_to_string(folder.join(name))
        .map_err(|error| LoadError::unfit(format!("{}: {error}", folder.join(name).display())))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(super) fn json(folder: &Path, name: &str) -> Result<Value, LoadError> {
    serde_json::from_str(&text(folder, name)?).map_err(|error| LoadError::unfit(format!("{name}: {error}")))
}

/// The files that hold the weights.
pub(crate) fn shards(folder: &Path) -> Result<BTreeSet<String>, LoadError> {
    if !folder.join(INDEX).exists() {
        return Ok([WEIGHTS.to_owned()].into());
    }
    let index = json(folder, INDEX)?;
    let files = index["weight_map"].as_object().into_iter().flatten();
    let names: BTreeSet<String> = files.filter_map(|(_, file)| file.as_str().map(str::to_owned)).collect();
    match names.iter().any(|name| name.contains(['/', '\\'])) {
        true => Err(LoadError::unfit(format!("{INDEX} names a file outside its folder"))),
        false => Ok(names),
    }
}
