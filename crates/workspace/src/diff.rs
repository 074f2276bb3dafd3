//! A change set as a patch that `git apply` takes.

use std::io;
use std::time::Duration;

use divvy_task_model::{FileChange, FileKind, Version};
use similar::TextDiff;

use crate::store::Store;

/// After this, a longer diff than the shortest will do.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn patch(changes: &[FileChange], store: &Store) -> io::Result<String> {
    changes.iter().filter(|change| !change.path.ends_with('/')).map(|change| of_file(change, store)).collect()
}

fn of_file(change: &FileChange, store: &Store) -> io::Result<String> {
    let FileChange { path, before, after } = change;
    let mut patch = format!("diff --git a/{path} b/{path}\n");
    patch += &match (before.as_ref().map(mode), after.as_ref().map(mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    let (old, new) = (store.content(before.as_ref())?, store.content(after.as_ref())?);
    let name = |side: &str, version: &Option<Version>| {
        version.as_ref().map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"))
    };
    let (from, to) = (name("a", before), name("b", after));
    if old.contains(&0) || new.contains(&0) {
        return Ok(format!("{patch}Binary files {from} and {to} differ\n"));
    }
    let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
    Ok(patch
        + &TextDiff::configure()
            .timeout(PATIENCE)
            .diff_lines(&*old, &*new)
            .unified_diff()
            .header(&from, &to)
            .to_string())
}

fn mode(version: &Version) -> &'static str {
    match version.kind {
        FileKind::File => "100644",
        FileKind::Executable => "100755",
        FileKind::Symlink => "120000",
        FileKind::Folder => "040000",
    }
}
