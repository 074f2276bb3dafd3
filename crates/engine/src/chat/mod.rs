//! A chat, with a foreman or direct.

pub(crate) mod direct;
pub(crate) mod foreman;
mod intent;
pub(crate) mod prompt;
pub(crate) mod turn;
