//! Checking an attempt with its own tests, and with the old ones.

use divvy_task_model::{CheckResult, Event, Failure, FailureKind, FileChange, Topic};

use crate::checks::contract::draw_up;
use crate::checks::test_side::{Reliance, TestSide};
use crate::error::Flow;
use crate::search::leaf::Leaf;
use crate::storage::diff::patch;
use crate::verdict::{Verdict, failure};

impl Leaf<'_> {
    /// For changes that can be delivered: how they rest on changed tests, if they do.
    /// `passed` has the results of the checks that have just passed on them.
    pub(crate) async fn prove(
        &self,
        changes: &[FileChange],
        side: &TestSide,
        passed: Option<Vec<CheckResult>>,
        is_draft: bool,
    ) -> Flow<Result<Option<String>, Failure>> {
        let (results, verdict) = self.judge(changes, side, passed.unwrap_or_default(), is_draft).await?;
        let proof = match verdict {
            Verdict::Passed => match self.second_run(side, &results).await? {
                Ok(None) => Ok(None),
                reliance => self.ask_about_tests(changes, side).await?.unwrap_or(reliance),
            },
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

    /// One who guides the run or approves its diffs is asked whether the tests may change. `None` if nobody does.
    async fn ask_about_tests(
        &self,
        changes: &[FileChange],
        side: &TestSide,
    ) -> Flow<Option<Result<Option<String>, Failure>>> {
        if !self.config.attended || !(self.config.guided || self.config.approves_diffs) {
            return Ok(None);
        }
        let paths = side.paths();
        let edits: Vec<FileChange> =
            changes.iter().filter(|change| paths.contains(&change.path)).cloned().collect();
        let (person, diff) = (&self.worker.workers.person, patch(&edits, &self.log.store)?);
        let answer = person.request(&self.node.task.id, Topic::TestEdits, diff).await?;
        if answer.is_yes() {
            return draw_up(self.workdir, &paths).map(|()| Some(Ok(None)));
        }
        let reason = answer.words().map(|words| format!(": {words}")).unwrap_or_default();
        let refusal = format!("the user does not allow the changes to {}{reason}", paths.join(", "));
        Ok(Some(Err(failure(FailureKind::Rejected, refusal))))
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
