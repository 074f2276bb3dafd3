//! A chat, with a foreman or direct.

pub(crate) mod direct;
pub(crate) mod foreman;
pub(crate) mod turn;
