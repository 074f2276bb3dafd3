//! The `divvy` command.

mod acp;
mod commands;
mod grammar;
mod logging;
mod no_model;
mod spelling;
mod view;

use std::process::ExitCode;

use divvy_engine::EngineError as Error;

/// The exit code of bad usage or settings.
const USAGE: u8 = 2;

fn main() -> ExitCode {
    let result =
        spelling::translate(std::env::args_os().collect(), view::is_attended()).and_then(|arguments| {
            let matches = grammar::command().get_matches_from(arguments);
            let runtime =
                tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
            let code = runtime.block_on(commands::dispatch(&matches));
            runtime.shutdown_background();
            code
        });
    ExitCode::from(result.unwrap_or_else(|error| {
        view::print_error(&error);
        USAGE
    }))
}
