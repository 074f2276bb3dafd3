//! Work in the workspace itself. Each step is in the journal, so that just the attempt's own can be taken back.

use std::fs::{self, File};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use divvy_task_model::Event;
use divvy_workspace::{Workbench, remove_leftovers, revert};

use crate::error::{EngineError, Flow};
use crate::storage::recorder::Recorder;
use crate::storage::sessions::{IN_COMMAND, Sessions};
use crate::sync::blocking;
use crate::workdir::copies::WorkCopy;
use crate::workdir::root::Workdir;

const BEAT: Duration = Duration::from_millis(40);

/// A command can announce nothing, so the files are compared around it.
/// `has_background`: something of an earlier one may be writing, so changes since then are not the user's.
pub(crate) async fn watched<T>(
    copy @ WorkCopy { workdir, .. }: &WorkCopy<'_>,
    has_background: impl Fn() -> bool,
    action: impl Future<Output = T>,
) -> Flow<T> {
    if !has_background() {
        copy.with(Workbench::reset).await?;
    }
    _ = File::create(workdir.session_folder().join(IN_COMMAND));
    let mut file = File::create(workdir.pulse())?;
    file.write_all(workdir.log.read(|state| state.session.clone()).as_bytes())?;
    let beat = async {
        loop {
            tokio::time::sleep(BEAT).await;
            _ = file.set_modified(SystemTime::now());
        }
    };
    let result = tokio::select! { result = action => result, never = beat => never };
    record_action(copy).await?;
    if has_background() {
        copy.with(Workbench::reset).await?;
    }
    Ok(result)
}

/// Does nothing unless a command is under way, or has been cut short.
pub(crate) async fn record_action(copy @ WorkCopy { workdir, .. }: &WorkCopy<'_>) -> Flow<()> {
    if workdir.pulse().exists() {
        workdir.log.emit(Event::Wrote { changes: copy.changes_on_disk().await? })?;
        fs::remove_file(workdir.pulse())?;
        _ = fs::remove_file(workdir.session_folder().join(IN_COMMAND));
    }
    Ok(())
}

/// Undoes the steps that have not passed, the last first.
pub(crate) async fn take_back(workdir: &Workdir) -> Flow<()> {
    let (steps, root, store) =
        (workdir.log.read(|state| state.unsettled.clone()), workdir.path.clone(), workdir.log.store.clone());
    if steps.is_empty() {
        return Ok(());
    }
    let undo = move || {
        steps.iter().for_each(|step| remove_leftovers(&root, step));
        let skipped =
            steps.iter().rev().map(|step| revert(&root, step, &store)).collect::<io::Result<Vec<_>>>()?;
        let is_as_before = |path: &String| {
            let first = steps.iter().flatten().find(|change| change.path == *path);
            first.is_some_and(|first| {
                divvy_workspace::version(&root.join(path)).is_ok_and(|now| now == first.before)
            })
        };
        Ok(skipped.into_iter().flatten().filter(|path| !is_as_before(path)).collect::<Vec<_>>())
    };
    for path in blocking(undo).await? {
        workdir.log.warn(format!(
            "{path} was edited after an unfinished attempt had changed it, and is left as it is"
        ))?;
    }
    workdir.log.emit(Event::TakenBack)
}

/// Records what the last command of a dead run had changed, in that run's session. It must come before any mirror is reset.
pub(crate) fn rescue_dead_run(workdir: &Workdir, sessions: &Sessions, own: &str) -> Result<(), EngineError> {
    let dead = fs::read_to_string(workdir.pulse()).ok().and_then(|id| sessions.find(Some(&id)).ok());
    if let Some(id) = dead {
        let (until, store) = (workdir.pulse().metadata()?.modified()? + 2 * BEAT, sessions.store(&id));
        let wrote = Event::Wrote { changes: workdir.workbench(0, true)?.changes_of_dead_run(until, &store)? };
        if id == own {
            workdir.log.record(wrote)?;
        } else {
            Recorder::open(&sessions.folder(&id))?.record(wrote)?;
        }
        _ = fs::remove_file(sessions.folder(&id).join(IN_COMMAND));
    }
    _ = fs::remove_file(workdir.pulse());
    Ok(())
}
