//! The `divvy-serve` command.

use std::process::ExitCode;

use divvy_settings::Group::{Limits, Method, Model, Place, Reach};

const USAGE: u8 = 2;

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let command = clap::Command::new("divvy-serve")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .args(divvy_serve::arguments())
        .args(divvy_settings::arguments(&[Place, Model, Method, Limits, Reach]));
    ExitCode::from(divvy_serve::serve(&command.get_matches()).await.unwrap_or_else(|error| {
        eprintln!("error: {}\n  help: {}", error.cause, error.mend);
        USAGE
    }))
}
