//! Loading the model that runs in process, with a progress bar the first time.

use std::sync::Arc;

use divvy_engine::Model;
use divvy_local_model::{DEFAULT_MODEL, FALLBACK_MODEL, LoadOptions, LocalModel, Step};
use divvy_settings::Settings;
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use crate::{Error, view};

const DOWNLOAD: &str = "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
const CONVERSION: &str = "{wide_bar} {percent}%";

pub(crate) fn load(settings: &Settings, source: &str) -> Result<Arc<dyn Model>, Error> {
    let home = std::env::home_dir().unwrap_or_default();
    let mut options = LoadOptions::new(settings.home.cache.join("models"), &home, &settings.environment);
    options.context_tokens = settings.count("context-tokens");
    let source = source
        .strip_prefix("~/")
        .map_or(source.into(), |rest| home.join(rest).to_string_lossy().into_owned());
    let mut shown: Option<(&str, ProgressBar)> = None;
    let mut report = |step: Step<'_>| {
        let (template, done, total, what) = match step {
            Step::FallingBack(why) => {
                return view::note(&format!(
                    "using {FALLBACK_MODEL}, since {DEFAULT_MODEL} cannot be had: {why}"
                ));
            }
            Step::Downloading { model, done, total } => (
                DOWNLOAD,
                done,
                total,
                format!("downloading {model} ({}) into {}", DecimalBytes(total), options.hub_cache.display()),
            ),
            Step::Converting { done, total } => (
                CONVERSION,
                done,
                total,
                format!("converting the model, once, into {}", options.cache.display()),
            ),
            _ => return,
        };
        shown.take_if(|(earlier, _)| *earlier != template);
        let (_, bar) = shown.get_or_insert_with(|| {
            view::note(&what);
            (
                template,
                ProgressBar::new(total).with_style(
                    ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()),
                ),
            )
        });
        bar.set_position(done);
    };
    let model = LocalModel::load(&source, &options, &mut report)
        .map_err(|error| Error::new(error.cause, error.mend))?;
    Ok(Arc::new(model))
}
