//! The folder in which one run takes place.

use std::io;
use std::path::Path;

use divvy_engine::Config;
use tempfile::TempDir;

/// Outside any project, since build tools look upward.
pub(crate) fn folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("divvy-bench").tempdir()
}

/// The same settings, with all folders under `folder`.
pub(crate) fn within(config: &Config, folder: &Path) -> Config {
    let mut config = config.clone();
    (config.workdir, config.scratch) = (folder.join("work/project"), folder.join("mirrors"));
    (config.datadir, config.guidance) = (folder.join("record"), String::new());
    config
}
