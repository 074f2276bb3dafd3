//! Judging the work that a model with tools hands in. Its edits stay as they are, whatever the verdict.

use divvy_task_model::{Failure, FileChange};

use crate::error::Flow;
use crate::search::leaf::Leaf;
use crate::verdict::Verdict;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Terms {
    /// All of the work must stand, with no suspicion.
    Whole,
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
        let judging = async {
            let verdict = match terms {
                Terms::Whole => self.prove_whole(changes, &side).await?,
                Terms::WhatStands => self.prove(&mut standing, &side, false).await?,
            };
            // The checks may have left files by now.
            standing.retain(|change| changes.iter().any(|own| own.path == change.path));
            if verdict.has_passed() {
                self.suspicion(&standing, terms == Terms::Whole).await
            } else {
                Ok(verdict)
            }
        };
        Ok(match self.copy.without_traces(&self.files, judging).await? {
            Verdict::Passed => Ok(standing),
            Verdict::Failed(failure) => Err(failure),
        })
    }
}
