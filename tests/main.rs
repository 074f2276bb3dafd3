//! The `divvy` binary, end to end, with a scripted model server and real toolchains.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod drafts;
mod harness;
mod isolation;
mod method;
mod plans;
mod repository;
mod sessions;
mod setup;
mod tool_loop;
mod verdicts;
