//! The user's own commands, which run after an edit and at the end of a run.

use std::time::Duration;

use divvy_task_model::Outcome;
use divvy_tools::shortened;
use divvy_workspace::{Files, Processes, Shell};

use crate::error::Flow;
use crate::workdir::root::Workdir;

const LIMIT: Duration = Duration::from_secs(60);
const TOLD_BYTES: usize = 1500;
const FILES: &str = "DIVVY_HOOK_FILES";

/// In the sandbox, on the attempt's files. Gives words for the model about any that has failed.
pub(crate) async fn after_edit(workdir: &Workdir, files: &Files, paths: &[String]) -> Flow<String> {
    let present: Vec<&str> = paths.iter().filter(|path| files.exists(path)).map(String::as_str).collect();
    if present.is_empty() {
        return Ok(String::new());
    }
    files.touch_anything();
    let processes =
        workdir.shell.scope(files.root()).sparing_packages().with_variable(FILES, present.join("\n"));
    let failures = failures(&workdir.config.after_edit, &processes).await?;
    Ok(failures.iter().map(|failure| format!("\n[The user's {failure}]")).collect())
}

/// In the workspace, with the user's rights.
pub(crate) async fn after_run(workdir: &Workdir, outcome: &Outcome) -> Flow<()> {
    if workdir.config.after_run.is_empty() {
        return Ok(());
    }
    let processes = Shell::new(&workdir.path, workdir.config.environment.clone())
        .scope(&workdir.path)
        .with_variable(FILES, outcome.changed.join("\n"))
        .with_variable("DIVVY_HOOK_STATUS", outcome.status.name().to_owned())
        .with_variable("DIVVY_HOOK_SESSION", outcome.session.clone());
    let failures = failures(&workdir.config.after_run, &processes).await?;
    failures.iter().try_for_each(|failure| workdir.log.warn(format!("your {failure}")))
}

async fn failures(hooks: &[String], processes: &Processes) -> Flow<Vec<String>> {
    let mut failures = Vec::new();
    for hook in hooks {
        let output = processes.run(hook, LIMIT).await?;
        if output.exit_code != Some(0) {
            let how = output.exit_code.map_or("was stopped".to_owned(), |code| format!("exited with {code}"));
            failures.push(format!(
                "hook `{hook}` {how}: {}",
                shortened(output.text.trim(), TOLD_BYTES, "Run it to see them.")
            ));
        }
    }
    Ok(failures)
}
