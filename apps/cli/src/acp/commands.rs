//! The commands that an editor offers after a `/`.

use std::path::Path;

use agent_client_protocol::v1::schema::{AvailableCommand, AvailableCommandsUpdate, SessionUpdate};
use divvy_engine::Sessions;

use super::updates::fenced;
use crate::{Error, view};

const COMMANDS: [(&str, &str); 3] = [
    ("diff", "Show what this chat has changed, or with a number what that attempt has kept aside"),
    (
        "apply",
        "Put a change that was kept aside into the workspace: the best, or that of the attempt with this number",
    ),
    ("undo", "Take back the latest turn's changes"),
];

pub(super) fn offer() -> SessionUpdate {
    let commands = COMMANDS.map(|(name, about)| AvailableCommand::new(name, about));
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.into()))
}

/// The answer, if the words are one of the commands that need no turn.
pub(super) fn obey(
    words: &str,
    sessions: &Sessions,
    id: &str,
    workspace: &Path,
) -> Result<Option<String>, Error> {
    let (name, rest) = words.trim().split_once(' ').unwrap_or((words.trim(), ""));
    if !["/diff", "/apply"].contains(&name) {
        return Ok(None);
    }
    Ok(Some(match (name, view::attempt_number(rest)?) {
        _ if sessions.find(Some(id)).is_err() => "Nothing has been changed.".to_owned(),
        ("/apply", attempt) => {
            format!("{} /undo takes it back.", view::applied(&sessions.apply(id, attempt, workspace)?))
        }
        (_, Some(attempt)) => fenced("diff", &sessions.diff_of_attempt(id, attempt)?),
        (_, None) => fenced("diff", &sessions.diff(id)?),
    }))
}
