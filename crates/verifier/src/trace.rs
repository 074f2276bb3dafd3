//! Running a Python check to see which functions each test really calls.

use std::io;
use std::time::Duration;

use divvy_workspace::Processes;
use tempfile::TempDir;

use crate::projects::CheckFolder;

const SCRIPT: &str = include_str!("tracer.py");

/// A function, by its file and its first line.
pub type Spot = (String, usize);

/// Each test, and the functions that it ran, in order. Empty for a check that runs no Python tests.
pub async fn trace(
    processes: &Processes,
    check: &str,
    limit: Duration,
) -> io::Result<Vec<(Spot, Vec<Spot>)>> {
    let Some((command, folder)) = with_site_script(processes, check, SCRIPT)? else { return Ok(Vec::new()) };
    processes.run(&command, limit).await?;
    let reports = folder.path().read_dir()?.flatten().flat_map(|entry| std::fs::read(entry.path()));
    let traces = reports
        .flat_map(|report| serde_json::from_slice::<Vec<(Spot, Vec<Spot>)>>(&report).unwrap_or_default());
    let check_folder = CheckFolder::of(check).0;
    let outer = |(path, line): Spot| (check_folder.outer_path(&path), line);
    Ok(traces.map(|(test, ran)| (outer(test), ran.into_iter().map(outer).collect())).collect())
}

/// The check, changed so that Python runs `script` as it starts, and the folder that holds that. `None` if it runs no Python tests.
pub(crate) fn with_site_script(
    processes: &Processes,
    check: &str,
    script: &str,
) -> io::Result<Option<(String, TempDir)>> {
    if !["pytest", "unittest"].iter().any(|runner| check.contains(runner)) || cfg!(windows) {
        return Ok(None);
    }
    let folder = scratch_folder(processes)?;
    std::fs::write(folder.path().join("sitecustomize.py"), script)?;
    let first = shlex::try_quote(&folder.path().to_string_lossy()).map_err(io::Error::other)?.into_owned();
    let command = format!("export PYTHONPATH=\"$PYTHONPATH\"\n{check}")
        .replace("PYTHONPATH=", &format!("PYTHONPATH={first}:"));
    Ok(Some((command, folder)))
}

/// One that commands may write, also in the sandbox.
pub fn scratch_folder(processes: &Processes) -> io::Result<TempDir> {
    processes.shell().variable("TMPDIR").map_or_else(tempfile::tempdir, tempfile::tempdir_in)
}
