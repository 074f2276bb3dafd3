//! What an editor shows of the workspace.

use std::path::Path;

use async_trait::async_trait;

/// An editor's view of the workspace.
#[async_trait]
pub trait Buffers: Send + Sync {
    /// A file's text as the user sees it. `None` if the editor cannot tell.
    async fn text(&self, file: &Path) -> Option<String>;
}
