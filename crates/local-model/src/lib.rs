//! A language model that runs in process: Llama and Qwen2 architectures, from safetensors or GGUF.

mod chat;
mod converted;
mod error;
mod generate;
mod hub;
mod import;
mod kernel;
mod model;
mod network;
mod sampler;
mod source;

pub use error::LoadError;
pub use model::LocalModel;
pub use source::{DEFAULT_MODEL, FALLBACK_MODEL, LoadOptions, Step};
