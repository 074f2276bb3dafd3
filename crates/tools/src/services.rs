//! What the tools of all attempts share.

use std::path::PathBuf;

use divvy_analysis::Index;

use crate::{Skills, Web};

#[derive(Default)]
#[non_exhaustive]
pub struct Services {
    pub index: Index,
    pub skills: Skills,
    /// Without it, no tool reaches beyond this machine.
    pub web: Option<Web>,
    /// Chromium's program. Without it, there are no browser tools.
    pub browser: Option<PathBuf>,
}
