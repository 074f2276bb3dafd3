//! Stopping a run, from outside or inside.

use std::sync::{Arc, Mutex, OnceLock};

use divvy_task_model::{Command, Status};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::error::{EngineError, Flow, Stop};
use crate::run::lock;

type Reason = Result<(Status, String), EngineError>;

/// Sends commands to a session, from any thread.
#[derive(Clone, Default)]
pub struct Controller {
    token: CancellationToken,
    /// The first one counts.
    reason: Arc<OnceLock<Reason>>,
    /// By request: where its answer goes, until it has one.
    waiting: Arc<Mutex<Vec<Option<oneshot::Sender<bool>>>>>,
}

impl Controller {
    pub fn send(&self, command: Command) {
        match command {
            Command::Answer { request, approved } => {
                let waiting = lock(&self.waiting).get_mut(request as usize).and_then(Option::take);
                _ = waiting.map(|waiting| waiting.send(approved));
            }
            Command::Interrupt => _ = self.halt(Ok((Status::Interrupted, "it was interrupted".into()))),
            _ => _ = self.pause("it was asked to pause".into()),
        }
    }

    /// The number of a new request, and its answer.
    pub(crate) fn expect_answer(&self) -> (u64, oneshot::Receiver<bool>) {
        let ((sender, receiver), mut waiting) = (oneshot::channel(), lock(&self.waiting));
        waiting.push(Some(sender));
        (waiting.len() as u64 - 1, receiver)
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
