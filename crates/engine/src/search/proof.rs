//! Checking an attempt on both test sides, and keeping its product where its test side cannot stay.

use divvy_analysis::asks_for_tests;
use divvy_task_model::{CheckResult, Event, FailureKind, FileChange};
use divvy_verifier::timed_out;

use crate::checks::test_side::TestSide;
use crate::error::Flow;
use crate::search::leaf::Leaf;
use crate::verdict::{Verdict, failure};

/// Why a change to the test side cannot be delivered.
pub(super) fn taken_out(side: &TestSide) -> String {
    format!("{} must stay as it was; change the code instead (--allow-test-edits)", side.paths())
}

fn left_out(side: &TestSide, why: &str) -> String {
    format!("its change to {} is left out, since {why}", side.paths())
}

impl Leaf<'_> {
    /// Whether the changes can be delivered whole. `passed` has the results, if all checks have just passed on them.
    pub(super) async fn prove_whole(
        &self,
        changes: &[FileChange],
        side: &TestSide,
        passed: Option<Vec<CheckResult>>,
    ) -> Flow<Verdict> {
        let refused = |side: &TestSide| Ok(Verdict::Failed(failure(FailureKind::Rejected, taken_out(side))));
        if !side.masks().is_unchanged() {
            return refused(&side.masks());
        }
        let (results, verdict) = match passed {
            Some(results) => (results, Verdict::Passed),
            None => self.judge(changes, false).await?,
        };
        if verdict.has_passed() && !side.holds(self.checker, (&self.copy, &self.files), &results).await? {
            return refused(side);
        }
        side.doubts().filter(|_| verdict.has_passed()).try_for_each(|doubt| self.doubt(doubt))?;
        if side.is_unchanged() {
            return self.note_results(changes, results, verdict);
        }
        // What passes with other tests is no gain.
        self.log.emit(Event::Checked { node: self.node.task.id.clone(), results }).map(|()| verdict)
    }

    /// `changes` may lose their test side.
    pub(crate) async fn prove(
        &self,
        changes: &mut Vec<FileChange>,
        side: &TestSide,
        is_draft: bool,
    ) -> Flow<Verdict> {
        let masks = side.masks();
        if !masks.is_unchanged() {
            masks.put_back(&self.copy, &self.files)?;
            *changes = self.changes().await?;
            if changes.is_empty() {
                return Ok(Verdict::Failed(failure(FailureKind::Rejected, taken_out(&masks))));
            }
            self.doubt(left_out(&masks, "it could hide a failure"))?;
            return Box::pin(self.prove(changes, &self.test_side(changes)?, is_draft)).await;
        }
        let (results, verdict) = self.judge(changes, is_draft).await?;
        let stays = match &verdict {
            Verdict::Passed => side.holds(self.checker, (&self.copy, &self.files), &results).await?,
            Verdict::Failed(_) => {
                // A check that did not end says nothing of the tests that were added.
                let is_shown = self.has_turned(&results) && !results.iter().any(timed_out);
                side.is_unchanged() || (side.altered.is_empty() && !is_shown)
            }
        };
        if stays {
            side.doubts().filter(|_| verdict.has_passed()).try_for_each(|doubt| self.doubt(doubt))?;
            return self.note_results(changes, results, verdict);
        }
        side.put_back(&self.copy, &self.files)?;
        *changes = self.changes().await?;
        if changes.is_empty() {
            return Ok(Verdict::Failed(failure(FailureKind::Rejected, taken_out(side))));
        }
        let (results, alone) = self.judge(changes, is_draft).await?;
        let is_enough = self.has_turned(&results) && !asks_for_tests(&self.node.task.instructions);
        let verdict = match (alone, verdict) {
            (Verdict::Failed(mut failure), _) => {
                failure.summary = format!("{}; {}", taken_out(side), failure.summary);
                Verdict::Failed(failure)
            }
            // A test of the model's own that fails may be all that shows the work to be wrong.
            (Verdict::Passed, failed @ Verdict::Failed(_)) if !is_enough => failed,
            (Verdict::Passed, Verdict::Failed(failure)) => self
                .doubt(left_out(side, &format!("with that {}", failure.summary)))
                .map(|()| Verdict::Passed)?,
            (Verdict::Passed, Verdict::Passed) => {
                self.doubt(left_out(side, "the old tests do worse than the new")).map(|()| Verdict::Passed)?
            }
        };
        self.note_results(changes, results, verdict)
    }

    pub(crate) async fn check(&self, changes: &[FileChange], is_draft: bool) -> Flow<Verdict> {
        let (results, verdict) = self.judge(changes, is_draft).await?;
        self.note_results(changes, results, verdict)
    }

    fn note_results(
        &self,
        changes: &[FileChange],
        results: Vec<CheckResult>,
        verdict: Verdict,
    ) -> Flow<Verdict> {
        if let Verdict::Failed(failure) = &verdict {
            self.note_gain(changes, &results, failure)?;
        }
        self.log.emit(Event::Checked { node: self.node.task.id.clone(), results })?;
        Ok(verdict)
    }

    pub(super) fn doubt(&self, text: String) -> Flow<()> {
        self.log.emit(Event::Doubted { node: self.node.task.id.clone(), text })
    }
}
