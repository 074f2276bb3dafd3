//! What `divvy serve` and `divvy-serve` share.

use std::io::Write;

use clap::{Arg, ArgAction, ArgMatches, value_parser};
use divvy_engine::EngineError;
use divvy_settings::flags_of;

use crate::{Server, Sources};

/// Those that are no settings.
pub fn arguments() -> [Arg; 2] {
    [
        Arg::new("port")
            .long("port")
            .value_name("N")
            .value_parser(value_parser!(u16))
            .help("[default: any that is free]"),
        Arg::new("no-open").long("no-open").action(ArgAction::SetTrue).help("Do not open a browser"),
    ]
}

/// Prints the page's address, and serves until a signal. Gives the exit code.
pub async fn serve(matches: &ArgMatches) -> Result<u8, EngineError> {
    let (sources, stop) = (Sources::of_process(flags_of(matches))?, divvy_settings::stop_signal()?);
    let server = Server::bind(sources, matches.get_one("port").copied().unwrap_or(0)).await?;
    _ = writeln!(std::io::stdout(), "{}", server.url());
    if !matches.get_flag("no-open") && open::that_detached(server.url()).is_err() {
        _ = writeln!(std::io::stderr(), "No browser could be started. Open that address in one.");
    }
    Ok(server.run(stop).await)
}
