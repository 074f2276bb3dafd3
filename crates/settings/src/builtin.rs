//! The model that runs in process: loading it, and keeping its downloads.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use divvy_engine::{EngineError, Model};
use divvy_local_model::{Download, FALLBACK_MODEL, LoadError, LoadOptions, LocalModel, Recommended, Step};
use parking_lot::Mutex;

use crate::{BUILTIN, Host, Settings};

/// The built-in model's files on this machine. A name may start with `builtin:`.
pub struct BuiltinModels(LoadOptions);

fn explained(error: LoadError) -> EngineError {
    EngineError::new(error.cause, error.mend)
}

impl BuiltinModels {
    pub fn new(settings: &Settings) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let mut options = LoadOptions::new(settings.home.cache.join("models"), &home, &settings.environment);
        let served = settings.http_options();
        (options.context_tokens, options.think, options.think_budget) =
            (served.context_tokens, served.think, served.think_budget);
        Self(options)
    }

    /// The table from which `builtin` chooses, each row with whether it is the one for this machine.
    pub fn recommended() -> Result<Vec<(Recommended, bool)>, EngineError> {
        let best = divvy_local_model::recommended().map_err(explained)?;
        Ok(Recommended::all().iter().map(|&row| (row, row == best)).collect())
    }

    pub fn downloads(&self) -> Vec<Download> {
        divvy_local_model::downloads(&self.0)
    }

    /// Gives the model's name.
    pub fn fetch(&self, name: &str, host: &mut dyn Host) -> Result<String, EngineError> {
        divvy_local_model::fetch(&source(name), &self.0, &mut |step| self.show(step, host)).map_err(explained)
    }

    /// Gives the bytes that are freed.
    pub fn remove(&self, name: &str) -> Result<u64, EngineError> {
        divvy_local_model::remove(&source(name), &self.0).map_err(explained)
    }

    /// All in this process who ask for the same model share one copy of it.
    pub(crate) fn load(&self, name: &str, host: &mut dyn Host) -> Result<Arc<dyn Model>, EngineError> {
        static LOADED: Mutex<BTreeMap<String, Weak<LocalModel>>> = Mutex::new(BTreeMap::new());
        let LoadOptions { context_tokens, think, think_budget, .. } = &self.0;
        let key = format!("{:?}", (source(name), context_tokens, think, think_budget));
        let mut loaded = LOADED.lock();
        if let Some(model) = loaded.get(&key).and_then(Weak::upgrade) {
            return Ok(model);
        }
        let model = LocalModel::load(&source(name), &self.0, &mut |step| self.show(step, host));
        let model = Arc::new(model.map_err(explained)?);
        loaded.insert(key, Arc::downgrade(&model));
        Ok(model)
    }

    fn show(&self, step: Step<'_>, host: &mut dyn Host) {
        let LoadOptions { cache, hub_cache, .. } = &self.0;
        match step {
            Step::Note(text) => host.note(text),
            Step::FallingBack(why) => {
                host.note(&format!("using {FALLBACK_MODEL}, since that model cannot be had: {why}"))
            }
            Step::Downloading { model, done, total } => {
                let what = format!(
                    "downloading {model} ({:.2} GB) into {}",
                    total as f64 / 1e9,
                    hub_cache.display()
                );
                host.progress(&what, done, total);
            }
            Step::Converting { done, total } => {
                host.progress(&format!("converting the model, once, into {}", cache.display()), done, total)
            }
            _ => {}
        }
    }
}

fn source(name: &str) -> String {
    let source = if name == BUILTIN { "" } else { name.strip_prefix("builtin:").unwrap_or(name) };
    let in_home = source.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    in_home.map_or(source.to_owned(), |path| path.to_string_lossy().into_owned())
}
