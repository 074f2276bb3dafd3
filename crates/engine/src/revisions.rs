//! A change set as text, and the review that every attempt gets.

use std::io::{self, Read};

use divvy_diagnostics::{Finding, Revision, review};
use divvy_task_model::{FileChange, Version};
use divvy_workspace::{MAX_FILE_BYTES, Store};

use crate::error::Flow;
use crate::run::Run;

/// Of a huge file, only the start is read.
pub(crate) fn revisions(store: &Store, changes: &[FileChange]) -> io::Result<Vec<Revision>> {
    let content = |version: &Option<Version>| {
        let mut bytes = Vec::new();
        version.iter().try_for_each(|version| {
            store.open(&version.hash)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(drop)
        })?;
        io::Result::Ok(bytes)
    };
    changes
        .iter()
        .map(|change| {
            Ok(Revision::new(change.path.clone(), &content(&change.before)?, &content(&change.after)?))
        })
        .collect()
}

/// A review that breaks must not cost the work, so it warns and finds nothing.
pub(crate) async fn findings(run: &Run, changes: &[FileChange]) -> Flow<Vec<Finding>> {
    let (store, changes, keys) = (
        run.store.clone(),
        changes.to_vec(),
        run.config().real_secrets().map(str::to_owned).collect::<Vec<_>>(),
    );
    let look = move || {
        Ok(review(&revisions(&store, &changes)?, &keys.iter().map(String::as_str).collect::<Vec<_>>()))
    };
    match tokio::task::spawn_blocking(look).await.unwrap_or_else(|panic| Err(io::Error::other(panic))) {
        Ok(findings) => Ok(findings),
        Err(error) => run
            .warn(format!("a change could not be reviewed, and goes through without: {error}"))
            .map(|()| Vec::new()),
    }
}
