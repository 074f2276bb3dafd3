//! Fetching a model from the Hugging Face hub into the cache that its own tools use.
//!
//! `models--OWNER--NAME/` holds `blobs/ETAG`, links to them in `snapshots/COMMIT/`, and the commit in `refs/main`.
//! `hf-hub` does not resume a transfer that was cut, which a download of gigabytes needs.

mod gguf_files;
mod transfer;

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use self::gguf_files::choose;
use self::transfer::Remote;
use crate::convert::{CONFIG_FILES, INDEX, OPTIONAL_FILES, Plan, WEIGHTS, shards};
use crate::options::Report;
use crate::{LoadError, LoadOptions, Step, backend, choice, room};

/// A GGUF file names its architecture within so many bytes.
const HEADER_BYTES: u64 = 4096;
const MAIN: &str = "main";

pub(crate) enum HubError {
    Refused(String),
    Unreachable(String),
    Local(LoadError),
}

impl<E: Into<LoadError>> From<E> for HubError {
    fn from(error: E) -> Self {
        Self::Local(error.into())
    }
}

/// Fit to be one part of a name on the hub, and of a path.
pub(crate) fn is_word(part: &str) -> bool {
    part.starts_with(char::is_alphanumeric)
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub(crate) struct Repository<'a> {
    pub(crate) name: &'a str,
    /// Such as `Q4_K_M`.
    pub(crate) quantisation: Option<&'a str>,
    pub(crate) folder: PathBuf,
    options: &'a LoadOptions,
    agent: OnceCell<ureq::Agent>,
}

impl<'a> Repository<'a> {
    /// `None` unless `source` is `OWNER/NAME` or `OWNER/NAME:QUANT`.
    pub(crate) fn named(source: &'a str, options: &'a LoadOptions) -> Option<Self> {
        let (name, quantisation) =
            source.split_once(':').map_or((source, None), |(name, rest)| (name, Some(rest)));
        let (owner, own) = name.split_once('/')?;
        let folder = options.hub_cache.join(format!("models--{owner}--{own}"));
        (is_word(owner) && is_word(own) && !own.ends_with(".gguf") && quantisation.is_none_or(is_word))
            .then(|| Self { name, quantisation, folder, options, agent: OnceCell::new() })
    }

    /// The latest first.
    pub(crate) fn snapshots(&self) -> Vec<PathBuf> {
        let main = fs::read_to_string(self.folder.join("refs/main")).unwrap_or_default();
        let entries = fs::read_dir(self.folder.join("snapshots")).into_iter().flatten().flatten();
        let mut snapshots: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        snapshots.sort_by_key(|snapshot| !snapshot.ends_with(main.trim()));
        snapshots
    }

    /// The GGUF files of the wanted quantisation in a snapshot, if all are there.
    pub(crate) fn gguf_in(&self, snapshot: &Path) -> Option<Vec<PathBuf>> {
        let files = WalkDir::new(snapshot).into_iter().flatten().filter(|entry| entry.path().is_file());
        let names = files
            .filter_map(|file| Some(file.path().strip_prefix(snapshot).ok()?.to_str()?.replace('\\', "/")));
        let chosen = choose(&names.collect::<Vec<_>>(), self.quantisation)?;
        Some(chosen.iter().map(|name| snapshot.join(name)).collect())
    }

    /// The model's first GGUF file or its folder of safetensors, if all of it is there.
    pub(crate) fn cached(&self) -> Option<PathBuf> {
        self.snapshots().into_iter().find_map(|snapshot| {
            let has = |name: &str| snapshot.join(name).is_file();
            let is_whole = shards(&snapshot).is_ok_and(|shards| shards.iter().all(|name| has(name)))
                && CONFIG_FILES.into_iter().all(has);
            self.gguf_in(&snapshot).map(|files| files[0].clone()).or(is_whole.then_some(snapshot))
        })
    }

