//! The `divvy` binary, end to end, with a scripted model server and real toolchains.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod accounts;
mod browser;
mod chat;
mod context;
mod contract;
mod conversation;
mod crashes;
mod dodges;
mod doubts;
mod drafts;
mod editor;
mod evidence;
mod guided;
mod harness;
mod hooks;
mod images;
mod isolation;
mod kept_aside;
mod losses;
mod method;
mod mirrors;
#[cfg(target_os = "linux")]
mod network;
mod ordinary;
mod plans;
mod plug_ins;
mod repair;
mod repository;
#[cfg(target_os = "linux")]
mod sandbox;
mod secrets;
mod served;
mod sessions;
mod setup;
mod standing;
mod steering;
mod storms;
mod terminal;
mod test_runs;
mod test_side;
mod tool_loop;
mod toolchains;
mod verdicts;
mod web_api;
mod web_chat;
mod web_page;
