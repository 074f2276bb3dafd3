//! Whether this machine has the disk and the memory for a model.

use std::path::Path;

use crate::{LoadError, backend};

/// Beside the weights: the cache of the prompt, and the buffers of a computation.
const WORKING_BYTES: u64 = 1 << 30;

pub(crate) fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}

pub(crate) fn check_memory(weights: u64) -> Result<(), LoadError> {
    let (needed, there) = (weights.saturating_add(WORKING_BYTES), backend::machine()?.memory);
    if needed <= there {
        return Ok(());
    }
    Err(LoadError::new(
        format!(
            "the model needs about {} of memory, and this machine has {}",
            gigabytes(needed),
            gigabytes(there)
        ),
        "name a smaller model or quantisation; `divvy models` lists some",
    ))
}

pub(crate) fn check_disk(folder: &Path, needed: u64) -> Result<(), LoadError> {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    let free = fs4::available_space(existing)?;
    if needed <= free {
        return Ok(());
    }
    Err(LoadError::new(
        format!(
            "the model needs {} in {}, and {} are free",
            gigabytes(needed),
            folder.display(),
            gigabytes(free)
        ),
        "make room, such as with `divvy models remove NAME`, or set HF_HOME to a folder on another disk",
    ))
}
