//! A run's state, and the one way to change it.

use std::io;
use std::sync::Arc;

use divvy_llm_client::Image;
use divvy_task_model::{Event, Outcome, State, Status};
use divvy_workspace::Store;
use parking_lot::{Mutex, MutexGuard};

use crate::control::Controller;
use crate::error::{EngineError, Flow};
use crate::secrets::Secrets;
use crate::storage::recorder::Recorder;

pub(crate) struct Log {
    /// The contents that events name by their hash.
    pub(crate) store: Store,
    pub(crate) control: Controller,
    pub(crate) secrets: Arc<Secrets>,
    recorder: Mutex<Recorder>,
    images: Mutex<Vec<Image>>,
}

impl Log {
    pub(crate) fn new(recorder: Recorder, store: Store) -> Self {
        Self {
            store,
            control: Controller::default(),
            secrets: recorder.secrets.clone(),
            recorder: Mutex::new(recorder),
            images: Mutex::default(),
        }
    }

    pub(crate) fn recorder(&self) -> MutexGuard<'_, Recorder> {
        self.recorder.lock()
    }

    /// What the user has attached to the goal, or to this turn of a chat.
    pub(crate) fn images(&self) -> MutexGuard<'_, Vec<Image>> {
        self.images.lock()
    }

    /// Stores the images of this run, or takes up those with which the goal was begun.
    pub(crate) fn keep_images(&self) -> Result<(), EngineError> {
        let (given, earlier) = (self.images().clone(), self.read(|state| state.images.clone()));
        if !self.recorder().is_stored() || self.read(|state| state.chat.is_some()) {
            return Ok(());
        }
        if given.is_empty() {
            let stored = earlier.iter().map(|hash| Ok(serde_json::from_slice(&self.store.get(hash)?)?));
            *self.images() = stored.collect::<io::Result<_>>()?;
            return Ok(());
        }
        let hashes = given.iter().map(|image| self.store.put(&serde_json::to_vec(image)?));
        self.record(Event::ImagesAttached { images: hashes.collect::<io::Result<_>>()? })
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.recorder().state)
    }

    pub(crate) fn id(&self, index: usize) -> String {
        self.read(|state| state.tree[index].task.id.clone())
    }

    pub(crate) fn outcome(&self, status: Status, reason: String) -> Outcome {
        self.read(|state| state.outcome(status, reason))
    }

    /// An event that cannot be stored halts the run.
    pub(crate) fn emit(&self, event: Event) -> Flow<()> {
        self.record(event).map_err(|error| self.control.halt(Err(error)))
    }

    pub(crate) fn record(&self, event: Event) -> Result<(), EngineError> {
        let mut recorder = self.recorder();
        if event.is_stored() && recorder.restore_journal()? {
            self.store.restore()?;
            let text =
                "the sessions were deleted during the run. This one is stored again, and can be undone";
            recorder.record(Event::Warning { text: text.to_owned() })?;
        }
        Ok(recorder.record(event)?)
    }

    /// Each warning is given once in a session.
    pub(crate) fn warn(&self, text: String) -> Flow<()> {
        let is_given = self.read(|state| state.warnings.contains(&text));
        if is_given { Ok(()) } else { self.emit(Event::Warning { text }) }
    }

    pub(crate) fn is_direct(&self) -> bool {
        self.read(State::is_direct)
    }
}
