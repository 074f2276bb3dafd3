//! Running a Python check to see which functions each test really calls.

use std::io;
use std::time::Duration;

use divvy_task_model::CheckResult;
use divvy_workspace::Processes;

use crate::check_folder::CheckFolder;
use crate::counts::Spot;
use crate::warm::WarmRunner;

/// Tests, of which a small project has fewer.
const TRACED_FROM: usize = 8;

/// A bug is found by what its tests run that the others do not. Unfinished functions show by themselves.
pub fn is_worth_tracing(result: &CheckResult) -> bool {
    result.tests.len() >= TRACED_FROM
        && result.failing().next().is_some()
        && !result.causes.iter().any(|cause| cause.contains("NotImplementedError"))
}

/// Each of these tests, and the functions that it ran, in order. Empty for a check that runs no Python tests.
pub async fn trace(
    processes: &Processes,
    check: &str,
    tests: &[String],
    limit: Duration,
) -> io::Result<Vec<(Spot, Vec<Spot>)>> {
    let Some(mut runner) = WarmRunner::start(processes, check, limit).await? else { return Ok(Vec::new()) };
    let (calls, folder) = (runner.calls(tests, limit).await.unwrap_or_default(), CheckFolder::of(check).0);
    let outer = |(path, line): &Spot| (folder.outer_path(path), *line);
    let traces = calls.iter().filter_map(|spots| spots.split_first());
    Ok(traces.map(|(test, ran)| (outer(test), ran.iter().map(outer).collect())).collect())
}
