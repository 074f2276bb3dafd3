//! From what the user named to a GGUF file on disk.

use std::path::PathBuf;

use crate::choice::repository_of;
use crate::hub::{HubError, Repository};
use crate::options::Report;
use crate::room::gigabytes;
use crate::{FALLBACK_MODEL, LoadError, LoadOptions, Recommended, Step, choice, convert};

pub(crate) struct Located {
    pub(crate) name: String,
    /// Of a split model, the first part.
    pub(crate) file: PathBuf,
}

/// A GGUF file or a folder of safetensors, with the model's name and any quantisation in that.
type Found = (String, PathBuf, Option<String>);

pub(crate) fn locate(source: &str, options: &LoadOptions, report: Report<'_>) -> Result<Located, LoadError> {
    let source = source.trim();
    // Links are not followed: in the hub's cache, only they have the names by which parts are found.
    let (name, path, quantisation) = match std::path::absolute(source).ok().filter(|path| path.exists()) {
        Some(path) => (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), path, None),
        None if source.is_empty() => default(options, report)?,
        None => from_hub(source, options, report).map_err(|error| explained(error, source, options))?,
    };
    let file = match path.is_dir() {
        true => convert::converted(&name, &path, quantisation.as_deref(), &options.cache, report)?,
        false => path,
    };
    Ok(Located { name, file })
}

fn from_hub(source: &str, options: &LoadOptions, report: Report<'_>) -> Result<Found, HubError> {
    let repository = Repository::named(source, options).ok_or_else(|| {
        LoadError::new(
            format!("`{source}` is no file or folder, and no name on the hub"),
            format!("check the path, or give a name such as builtin:{FALLBACK_MODEL}"),
        )
    })?;
    let path = repository.cached().map_or_else(|| repository.download(report), Ok)?;
    Ok((source.to_owned(), path, repository.quantisation.map(str::to_owned)))
}

pub(crate) fn default(options: &LoadOptions, report: Report<'_>) -> Result<Found, LoadError> {
    let best = choice::recommended()?;
    let (source, size) = (downloaded(best, options).unwrap_or(best.source), gigabytes(best.bytes));
    report(Step::Note(&match source == best.source {
        true => format!("the built-in model for this machine is {source} ({size})"),
        false => format!("using {source}, which is here; `divvy models fetch` gets {} ({size})", best.source),
    }));
    let has_fallback =
        || Repository::named(FALLBACK_MODEL, options).and_then(|found| found.cached()).is_some();
    let why = match from_hub(source, options, report) {
        Err(HubError::Refused(why)) => why,
        Err(HubError::Unreachable(why)) if has_fallback() => why,
        other => return other.map_err(|error| explained(error, source, options)),
    };
    report(Step::FallingBack(&why));
    from_hub(FALLBACK_MODEL, options, report).map_err(|error| explained(error, FALLBACK_MODEL, options))
}

fn explained(error: HubError, source: &str, options: &LoadOptions) -> LoadError {
    match error {
        HubError::Refused(why) => LoadError::new(
            format!("{source} cannot be fetched: {why}"),
            "check the name; a gated model needs HF_TOKEN",
        ),
        HubError::Unreachable(why) => LoadError::new(
            format!("{source} is not on this machine, and {why}"),
            format!(
                "try again, and the download resumes. Or copy the GGUF file from {}/{} and use --model builtin:FILE; \
                 or its JSON files and model.safetensors, and use --model builtin:FOLDER",
                options.hub_url,
                repository_of(source)
            ),
        ),
        HubError::Local(error) => error,
    }
}

/// Of the models that are no larger than `best`, the best that needs no download.
fn downloaded(best: Recommended, options: &LoadOptions) -> Option<&'static str> {
    let mut rows = Recommended::all().iter().copied().skip_while(|row| *row != best).map(|row| row.source);
    let is_there =
        |source: &&str| Repository::named(source, options).and_then(|found| found.cached()).is_some();
    rows.find(is_there)
}
