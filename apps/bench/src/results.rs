//! The record of each run, kept line by line so that a sweep can be resumed.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use divvy_engine::{Question, Tokens};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::case::End;
use crate::grade::Grade;

/// `None` where an agent does not tell.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Effort {
    pub(crate) calls: Option<u64>,
    pub(crate) tokens: Option<Tokens>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) leaves: u64,
    pub(crate) retries: u64,
    pub(crate) stalls: u64,
    pub(crate) splits: u64,
    pub(crate) questions: BTreeMap<Question, Drafts>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Drafts {
    pub(crate) tried: u64,
    pub(crate) passed: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) model: String,
    pub(crate) agent: String,
    pub(crate) case: String,
    pub(crate) repeat: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    #[serde(flatten)]
    pub(crate) key: Key,
    pub(crate) suite: String,
    pub(crate) end: End,
    pub(crate) seconds: f64,
    #[serde(flatten)]
    pub(crate) grade: Grade,
    #[serde(flatten)]
    pub(crate) effort: Effort,
    pub(crate) doubts: Vec<String>,
    /// The folder with its workspace and transcripts, if they were kept.
    pub(crate) kept: Option<String>,
}

pub(crate) struct Results {
    pub(crate) folder: PathBuf,
    pub(crate) settings: Value,
    pub(crate) runs: Vec<Run>,
    file: fs::File,
}

impl Results {
    /// Runs under other `settings` cannot be compared, so a folder has only one set of them.
    pub(crate) fn open(folder: &Path, settings: Value) -> Result<Self, Error> {
        let refused =
            |cause: String| Error::new(cause, "name another folder with --out").at(folder.display());
        let (path, remembered) = (folder.join("runs.jsonl"), folder.join("settings.json"));
        let opened = fs::create_dir_all(folder)
            .and_then(|()| fs::File::options().create(true).append(true).open(&path));
        let file = opened.map_err(|error| refused(error.to_string()))?;
        file.try_lock().map_err(|_| refused("another divvy-bench is writing here".into()))?;
        let text = fs::read(&path)?;
        // A line that was cut short is run again.
        let whole = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let runs =
            serde_json::Deserializer::from_slice(&text[..whole]).into_iter().collect::<Result<Vec<Run>, _>>();
        let runs = runs.map_err(|error| refused(format!("runs.jsonl cannot be read: {error}")))?;
        let earlier: Value =
            serde_json::from_slice(&fs::read(&remembered).unwrap_or_default()).unwrap_or_default();
        if !runs.is_empty() && earlier != settings {
            return Err(refused(format!("its runs were made with {earlier}, not {settings}")));
        }
        fs::write(remembered, settings.to_string())?;
        fs::File::options().write(true).open(&path)?.set_len(whole as u64)?;
        Ok(Self { folder: folder.to_owned(), settings, runs, file })
    }

    pub(crate) fn has(&self, key: &Key) -> bool {
        self.runs.iter().any(|run| run.key == *key)
    }

    pub(crate) fn add(&mut self, run: Run) -> std::io::Result<()> {
        self.file.write_all((serde_json::to_string(&run)? + "\n").as_bytes())?;
        self.runs.push(run);
        Ok(())
    }
}
