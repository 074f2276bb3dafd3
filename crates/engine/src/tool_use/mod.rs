//! A model with tools.

mod commands;
pub(crate) mod equipment;
pub(crate) mod explore;
pub(crate) mod guard;
pub(crate) mod inventory;
mod packages;
pub(crate) mod quotes;
pub(crate) mod worker;
