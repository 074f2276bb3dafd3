//! How a model is to be loaded, and what loading reports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) type Report<'a> = &'a mut dyn FnMut(Step<'_>);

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
    /// At most the model's own. The default is 32,768, or less where memory is short.
    pub context_tokens: Option<u32>,
    /// Whether tokens are guessed from the prompt. The model checks each guess, so only rounding can change a reply.
    pub speculates: bool,
    /// The switch in a reasoning model's chat template. Unless it is on, a reply with an opening has no thinking.
    pub think: Option<bool>,
    /// After so many tokens of thinking, the thought is closed, and the model answers from it.
    pub think_budget: Option<u32>,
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
    /// Something that the user should know, such as which model was chosen.
    Note(&'a str),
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
            think: None,
            think_budget: None,
        }
    }
}
