//! A session's journal, read as it grows, whichever process writes it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::StatusCode;
use divvy_engine::{EngineError, Sessions, State};
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;

use crate::problem::Problem;
use crate::summary::Summary;

/// Feeds that are kept though nobody watches them.
const IDLE: usize = 4;

#[derive(Default)]
pub(crate) struct Feeds {
    open: Mutex<Vec<Arc<Feed>>>,
    /// By session: the size of its journal, and its line in the list at that size.
    pub(crate) listed: Mutex<HashMap<String, (u64, Summary)>>,
}

pub(crate) struct Feed {
    pub(crate) id: String,
    sessions: Sessions,
    read: Mutex<Read>,
}

#[derive(Default)]
pub(crate) struct Read {
    offset: u64,
    pub(crate) state: State,
    /// Each stored event with its number, as the stream sends it.
    pub(crate) frames: Vec<(u64, String)>,
}

impl Feeds {
    pub(crate) fn of(&self, sessions: &Sessions, id: &str) -> Result<Arc<Feed>, Problem> {
        let id = sessions.find(Some(id)).map_err(|error| Problem(StatusCode::NOT_FOUND, error))?;
        let mut open = self.open.lock();
        let known = open.iter().position(|feed| feed.id == id).map(|at| open.remove(at));
        let feed = known
            .unwrap_or_else(|| Arc::new(Feed { id, sessions: sessions.clone(), read: Mutex::default() }));
        open.insert(0, feed.clone());
        let mut places = 0..;
        open.retain(|feed| places.next() < Some(IDLE) || Arc::strong_count(feed) > 1);
        Ok(feed)
    }
}

impl Feed {
    pub(crate) fn current(&self) -> Result<MutexGuard<'_, Read>, EngineError> {
        let mut read = self.read.lock();
        let (records, offset) = self.sessions.records_from(&self.id, read.offset)?;
        read.offset = offset;
        for record in records {
            read.state.apply(&record);
            read.frames.push((record.seq, format!("id: {}\ndata: {}\n\n", record.seq, json!(record))));
        }
        Ok(read)
    }
}
