//! The trait behind which every method stands, and what it gives.

use async_trait::async_trait;
use divvy_task_model::{Failure, FileChange};

use crate::attempt::{Attempt, Flow};

/// One serves all the attempts of a run.
#[async_trait]
pub(crate) trait Search: Send + Sync {
    /// Writes a change into the attempt's copy, and hands it in.
    async fn propose(&self, attempt: &Attempt<'_>) -> Flow<Proposal>;

    /// Whether the task's last attempt has left replies that are not tried yet. It says so once.
    fn has_spares(&self, _task: &str) -> bool {
        false
    }

    /// Drops those of one task, or of all.
    fn drop_spares(&self, _task: Option<&str>) {}
}

pub enum Proposal {
    Passed(Work),
    Failed(Failure),
    /// The method has nothing to work on in this leaf, so no attempt was made.
    Unfit,
}

/// A change that the referee has let pass.
#[derive(Default)]
pub struct Work {
    /// What the model says that it did.
    pub summary: String,
    pub changes: Vec<FileChange>,
    pub doubts: Vec<String>,
    /// From the changes to all that the model had made.
    pub left_out: Vec<FileChange>,
    /// What tells it from a blind method's other tries.
    pub candidate: Option<String>,
    /// A check, and the tests that were written for it and seen to fail.
    pub reproduced: Option<(String, Vec<String>)>,
}
