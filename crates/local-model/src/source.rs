//! From what the user named to a model's files on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::LoadError;
use crate::hub::{HubError, Repository};

pub const DEFAULT_MODEL: &str = "Qwen/Qwen2.5-Coder-1.5B-Instruct";
/// For when the hub refuses the default.
pub const FALLBACK_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

#[derive(Clone)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Where converted models are kept.
    pub cache: PathBuf,
    /// The hub's standard cache, which other programs share.
    pub hub_cache: PathBuf,
    pub hub_url: String,
    pub hub_token: Option<String>,
    pub offline: bool,
    /// At most the model's own. The default is 8,192.
    pub context_tokens: Option<u32>,
    /// Prompt-lookup speculation, which changes the speed and never the text.
    pub speculates: bool,
}

/// What loading is doing, when it takes more than a moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step<'a> {
    /// The default cannot be had, for this reason.
    FallingBack(&'a str),
    /// In bytes. The first comes before any weights are fetched.
    Downloading {
        model: &'a str,
        done: u64,
        total: u64,
    },
    Converting {
        done: u64,
        total: u64,
    },
}

impl LoadOptions {
    /// Takes the hub's settings from its usual variables, and its cache from under `home` if they name none.
    pub fn new(cache: PathBuf, home: &Path, variables: &BTreeMap<String, String>) -> Self {
        let variable = |name: &str| variables.get(name).filter(|value| !value.is_empty());
        let caches = variable("XDG_CACHE_HOME").map_or(home.join(".cache"), PathBuf::from);
        let hub_home = variable("HF_HOME").map_or(caches.join("huggingface"), PathBuf::from);
        let stored_token = || Some(std::fs::read_to_string(hub_home.join("token")).ok()?.trim().to_owned());
        Self {
            cache,
            hub_cache: variable("HF_HUB_CACHE").map_or(hub_home.join("hub"), PathBuf::from),
            hub_url: variable("HF_ENDPOINT")
                .map_or("https://huggingface.co", |url| url.trim_end_matches('/'))
                .to_owned(),
            hub_token: variable("HF_TOKEN").cloned().or_else(stored_token),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "true", "on", "yes"].contains(&value.to_lowercase().as_str())),
            context_tokens: None,
            speculates: true,
        }
    }
}

/// The model's name, and its folder or file.
pub(crate) fn locate(
    source: &str,
    options: &LoadOptions,
    report: &mut dyn FnMut(Step<'_>),
) -> Result<(String, PathBuf), LoadError> {
    let source = source.trim();
    if source.is_empty() {
        return default(options, report);
    }
    if let Ok(path) = Path::new(source).canonicalize() {
        return Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), path));
    }
    let is_word = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !source
        .split_once('/')
        .is_some_and(|(owner, name)| is_word(owner) && is_word(name) && !name.ends_with(".gguf"))
    {
        return Err(LoadError::new(
            format!("`{source}` is no file or folder, and no name on the hub"),
            format!("check the path, or give a name such as builtin:{FALLBACK_MODEL}"),
        ));
    }
    fetch(source, options, report).map_err(|error| explained(error, source, options))
}

fn fetch(
    name: &str,
    options: &LoadOptions,
    report: &mut dyn FnMut(Step<'_>),
) -> Result<(String, PathBuf), HubError> {
    let repository = Repository::new(name, options);
    Ok((name.to_owned(), repository.cached().map_or_else(|| repository.download(report), Ok)?))
}

fn default(options: &LoadOptions, report: &mut dyn FnMut(Step<'_>)) -> Result<(String, PathBuf), LoadError> {
    let why = match fetch(DEFAULT_MODEL, options, report) {
        Err(HubError::Refused(why)) => why,
        Err(HubError::Unreachable(why)) if Repository::new(FALLBACK_MODEL, options).cached().is_some() => why,
        other => return other.map_err(|error| explained(error, DEFAULT_MODEL, options)),
    };
    report(Step::FallingBack(&why));
    fetch(FALLBACK_MODEL, options, report).map_err(|error| explained(error, FALLBACK_MODEL, options))
}

fn explained(error: HubError, name: &str, options: &LoadOptions) -> LoadError {
    match error {
        HubError::Refused(why) => LoadError::new(
            format!("{name} cannot be fetched: {why}"),
            "check the name; a gated model needs HF_TOKEN",
        ),
        HubError::Unreachable(why) => LoadError::new(
            format!("{name} is not on this machine, and {why}"),
            format!(
                "try again, and the download resumes. Or copy config.json, tokenizer.json, tokenizer_config.json and model.safetensors \
                 from {}/{name} into any folder, and use --model builtin:FOLDER",
                options.hub_url
            ),
        ),
        HubError::Local(error) => error,
    }
}
