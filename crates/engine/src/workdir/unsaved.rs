//! Files that an editor holds with changes of the user's that are not on the disk yet.

use divvy_task_model::FileChange;

use crate::error::Flow;
use crate::workdir::root::Workdir;

pub(crate) async fn why_unsaved(workdir: &Workdir, path: &str) -> Option<String> {
    let file = workdir.path.join(path);
    let plain = |text: &str| text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end().to_owned();
    let buffer = plain(&workdir.config.buffers.as_ref()?.text(&file).await?);
    // An editor may not have reloaded what the session has written.
    let earlier =
        workdir.log.read(|state| state.steps()).into_iter().flatten().filter(|step| step.path == path);
    let earlier = earlier.filter_map(|step| workdir.log.store.get(&step.before?.hash).ok());
    let mut saved =
        [std::fs::read(file).unwrap_or_default()].into_iter().chain(earlier).map(divvy_workspace::as_utf8);
    let is_saved =
        saved.any(|content| str::from_utf8(&content).ok().is_none_or(|text| plain(text) == buffer));
    (!is_saved)
        .then(|| format!("{path} has unsaved changes in the editor, and is left alone until it is saved"))
}

/// Pauses the run before it would change such a file.
pub(crate) async fn refuse_unsaved(workdir: &Workdir, changes: &[FileChange]) -> Flow<()> {
    for change in changes {
        if let Some(why) = why_unsaved(workdir, &change.path).await {
            return Err(workdir.log.control.pause(why));
        }
    }
    Ok(())
}
