//! What a user has put before the model in a chat, besides their words.

use divvy_task_model::State;
use divvy_workspace::Files;

/// Of a command's output the end tells most, so the start gets a third of this.
const NOTE_BYTES: usize = 3000;

/// The files and the notes of the turn that is under way.
pub(crate) fn attached(state: &State) -> (Vec<String>, Vec<String>) {
    let turn = state.chat.as_ref().and_then(|chat| chat.turns.last());
    turn.map(|turn| (turn.files.clone(), turn.notes.clone())).unwrap_or_default()
}

pub(crate) fn shortened_note(note: &str) -> String {
    if note.len() <= NOTE_BYTES {
        return note.to_owned();
    }
    let tail = note.ceil_char_boundary(note.len() - NOTE_BYTES * 2 / 3);
    format!("{}\n[…]\n{}", &note[..note.floor_char_boundary(NOTE_BYTES / 3)], &note[tail..])
}

/// As much of a file as fits so many bytes, under its name.
pub(crate) fn shown_file(path: &str, files: &Files, room: usize) -> Option<String> {
    let text = files.read_text(path).ok().filter(|text| !text.contains('\0'))?;
    let start = &text[..text.floor_char_boundary(room)];
    let more = if start.len() < text.len() { " (only its start)" } else { "" };
    Some(format!("{path}{more}:\n```\n{}\n```", start.trim_end()))
}
