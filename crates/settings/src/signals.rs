//! The signals that ask divvy to stop.

use std::io;

/// The exit code after Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// Listens from the moment that it is called. The future gives the exit code that the signal calls for.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup =
        (!divvy_workspace::ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            Some(()) = async { hangup.as_mut()?.recv().await } => 129,
            _ = interrupt.recv() => INTERRUPTED,
            _ = terminate.recv() => 143,
        }
    })
}

#[cfg(windows)]
pub fn stop_signal() -> io::Result<impl Future<Output = u8>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        INTERRUPTED
    })
}
