//! Sessions on disk: `DATADIR/sessions/ID/` holds `journal.jsonl` and, by hash, `contents/`.

mod diff;
mod journal;
mod recorder;
mod sessions;

pub(crate) use diff::patch;
pub(crate) use journal::Journal;
pub(crate) use recorder::Recorder;
pub use sessions::{Sessions, Undone};
