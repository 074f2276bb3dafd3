//! divvy's [`Model`] trait, and its client for OpenAI-compatible servers.

mod error;
mod message;
mod model;

pub use error::ModelError;
pub use message::{Finish, Message, Reply, Request, Role, ToolCall, ToolSpec, Usage, estimate_tokens};
pub use model::{Model, ModelInfo, Observer, Progress};
