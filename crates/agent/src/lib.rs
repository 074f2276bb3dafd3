//! Talking to a model: prompts, the tool loop, plans, and reading replies.

mod answerer;
mod asking;
mod block;
mod brief;
mod calls;
mod checker;
mod compaction;
mod conversation;
mod ending;
mod history;
mod overseer;
mod planner;
mod repeats;
mod repetition;
mod reply;
mod tool_loop;

pub use answerer::answer_from_brief;
pub use asking::sample_until;
pub use block::{Block, blocks};
pub use brief::{Brief, ESSENTIAL, Earlier, Sampling, Sections, fenced, narrowed, start_of, window_of};
pub use checker::rewrite_check;
pub use compaction::Compaction;
pub use conversation::ActionFormat;
pub use ending::Ending;
pub use history::History;
pub use overseer::Overseer;
pub use planner::propose_plan;
pub use repetition::Repetition;
pub use reply::{Parsed, RawCall, parse_reply, without_thinking};
pub use tool_loop::{Purpose, ToolLoop};
