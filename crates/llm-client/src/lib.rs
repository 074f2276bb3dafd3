//! divvy's [`Model`] trait, and its client for OpenAI-compatible servers.

mod body;
mod catalogue;
mod client;
mod echo;
mod endpoint;
mod error;
mod extras;
mod fault;
mod message;
mod model;
mod overflow;
mod probe;
mod sample;
mod servers;
mod stream;
mod transport;

pub use catalogue::{USUAL_ADDRESSES, choose_model, parameters_in_name};
pub use client::{HttpModel, HttpOptions};
pub use endpoint::{Endpoint, Proxies};
pub use error::ModelError;
pub use message::{
    Finish, Likelihood, Message, Reply, Request, Role, ToolCall, ToolSpec, Usage, estimate_tokens,
};
pub use model::{Model, ModelInfo, Observer, Progress};
pub use transport::send_over;
