//! The files that no change may touch, by whichever tool it was made, and what a diff shows against a change.

use std::io;
use std::path::Path;

use divvy_analysis::{file_name, mentions, revisions};
use divvy_diagnostics::{Finding, Revision, review};
use divvy_task_model::{FileChange, State, Task};
use divvy_tools::Permission;
use divvy_workspace::{is_ignored, is_secrets_file, is_tracked};
use globset::{GlobBuilder, GlobSet};

use crate::config::Config;
use crate::error::{EngineError, Flow};
use crate::secrets::MASK_START;
use crate::workdir::root::Workdir;

/// In a `.env` file, these would steer the next run.
const OWN_VARIABLES: &[&str] = &["DIVVY_", "OPENAI_BASE_URL"];

/// A glob without a slash matches at any depth, and a folder holds all that is under it.
pub(crate) fn protected_files(config: &Config) -> Result<GlobSet, EngineError> {
    let globs = config.protect.iter().flat_map(|glob| {
        let glob = glob.trim().trim_start_matches("./").trim_end_matches('/');
        let anywhere = if glob.contains('/') { "" } else { "**/" };
        ["", "/**"].map(|inside| {
            GlobBuilder::new(&format!("{anywhere}{glob}{inside}"))
                .literal_separator(true)
                .case_insensitive(true)
                .build()
        })
    });
    let set = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
    set.map_err(|error| {
        EngineError::new(format!("--protect: {error}"), "write a glob such as `tests/**` or `*.lock`")
    })
}

/// Why this file must not change at all.
pub(crate) fn why_protected(workdir: &Workdir, path: &str) -> Option<String> {
    match workdir.permissions.of_paths("write_file", &[path.to_owned()]) {
        Permission::Denied(why) => Some(format!("{path} must not be changed: {why}")),
        _ if workdir.log.read(|state| is_unwanted(state, path)) => {
            Some(format!("{path} belongs to a task that the user has dropped, and must not be changed"))
        }
        _ => workdir
            .protected
            .is_match(path)
            .then(|| format!("{path} is protected (--protect), and must not be changed")),
    }
}

/// Only a task that the user has dropped was to write it. One that names no outputs may need any, unless it only integrates.
fn is_unwanted(state: &State, path: &str) -> bool {
    let writes = |task: &Task| task.outputs.iter().any(|own| own == path);
    let may_need = |task: &Task| {
        writes(task)
            || (task.outputs.is_empty()
                && (!task.integrates || mentions(&task.instructions, file_name(path))))
    };
    state.unwanted_tasks().any(writes)
        && !state.wanted_leaves().any(|node| may_need(&node.task) || node.is_added)
}

/// The first of the user's rules that the changes break.
pub(crate) fn broken_rule(workdir: &Workdir, changes: &[FileChange]) -> Flow<Option<String>> {
    if let Some(why) = changes.iter().find_map(|change| why_protected(workdir, &change.path)) {
        return Ok(Some(why));
    }
    let revisions = revisions(&workdir.log.store, changes)?;
    let gains_mask =
        |own: &&Revision| own.new.matches(MASK_START).count() > own.old.matches(MASK_START).count();
    if let Some(Revision { path, .. }) = revisions.iter().find(gains_mask) {
        return Ok(Some(format!(
            "{path} now has {MASK_START}…, which only stands for a secret; read that from its variable"
        )));
    }
    Ok(revisions
        .iter()
        .any(steers_divvy)
        .then(|| "divvy's own settings in .env must not be changed".to_owned()))
}

fn steers_divvy(Revision { path, old, new, .. }: &Revision) -> bool {
    let own = |text: &str| -> Vec<String> {
        let lines =
            text.lines().map(|line| line.trim().trim_start_matches("export ").trim_start().to_uppercase());
        lines.filter(|line| OWN_VARIABLES.iter().any(|name| line.starts_with(name))).collect()
    };
    file_name(path) == ".env" && own(old) != own(new)
}

/// If the review breaks, the work is held back.
pub(crate) async fn findings(workdir: &Workdir, changes: &[FileChange]) -> Flow<Vec<Finding>> {
    let (store, changes, root, keys) =
        (workdir.log.store.clone(), changes.to_vec(), workdir.path.clone(), workdir.log.secrets.values());
    let may_hold_keys = move |path: &str| {
        let is_kept_from_git = is_ignored(&root, Path::new(path)) || is_secrets_file(path);
        is_kept_from_git && !is_tracked(&root.join(path))
    };
    let look = move || {
        Ok(review(
            &revisions(&store, &changes)?,
            &Vec::from_iter(keys.iter().map(String::as_str)),
            may_hold_keys,
        ))
    };
    let reviewed: io::Result<_> =
        tokio::task::spawn_blocking(look).await.unwrap_or_else(|panic| Err(io::Error::other(panic)));
    Ok(reviewed.unwrap_or_else(|error| {
        vec![Finding::blocking(format!("the change could not be reviewed: {error}"))]
    }))
}