    /// No weights are fetched before it is known that they can run here.
    pub(crate) fn download(&self, report: Report<'_>) -> Result<PathBuf, HubError> {
        if self.options.offline {
            return Err(HubError::Unreachable("HF_HUB_OFFLINE is set".into()));
        }
        let listing = match self.listing() {
            Ok(listing) => listing,
            Err(HubError::Refused(_)) => Vec::new(),
            // Safetensors need no listing. That there are none must not pass for a refusal of the model.
            Err(fault) => {
                let is_refusal = |error: &HubError| matches!(error, HubError::Refused(_));
                return self
                    .download_safetensors(report)
                    .map_err(|error| if is_refusal(&error) { fault } else { error });
            }
        };
        let has = |ending| listing.iter().any(|path| path.ends_with(ending));
        match choose(&listing, self.quantisation) {
            Some(files) => self.download_gguf(&files, report),
            None if has(".gguf") && !has(".safetensors") => Err(HubError::Local(LoadError::new(
                format!("{} has no whole model as {}", self.name, self.quantisation.unwrap_or("GGUF")),
                format!(
                    "name one of these after a colon: {}",
                    gguf_files::quantisations(&listing).join(", ")
                ),
            ))),
            None => self.download_safetensors(report),
        }
    }

    fn download_gguf(&self, files: &[String], report: Report<'_>) -> Result<PathBuf, HubError> {
        let first = self.describe(self.revision(), &files[0])?;
        backend::check_architecture(&self.start_of(&first, HEADER_BYTES)?)?;
        let weights =
            files.iter().map(|name| self.describe(&first.commit, name)).collect::<Result<Vec<_>, _>>()?;
        room::check_memory(weights.iter().filter_map(|remote| remote.size).sum())?;
        self.fetch_weights(&weights, 0, report)?;
        Ok(self.snapshot(&first.commit).join(&files[0]))
    }

    fn download_safetensors(&self, report: Report<'_>) -> Result<PathBuf, HubError> {
        let commit = self.describe(self.revision(), CONFIG_FILES[0])?.commit;
        let snapshot = self.snapshot(&commit);
        for name in CONFIG_FILES.into_iter().chain(OPTIONAL_FILES) {
            match self.describe(&commit, name) {
                Err(HubError::Refused(_)) if OPTIONAL_FILES.contains(&name) => {}
                remote => self.fetch(&remote?, &snapshot, &mut |_| {})?,
            }
        }
        let converted = Plan::read(&snapshot, self.quantisation)?.bytes();
        room::check_memory(converted)?;
        room::check_disk(&self.options.cache, converted)?;
        let weights: Result<Vec<_>, _> =
            shards(&snapshot)?.iter().map(|name| self.describe(&commit, name)).collect();
        let weights = weights.map_err(|error| match error {
            HubError::Refused(why) => HubError::Refused(format!("it has no {WEIGHTS} or {INDEX} ({why})")),
            other => other,
        })?;
        self.fetch_weights(&weights, converted, report)?;
        Ok(snapshot)
    }

    /// `spare` bytes must be left on the disk afterwards.
    fn fetch_weights(&self, weights: &[Remote], spare: u64, report: Report<'_>) -> Result<(), HubError> {
        let missing: u64 = weights.iter().map(|remote| self.missing(remote)).sum();
        room::check_disk(&self.folder, missing + spare)?;
        let (total, mut earlier) = (weights.iter().filter_map(|remote| remote.size).sum(), 0);
        fs::create_dir_all(self.folder.join("refs"))?;
        for remote in weights {
            self.fetch(remote, &self.snapshot(&remote.commit), &mut |done| {
                report(Step::Downloading { model: self.name, done: earlier + done, total })
            })?;
            earlier += remote.size.unwrap_or(0);
        }
        if let (Some(first), MAIN) = (weights.first(), self.revision()) {
            fs::write(self.folder.join("refs/main"), &first.commit)?;
        }
        Ok(())
    }

    fn revision(&self) -> &'static str {
        choice::pinned_commit(self.name).unwrap_or(MAIN)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }
}
