//! Judging the work that a model with tools hands in. Its edits stay as they are, whatever the verdict.

use divvy_task_model::{CheckResult, Failure, FileChange};

use crate::error::Flow;
use crate::search::leaf::Leaf;
use crate::verdict::Verdict;

pub(super) enum Terms {
    /// All of the work must stand, with no suspicion. It holds the results, if all checks have just passed on it.
    Whole(Option<Vec<CheckResult>>),
    /// The model has heard the objection, or can hear none. What can stand is taken, if need be with a doubt.
    WhatStands,
}

impl Leaf<'_> {
    /// The changes that can be delivered. The copy must hold `changes`.
    pub(super) async fn hand_in(
        &self,
        changes: &[FileChange],
        terms: Terms,
    ) -> Flow<Result<Vec<FileChange>, Failure>> {
        let (side, mut standing) = (self.test_side(changes)?, changes.to_vec());
        if let Verdict::Failed(objection) = self.review(changes, &side).await? {
            return Ok(Err(objection));
        }
        let is_whole = matches!(terms, Terms::Whole(_));
        let judging = async {
            let verdict = match terms {
                Terms::Whole(passed) => self.prove_whole(changes, &side, passed).await?,
                Terms::WhatStands => self.prove(&mut standing, &side, false).await?,
            };
            // The checks may have left files by now.
            standing.retain(|change| changes.iter().any(|own| own.path == change.path));
            if verdict.has_passed() { self.suspicion(&standing, is_whole).await } else { Ok(verdict) }
        };
        Ok(match self.copy.without_traces(&self.files, judging).await? {
            Verdict::Passed => Ok(standing),
            Verdict::Failed(failure) => Err(failure),
        })
    }
}
