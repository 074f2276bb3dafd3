//! What one run of an agent is given.

use std::path::Path;

use divvy_engine::{Config, Engine};
use divvy_settings::Models;
use divvy_workspace::Shell;

use crate::case::Case;

/// All that a run is given. Its workspace is `config.workdir`, and holds the case's start.
pub(crate) struct Trial<'a> {
    pub(crate) case: &'a Case,
    pub(crate) models: &'a Models,
    pub(crate) engine: &'a Engine,
    pub(crate) config: Config,
    pub(crate) shell: &'a Shell,
    pub(crate) target_last: bool,
    /// Where a transcript goes that is no session.
    pub(crate) transcript: &'a Path,
}
