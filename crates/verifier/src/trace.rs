//! Running a Python check to see which functions each test really calls.

use std::io;
use std::time::Duration;

use divvy_workspace::Processes;

const SCRIPT: &str = include_str!("tracer.py");

/// A function, by its file and its first line.
pub type Spot = (String, usize);

/// Each test, and the functions that it ran, in order. Empty for a check that runs no Python tests.
pub async fn trace(
    processes: &Processes,
    check: &str,
    limit: Duration,
) -> io::Result<Vec<(Spot, Vec<Spot>)>> {
    if !["pytest", "unittest"].iter().any(|runner| check.contains(runner)) || cfg!(windows) {
        return Ok(Vec::new());
    }
    let folder = processes.shell().variable("TMPDIR").map_or_else(tempfile::tempdir, tempfile::tempdir_in)?;
    std::fs::write(folder.path().join("sitecustomize.py"), SCRIPT)?;
    let first = shlex::try_quote(&folder.path().to_string_lossy()).map_err(io::Error::other)?.into_owned();
    let command = format!("export PYTHONPATH=\"$PYTHONPATH\"\n{check}")
        .replace("PYTHONPATH=", &format!("PYTHONPATH={first}:"));
    processes.run(&command, limit).await?;
    let reports = folder.path().read_dir()?.flatten().flat_map(|entry| std::fs::read(entry.path()));
    Ok(reports.flat_map(|report| serde_json::from_slice::<Vec<_>>(&report).unwrap_or_default()).collect())
}
