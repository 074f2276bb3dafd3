//! Judging the work that a model with tools hands in. Its edits stay as they are, whatever the verdict.

use divvy_task_model::{CheckResult, Failure, FileChange, listed};

use crate::checks::old_failures::old_failures;
use crate::error::Flow;
use crate::search::leaf::Leaf;
use crate::verdict::Verdict;
use crate::workdir::copies::between;

/// Work that can be delivered, with what speaks against calling it verified.
#[derive(Clone)]
pub(super) struct Acceptable {
    pub(super) changes: Vec<FileChange>,
    pub(super) doubts: Vec<String>,
    /// What the checks of the whole goal will find again.
    pub(super) reservations: Vec<String>,
}

impl Leaf<'_> {
    /// The copy must hold `changes`. `passed` has the results, if all checks have just passed on them.
    pub(super) async fn hand_in(
        &self,
        changes: &[FileChange],
        passed: Option<Vec<CheckResult>>,
    ) -> Flow<Result<Acceptable, Failure>> {
        let (judged, rewritten) = self.judge_once(changes, passed).await?;
        let Some(rewritten) = rewritten else { return Ok(judged) };
        self.copy.apply(&self.files, &between(changes, &rewritten))?;
        Ok(self.judge_once(&rewritten, None).await?.0)
    }

    /// Also gives the changes as a check has left them, if that has rewritten them.
    async fn judge_once(
        &self,
        changes: &[FileChange],
        passed: Option<Vec<CheckResult>>,
    ) -> Flow<(Result<Acceptable, Failure>, Option<Vec<FileChange>>)> {
        let side = self.test_side(changes)?;
        if let Verdict::Failed(objection) = self.review(changes, &side).await? {
            return Ok((Err(objection), None));
        }
        let judging = async {
            let (proof, rewritten) =
                (self.prove(changes, &side, passed, false).await?, self.as_rewritten(changes)?);
            let mut reservations = match proof {
                Ok(changed_tests) => Vec::from_iter(changed_tests),
                Err(failure) => return Ok((Err(failure), rewritten)),
            };
            reservations.extend(self.still_failing(changes));
            let doubts = self.doubts(rewritten.as_deref().unwrap_or(changes), &side).await?;
            Ok((Ok(Acceptable { changes: changes.to_vec(), doubts, reservations }), rewritten))
        };
        self.copy.without_traces(&self.files, judging).await
    }

    /// Until the last leaf, a test that still fails may be another's to mend.
    fn still_failing(&self, changes: &[FileChange]) -> Option<String> {
        let results = self.log.read(|state| state.tree[self.index].results.clone());
        let work = (self.node.task.instructions.as_str(), changes);
        // Or it may belong to work that the user has left out.
        let is_open = self.is_partial() || self.log.read(|state| state.is_cut_down());
        let names = old_failures(self.workdir, &self.files, work, if is_open { &[] } else { &results });
        (!names.is_empty())
            .then(|| format!("these failed before your work, and still fail: {}", listed(&names)))
    }
}
