//! A language model that runs in process, on llama.cpp: any GGUF file, or safetensors after one conversion.

mod backend;
mod chat;
mod choice;
mod container;
mod convert;
mod decode;
mod downloads;
mod error;
mod gguf;
mod grammar;
mod hub;
mod model;
mod options;
mod reply;
mod room;
mod source;
mod tojson;

pub use choice::{FALLBACK_MODEL, Recommended, recommended};
pub use downloads::{Download, downloads, fetch, fetch_ahead, remove};
pub use error::LoadError;
pub use model::LocalModel;
pub use options::{LoadOptions, Step};
