//! Commands to a run, and stopping it from outside or inside.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use divvy_task_model::{Answer, Command, Status};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use crate::error::{EngineError, Flow, Stop};

type Reason = Result<(Status, String), EngineError>;

/// Sends commands to a session, from any thread.
#[derive(Clone, Default)]
pub struct Controller {
    token: CancellationToken,
    /// The first one counts.
    reason: Arc<OnceLock<Reason>>,
    inbox: Arc<Mutex<Inbox>>,
    stirred: Arc<Notify>,
}

#[derive(Default)]
struct Inbox {
    latest_request: u64,
    /// By request: where its answer goes, until it has one.
    waiting: HashMap<u64, oneshot::Sender<Answer>>,
    amendments: Vec<Command>,
    /// By task: what ends its step.
    steps: HashMap<String, CancellationToken>,
}

impl Controller {
    /// An answer that nothing waits for is dropped. A finished session goes on if it is amended before it runs.
    pub fn send(&self, command: Command) {
        match command {
            Command::Answer { request, answer } => {
                _ = self.inbox.lock().waiting.remove(&request).map(|waiting| waiting.send(answer));
            }
            _ if command.is_amendment() => {
                self.inbox.lock().amendments.push(command);
                self.stir();
            }
            Command::Interrupt => _ = self.halt(Ok((Status::Interrupted, "it was interrupted".into()))),
            _ => _ = self.pause("it was asked to pause".into()),
        }
    }

    /// For a new request. Since `seq` only grows, no earlier run of the session has used it.
    pub(crate) fn number_after(&self, seq: u64) -> u64 {
        let latest = &mut self.inbox.lock().latest_request;
        *latest = seq.max(*latest) + 1;
        *latest
    }

    pub(crate) fn expect_answer(&self, request: u64) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        self.inbox.lock().waiting.insert(request, sender);
        receiver
    }

    pub(crate) fn has_amendments(&self) -> bool {
        !self.inbox.lock().amendments.is_empty()
    }

    pub(crate) fn take_amendments(&self) -> Vec<Command> {
        std::mem::take(&mut self.inbox.lock().amendments)
    }

    /// They come first the next time.
    pub(crate) fn put_off(&self, amendments: Vec<Command>) {
        self.inbox.lock().amendments.splice(..0, amendments);
    }

    pub(crate) fn begin_step(&self, task: String) {
        self.inbox.lock().steps.insert(task, CancellationToken::new());
    }

    pub(crate) fn stop_step(&self, task: &str) {
        self.inbox.lock().steps.get(task).into_iter().for_each(CancellationToken::cancel);
    }

    /// Like [`Self::guard`], and also drops the work when a person stops this task. The run then goes on.
    pub(crate) async fn guard_step<T>(&self, task: &str, work: impl Future<Output = Flow<T>>) -> Flow<T> {
        let stop = self.inbox.lock().steps.get(task).cloned().unwrap_or_default();
        tokio::select! {
            biased;
            () = stop.cancelled() => Err(Stop::Halted),
            result = self.guard(work) => result,
        }
    }

    /// Tells the driver that it may have more to do.
    pub(crate) fn stir(&self) {
        self.stirred.notify_one();
    }

    pub(crate) async fn stirred(&self) {
        self.stirred.notified().await;
    }

    pub(crate) fn halt_for(&self, stop: &Stop) {
        if let Stop::Fatal(error) = stop {
            self.halt(Err(error.clone()));
        }
    }

    /// For work under [`Self::guard`] that has no way to return a stop: the halt drops it.
    pub(crate) async fn or_halt<T>(&self, flow: Flow<T>) -> T {
        match flow {
            Ok(value) => return value,
            Err(stop) => self.halt_for(&stop),
        }
        std::future::pending().await
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.token.is_cancelled()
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
