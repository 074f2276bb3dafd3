//! Checking an attempt with its own tests, and with the old ones.

use divvy_task_model::{CheckResult, Event, Failure, FailureKind, FileChange};

use crate::checks::test_side::{Reliance, TestSide};
use crate::error::Flow;
use crate::search::leaf::Leaf;
use crate::verdict::{Verdict, failure};

impl Leaf<'_> {
    /// For changes that can be delivered: how they rest on changed tests, if they do.
    /// `passed` has the results, if all checks have just passed on them.
    pub(crate) async fn prove(
        &self,
        changes: &[FileChange],
        side: &TestSide,
        passed: Option<Vec<CheckResult>>,
        is_draft: bool,
    ) -> Flow<Result<Option<String>, Failure>> {
        let (results, verdict) = match passed {
            Some(results) => (results, Verdict::Passed),
            None => self.judge(changes, side, is_draft).await?,
        };
        let proof = match verdict {
            Verdict::Passed => self.second_run(side, &results).await?,
            Verdict::Failed(failure) => {
                // What passes with other tests is no gain.
                if side.altered.is_empty() {
                    self.note_gain(changes, &results, &failure)?;
                }
                Err(failure)
            }
        };
        self.log.emit(Event::Checked { node: self.node.task.id.clone(), results })?;
        Ok(proof)
    }

    pub(super) async fn second_run(
        &self,
        side: &TestSide,
        results: &[CheckResult],
    ) -> Flow<Result<Option<String>, Failure>> {
        Ok(match side.second_run(self.checker, (&self.copy, &self.files), results).await? {
            Reliance::None => Ok(None),
            Reliance::OnChangedTests(how) => Ok(Some(how)),
            Reliance::OnChangedEvidence(why) => Err(failure(FailureKind::Rejected, why)),
        })
    }

    pub(crate) fn doubt(&self, text: String) -> Flow<()> {
        self.log.emit(Event::Doubted { node: self.node.task.id.clone(), text })
    }
}
