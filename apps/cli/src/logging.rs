//! Lines on standard error about what divvy does inside, for finding faults in it.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::Error;

/// `verbosity` counts `-v`. `RUST_LOG` outranks it.
pub(crate) fn start(verbosity: usize) -> Result<(), Error> {
    let by_flags = if verbosity > 1 { "divvy=debug" } else { "" };
    let filter = std::env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty());
    let filter = filter.as_deref().unwrap_or(by_flags);
    if filter.is_empty() {
        return Ok(());
    }
    let targets: Targets = filter.parse().map_err(|error| {
        Error::new(format!("$RUST_LOG is no filter: {error}"), "unset it, or write one such as `divvy=debug`")
    })?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry().with(lines).with(targets).init();
    Ok(())
}
