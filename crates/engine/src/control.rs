//! Stopping a run, from outside or inside.

use std::sync::{Arc, OnceLock};

use divvy_task_model::{Command, Status};
use tokio_util::sync::CancellationToken;

use crate::error::{EngineError, Flow, Stop};

type Reason = Result<(Status, String), EngineError>;

/// Sends commands to a session, from any thread.
#[derive(Clone, Default)]
pub struct Controller {
    token: CancellationToken,
    /// The first one counts.
    reason: Arc<OnceLock<Reason>>,
}

impl Controller {
    pub fn send(&self, command: Command) {
        match command {
            Command::Interrupt => self.halt(Ok((Status::Interrupted, "it was interrupted".into()))),
            _ => self.pause("it was asked to pause".into()),
        };
    }

    pub(crate) fn pause(&self, reason: String) -> Stop {
        self.halt(Ok((Status::Paused, reason)))
    }

    pub(crate) fn halt(&self, reason: Reason) -> Stop {
        _ = self.reason.set(reason);
        self.token.cancel();
        Stop::Halted
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        self.reason.get().cloned()
    }

    /// Drops the work as soon as the run is halted.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = Flow<T>>) -> Flow<T> {
        tokio::select! {
            biased;
            () = self.token.cancelled() => Err(Stop::Halted),
            result = work => result,
        }
    }
}
