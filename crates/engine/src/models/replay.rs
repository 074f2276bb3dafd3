//! The replies that an interrupted step had been given, so that a resumed one does not pay for them again.

use std::collections::{HashMap, VecDeque};

use divvy_llm_client::{Reply, Request};
use divvy_task_model::State;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::storage::log::Log;

/// By node: the hashes of transcripts, in order.
pub(crate) struct Replays(Mutex<HashMap<String, VecDeque<String>>>);

impl Replays {
    pub(crate) fn of(state: &State) -> Self {
        let open = state.tree.nodes().iter().filter(|node| !node.open_calls.is_empty());
        Self(Mutex::new(
            open.map(|node| (node.task.id.clone(), node.open_calls.iter().cloned().collect())).collect(),
        ))
    }

    /// A tool's output may hold times, so a conversation is known by its start and its length. A draft must be the same.
    pub(crate) fn take(&self, log: &Log, node: &str, model: &str, request: &Request) -> Option<Vec<Reply>> {
        let mut replays = self.0.lock();
        let (hashes, asked) = (replays.get_mut(node)?, json!(request));
        let found = hashes.iter().enumerate().find_map(|(at, hash)| {
            let mut stored: Value = serde_json::from_slice(&log.store.get(hash).ok()?).ok()?;
            let (then, now) = (stored["request"]["messages"].as_array()?, asked["messages"].as_array()?);
            let is_same = if request.opening.is_empty() {
                then.len() == now.len() && then.first() == now.first()
            } else {
                then == now
            };
            let is_usable = is_same && stored["model"] == model && stored["whole"] == true;
            Some((at, serde_json::from_value(stored["replies"].take()).ok().filter(|_| is_usable)?))
        });
        // Once the step has gone another way, no later reply fits.
        hashes.drain(..found.as_ref().map_or(hashes.len(), |(at, _)| at + 1));
        found.map(|(_, replies)| replies)
    }
}
