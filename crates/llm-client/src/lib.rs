//! divvy's [`Model`] trait, and its client for OpenAI-compatible servers.

mod body;
mod capabilities;
mod catalogue;
mod client;
mod echo;
mod endpoint;
mod error;
mod extras;
mod fault;
mod image;
mod merge_patch;
mod message;
mod model;
mod options;
mod overflow;
mod probe;
mod quirks;
mod sample;
mod servers;
mod stream;
mod transport;

pub use catalogue::{USUAL_ADDRESSES, choose_model, parameters_in_name};
pub use client::HttpModel;
pub use endpoint::{Endpoint, Proxies};
pub use error::ModelError;
pub use image::{Image, ImageError};
pub use message::{
    Finish, Likelihood, Message, Reply, Request, Role, ToolCall, ToolSpec, Usage, estimate_tokens,
};
pub use model::{Abilities, Model, ModelInfo, NativeCalls, Observer, Progress};
pub use options::HttpOptions;
pub use quirks::Quirks;
pub use transport::send_over;
