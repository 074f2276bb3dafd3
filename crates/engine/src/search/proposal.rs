//! The trait behind which every way to find a passing change stands.

use std::time::Duration;

use async_trait::async_trait;
use divvy_task_model::{Failure, FailureKind, FileChange};

use crate::error::Flow;
use crate::verdict::failure;

/// One is made for each attempt, and works in that leaf's copy of the project.
#[async_trait]
pub(crate) trait Search: Send {
    /// Writes a change into the copy.
    async fn propose(&mut self) -> Flow<Proposal>;

    /// Hears that its change has passed the checks, and how long those took.
    async fn observe(&mut self, _changes: &[FileChange], _checking: Duration) -> Flow<Afterthought> {
        Ok(Afterthought::None)
    }
}

pub(crate) enum Proposal {
    Change(Work),
    Failed(Failure),
    /// The search has nothing to work on in this leaf, so no attempt was made.
    Unfit,
}

pub(crate) enum Afterthought {
    None,
    /// The copy now has a better change, which must be checked.
    Replaced,
}

#[derive(Default)]
pub(crate) struct Work {
    /// What the model says that it did.
    pub(crate) summary: String,
    /// The names of what was drafted.
    pub(crate) drafts: Vec<String>,
    /// The hash of the file that a repair has changed.
    pub(crate) repair: Option<String>,
    /// The changes to deliver, where the search has had them reviewed and checked itself.
    pub(crate) passed: Option<Vec<FileChange>>,
    /// From those to all that the model had made.
    pub(crate) left_out: Vec<FileChange>,
    /// A check, and the tests that were written for it and seen to fail.
    pub(crate) reproduced: Option<(String, Vec<String>)>,
}

impl Work {
    /// What tells it from other tries. To copy back one suspect is no repeat of copying back another.
    pub(crate) fn identity(&self, changes: &[FileChange]) -> Option<String> {
        let hash =
            || divvy_workspace::hash(format!("{:?} {changes:?}", self.drafts).as_bytes())[..16].to_owned();
        (!self.drafts.is_empty()).then(hash).or(self.repair.clone())
    }
}

pub(super) fn too_large() -> Failure {
    failure(
        FailureKind::TooLarge,
        "the task does not fit the model's window; load the model with a larger one",
    )
}
