//! What an embedder holds: the engine, and its sessions.

pub(crate) mod engine;
pub(crate) mod running;
