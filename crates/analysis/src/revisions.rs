//! A change set as text.

use std::io::{self, Read};

use divvy_diagnostics::Revision;
use divvy_task_model::{FileChange, Version};
use divvy_workspace::{MAX_FILE_BYTES, Store, as_utf8};

/// Of a huge file, only the start is read.
pub fn revisions(store: &Store, changes: &[FileChange]) -> io::Result<Vec<Revision>> {
    let content = |version: &Option<Version>| {
        let mut bytes = Vec::new();
        version.iter().try_for_each(|version| {
            store.open(&version.hash)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(drop)
        })?;
        io::Result::Ok(as_utf8(bytes))
    };
    changes
        .iter()
        .map(|change| {
            Ok(Revision::new(change.path.clone(), &content(&change.before)?, &content(&change.after)?))
        })
        .collect()
}
