//! Talking to a model: the tool loop, drafts and plans.

mod answerer;
mod block;
mod brief;
mod calls;
mod checker;
mod compaction;
mod conversation;
mod draft;
mod ending;
mod history;
mod overseer;
mod planner;
mod repeats;
mod repetition;
mod reply;
mod test_writer;
mod tool_loop;

pub use answerer::answer_from_brief;
pub use brief::{Brief, Earlier, Sampling, window_of};
pub use checker::rewrite_check;
pub use compaction::Compaction;
pub use conversation::ActionFormat;
pub use draft::{Draft, Target};
pub use ending::Ending;
pub use history::History;
pub use overseer::Overseer;
pub use planner::propose_plan;
pub use reply::{Parsed, RawCall, parse_reply};
pub use test_writer::NewTest;
pub use tool_loop::{Purpose, ToolLoop};
