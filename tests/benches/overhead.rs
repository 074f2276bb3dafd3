//! What divvy itself costs, with a scripted server that answers at once. Linux only.
//!
//! `cargo bench -p divvy --bench overhead [-- MODEL]`. With a model for `builtin:`, its tokenizer counts the prompts.
#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../harness.rs"]
mod harness;
#[cfg(target_os = "linux")]
mod measures;

fn main() {
    #[cfg(target_os = "linux")]
    measures::all(std::env::args().nth(1).filter(|argument| argument != "--bench"));
}
