//! A person's look at work that has passed, before it merges.

use divvy_task_model::{Failure, FailureKind, FileChange, Topic};

use super::{Attempt, pool};
use crate::checks::failure;
use crate::error::Flow;
use crate::person;
use crate::storage::patch;

impl Attempt<'_> {
    /// Any reason becomes a constraint of the task, so every later attempt sees it.
    pub(super) async fn disapproval(&self, changes: &[FileChange]) -> Flow<Option<Failure>> {
        let Self { run, node, index, .. } = self;
        if !run.config().approves_diffs || changes.is_empty() {
            return Ok(None);
        }
        let answer = person::request(run, &node.task.id, Topic::Diff, patch(changes, &run.store)?).await?;
        if answer.is_yes() {
            return Ok(None);
        }
        pool::drop_spares(run, *index);
        let reason = answer.words().map(|words| format!(": {words}")).unwrap_or_default();
        Ok(Some(failure(FailureKind::Declined, format!("the user turned the work down{reason}"))))
    }
}
