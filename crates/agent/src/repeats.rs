//! Noticing a call that is made again and again with nothing changed in between.

use std::collections::{HashMap, HashSet};

use divvy_tools::Call;

pub(crate) const HINTED_FROM: u32 = 3;
pub(crate) const REFUSED_FROM: u32 = 5;

#[derive(Default)]
pub(crate) struct Repeats {
    /// Since the last change.
    counts: HashMap<String, u32>,
    commands: HashSet<String>,
}

impl Repeats {
    /// How often it has been made since the last change, this time included.
    pub(crate) fn count(&mut self, call: &Call) -> u32 {
        let count = self.counts.entry(key(call)).or_default();
        *count += 1;
        *count
    }

    /// What a command changed is not known, so only one that is new counts as a change.
    pub(crate) fn note_success(&mut self, call: &Call) {
        let key = key(call);
        if !call.is_read_only() && (call.name != "run_bash" || self.commands.insert(key.clone())) {
            self.counts.retain(|known, _| *known == key);
        }
    }
}

fn key(call: &Call) -> String {
    let mut arguments = call.arguments.clone();
    arguments.sort_all_objects();
    format!("{} {arguments}", call.name)
}
