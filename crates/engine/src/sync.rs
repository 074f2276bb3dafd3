//! Sharing state between tasks, and keeping slow work off their threads.

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::error::Flow;

/// Runs file work off the threads that stream replies.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Flow<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)??)
}

/// The same for work that borrows: this thread does it, and hands its other tasks on. A runtime of one thread cannot.
pub(crate) fn blocking_here<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
