//! Sessions on disk: `DATADIR/sessions/ID/` holds `journal.jsonl` and, by hash, `contents/`.

pub(crate) mod history;
pub(crate) mod journal;
mod kept;
pub(crate) mod log;
pub(crate) mod recorder;
pub(crate) mod sessions;
pub(crate) mod standing;
pub(crate) mod undo;
