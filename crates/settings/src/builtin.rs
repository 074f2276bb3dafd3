//! Loading the model that runs in process.

use std::sync::Arc;

use divvy_engine::Model;
use divvy_local_model::{DEFAULT_MODEL, FALLBACK_MODEL, LoadOptions, LocalModel, Step};

use crate::{Host, Settings, SettingsError};

pub(crate) fn load(
    settings: &Settings,
    source: &str,
    host: &mut dyn Host,
) -> Result<Arc<dyn Model>, SettingsError> {
    let home = std::env::home_dir().unwrap_or_default();
    let mut options = LoadOptions::new(settings.home.cache.join("models"), &home, &settings.environment);
    options.context_tokens = settings.context_tokens();
    let source = source
        .strip_prefix("~/")
        .map_or(source.into(), |rest| home.join(rest).to_string_lossy().into_owned());
    let mut report = |step: Step<'_>| match step {
        Step::FallingBack(why) => {
            host.note(&format!("using {FALLBACK_MODEL}, since {DEFAULT_MODEL} cannot be had: {why}"))
        }
        Step::Downloading { model, done, total } => {
            let what = format!(
                "downloading {model} ({:.2} GB) into {}",
                total as f64 / 1e9,
                options.hub_cache.display()
            );
            host.progress(&what, done, total);
        }
        Step::Converting { done, total } => {
            host.progress(
                &format!("converting the model, once, into {}", options.cache.display()),
                done,
                total,
            );
        }
        _ => {}
    };
    let model = LocalModel::load(&source, &options, &mut report);
    Ok(Arc::new(model.map_err(|error| SettingsError::new(error.cause, error.mend))?))
}
