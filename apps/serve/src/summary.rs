//! A session's line in the list.

use divvy_engine::{FileChange, Outcome, Standing, State};
use serde_json::{Value, json};

/// What a journal alone tells.
pub(crate) struct Summary {
    facts: Value,
    outcome: Option<Outcome>,
    changes: Vec<FileChange>,
}

impl Summary {
    pub(crate) fn of(state: &State) -> Self {
        let chat = state.chat.as_ref();
        let goal = chat.and_then(|chat| chat.turns.first()).map_or(state.goal(), |turn| &turn.request);
        let facts = json!({"session": state.session, "goal": goal, "started": state.started, "usage": state.usage, "chat": chat.map(|chat| chat.mode)});
        Self { facts, outcome: state.outcome.clone(), changes: state.net_changes() }
    }

    /// With how it stands by the files in `workdir`. `is_here`: this server runs it. `is_live` says whether any process does.
    pub(crate) fn now(
        &self,
        workdir: &std::path::Path,
        is_here: bool,
        is_live: impl FnOnce() -> bool,
    ) -> Value {
        let (mut line, is_open) = (self.facts.clone(), self.outcome.is_none());
        let standing =
            Standing::of(self.outcome.as_ref(), &self.changes, workdir, is_open && (is_here || is_live()));
        (line["status"], line["verdict"], line["here"]) =
            (standing.status.into(), standing.verdict.into(), (is_open && is_here).into());
        line
    }
}
