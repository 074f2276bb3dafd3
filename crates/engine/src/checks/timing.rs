//! How long a draft's check may take. Many drafts never end, and each would use up the whole time-out.

use std::time::{Duration, Instant};

use divvy_verifier::{Checked, run_check};
use divvy_workspace::Processes;

use crate::error::Flow;
use crate::run::{Run, lock};

const SHORTEST: Duration = Duration::from_secs(3);
/// Times the longest run of the same tests.
const MARGIN: u32 = 10;
const DISK_FULL: &str = "No space left on device";

pub(super) async fn timed_check(
    run: &Run,
    processes: &Processes,
    command: &str,
    limit: Duration,
    needs_tests: bool,
) -> Flow<Checked> {
    let started = Instant::now();
    let checked = run_check(processes, command, limit, needs_tests).await?;
    if !checked.result.passed && checked.output.contains(DISK_FULL) && is_disk_full(run) {
        return Err(run.control.pause("the disk is full, so no check can be trusted".to_owned()));
    }
    if checked.result.exit_code.is_some() && !checked.result.tests.is_empty() {
        let mut times = lock(&run.check_times);
        let longest = times.entry(command.to_owned()).or_default();
        *longest = started.elapsed().max(*longest);
    }
    Ok(checked)
}

fn is_disk_full(run: &Run) -> bool {
    let probe = run.benches.folder().join("probe");
    let written = std::fs::write(&probe, vec![1; 16 << 20]);
    _ = std::fs::remove_file(probe);
    written.is_err()
}

/// Whether a run of all its tests is worth sparing.
pub(super) fn is_slow(run: &Run, command: &str) -> bool {
    lock(&run.check_times).get(command).is_some_and(|longest| *longest > SHORTEST)
}

/// Finished code may really be slower than a stub, so every second time-out doubles the limit.
pub(super) fn draft_limit(run: &Run, command: &str, timeouts: u32) -> Duration {
    let usual = lock(&run.check_times).get(command).map(|longest| SHORTEST.max(*longest * MARGIN));
    usual
        .unwrap_or(Duration::MAX)
        .saturating_mul(2_u32.saturating_pow(timeouts / 2))
        .min(run.config().check_timeout)
}
