//! The one way by which an event happens: it is stored, applied, then published.

use std::io;
use std::time::UNIX_EPOCH;

use divvy_task_model::{Event, Record, State};
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::error::EngineError;
use crate::storage::journal::Journal;

pub(crate) struct Recorder {
    /// `None` for a question, which leaves nothing on disk.
    journal: Option<Journal>,
    secrets: Vec<String>,
    listeners: Vec<UnboundedSender<Record>>,
    pub(crate) state: State,
}

impl Recorder {
    pub(crate) fn new(journal: Option<Journal>, history: &[Record], secrets: Vec<String>) -> Self {
        let mut state = State::default();
        history.iter().for_each(|record| state.apply(record));
        Self { journal, secrets, listeners: Vec::new(), state }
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
        let mut json = serde_json::to_value(self.stamped(event))?;
        self.redact(&mut json);
        let line = json.to_string();
        tracing::trace!("{line}");
        let record: Record = serde_json::from_value(json)?;
        if let Some(journal) = self.journal.as_mut().filter(|_| record.event.is_stored()) {
            journal.append(
                &line,
                matches!(
                    record.event,
                    Event::Merging { .. } | Event::Wrote { .. } | Event::Applied { .. } | Event::Result(_)
                ),
            )?;
        }
        self.state.apply(&record);
        self.publish(&record);
        Ok(())
    }

    /// Tells again of an event that is already in the journal.
    pub(crate) fn repeat(&mut self, event: Event) {
        self.publish(&Record { seq: self.state.seq, ..self.stamped(event) });
    }

    /// Ends the listeners' streams, and frees the session.
    pub(crate) fn close(&mut self) {
        self.listeners.clear();
        self.journal = None;
    }

    pub(crate) fn redact(&self, json: &mut Value) {
        match json {
            Value::String(text) => {
                self.secrets.iter().for_each(|secret| *text = text.replace(secret, "[key]"))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact(field)),
            _ => {}
        }
    }

    fn stamped(&self, event: Event) -> Record {
        let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        Record { seq: self.state.seq + u64::from(event.is_stored()), event, time }
    }

    fn publish(&mut self, record: &Record) {
        self.listeners.retain(|listener| listener.send(record.clone()).is_ok());
    }
}
