//! The one way by which an event happens: it is stored, applied, then published.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use divvy_task_model::{Event, Record, State};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::error::EngineError;
use crate::secrets::{MASK_START, Secrets};
use crate::storage::journal::Journal;

pub(crate) struct Recorder {
    /// `None` for a question, which leaves nothing on disk.
    journal: Option<Journal>,
    pub(crate) secrets: Arc<Secrets>,
    listeners: Vec<UnboundedSender<Record>>,
    pub(crate) state: State,
}

impl Recorder {
    pub(crate) fn new(journal: Option<Journal>, history: &[Record]) -> Self {
        let mut state = State::default();
        history.iter().for_each(|record| state.apply(record));
        Self { journal, secrets: Arc::default(), listeners: Vec::new(), state }
    }

    /// For a session that is not running.
    pub(crate) fn open(folder: &Path) -> Result<Self, EngineError> {
        Journal::open(folder).map(|(journal, history)| Self::new(Some(journal), &history))
    }

    /// For a run. Its state has the real values, since a check's command may hold one.
    pub(crate) fn keeping(
        secrets: Secrets,
        journal: Option<Journal>,
        history: &[Record],
    ) -> io::Result<Self> {
        let mut state = State::default();
        for record in history {
            let text = secrets.can_restore().then(|| serde_json::to_string(record)).transpose()?;
            if let Some(text) = text.filter(|text| text.contains(MASK_START)) {
                let mut json = serde_json::from_str(&text)?;
                secrets.restore_json(&mut json);
                state.apply(&serde_json::from_value(json)?);
            } else {
                state.apply(record);
            }
        }
        Ok(Self { secrets: Arc::new(secrets), state, ..Self::new(journal, &[]) })
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.journal.is_some()
    }

    pub(crate) fn restore_journal(&mut self) -> Result<bool, EngineError> {
        self.journal.as_mut().map_or(Ok(false), Journal::restore)
    }

    pub(crate) fn listen(&mut self) -> UnboundedReceiver<Record> {
        let (sender, receiver) = unbounded_channel();
        self.listeners.push(sender);
        receiver
    }

    pub(crate) fn record(&mut self, event: Event) -> io::Result<()> {
        let real = self.stamped(event);
        let mut json = serde_json::to_value(&real)?;
        self.secrets.mask_json(&mut json);
        let line = json.to_string();
        tracing::trace!("{line}");
        let record: Record = serde_json::from_value(json)?;
        if let Some(journal) = self.journal.as_mut().filter(|_| record.event.is_stored()) {
            journal.append(&line, is_durable(&record.event))?;
        }
        // The result goes to the caller.
        self.state.apply(if matches!(record.event, Event::Result(_)) { &record } else { &real });
        self.publish(&record);
        Ok(())
    }

    /// Tells again of an event that is already in the journal.
    pub(crate) fn repeat(&mut self, event: Event) {
        let mut json = serde_json::json!(Record { seq: self.state.seq, ..self.stamped(event) });
        self.secrets.mask_json(&mut json);
        serde_json::from_value(json).iter().for_each(|record| self.publish(record));
    }

    /// Ends the listeners' streams, and frees the session.
    pub(crate) fn close(&mut self) {
        self.listeners.clear();
        self.journal = None;
    }

    fn stamped(&self, event: Event) -> Record {
        let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        Record { seq: self.state.seq + u64::from(event.is_stored()), event, time }
    }

    fn publish(&mut self, record: &Record) {
        self.listeners.retain(|listener| listener.send(record.clone()).is_ok());
    }
}

/// Files are written after it, so it must outlast a power cut.
fn is_durable(event: &Event) -> bool {
    use Event::*;
    matches!(event, Merging { .. } | Wrote { .. } | Applied { .. } | Installed { .. } | Result(_))
}
