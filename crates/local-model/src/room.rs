//! Whether this machine has the disk and the memory for a model.

use std::path::Path;

use crate::{LoadError, backend};

/// Beside the weights: the cache of the prompt, and the buffers of a computation.
const WORKING_BYTES: u64 = 1 << 30;

pub(crate) const LARGEST_WINDOW: u32 = 32_768;
/// A tool loop can do little in less, so this is tried even where memory is short.
const SMALLEST_WINDOW: u32 = 8192;

/// The largest that leaves a third of the memory for the project's builds and all else.
pub(crate) fn window(memory: u64, weights: u64, bytes_a_token: u64) -> u32 {
    let spare = (memory / 3 * 2).saturating_sub(weights + WORKING_BYTES);
    (spare / bytes_a_token.max(1) / 1024 * 1024).clamp(SMALLEST_WINDOW.into(), LARGEST_WINDOW.into()) as u32
}

pub(crate) fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}

pub(crate) fn check_memory(weights: u64) -> Result<(), LoadError> {
    let (needed, there) = (weights.saturating_add(WORKING_BYTES), backend::machine()?.memory);
    if needed <= there {
        return Ok(());
    }
    let (needed, there) = (gigabytes(needed), gigabytes(there));
    let cause = format!("the model needs about {needed} of memory, and this machine has {there}");
    Err(LoadError::new(cause, "name a smaller model or quantisation; `divvy models` lists some"))
}

pub(crate) fn check_disk(folder: &Path, needed: u64) -> Result<(), LoadError> {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    let free = fs4::available_space(existing)?;
    if needed <= free {
        return Ok(());
    }
    let (needed, free) = (gigabytes(needed), gigabytes(free));
    Err(LoadError::new(
        format!("the model needs {needed} in {}, and {free} are free", folder.display()),
        "make room, such as with `divvy models remove NAME`, or set HF_HOME to a folder on another disk",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_is_as_large_as_memory_allows() {
        let for_8b = |gibibytes: u64| window(gibibytes << 30, 5 << 30, 160 << 10);
        assert_eq!([for_8b(8), for_8b(15), for_8b(64)], [8192, 25_600, 32_768]);
    }
}
