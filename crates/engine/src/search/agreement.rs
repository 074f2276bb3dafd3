//! Comparing a draft that has passed with further ones, since it may be right only by luck.

use std::time::Duration;

use divvy_task_model::FileChange;
use divvy_verifier::Comparison;

use crate::checks::test_side::TestSide;
use crate::context::briefing::brief;
use crate::error::Flow;
use crate::search::drafting::{Drafter, Written};
use crate::search::leaf::Leaf;
use crate::search::suspicion::probe;

const ROUNDS: u64 = 2;
/// Each rival must pass the checks, so slower ones rule out a comparison.
pub(super) const QUICK_CHECKS: Duration = Duration::from_secs(10);

/// What a comparison leaves of the run's time: for its probe, and the checks of the leaf, the merge and the root.
pub(super) fn reserve(checking: Duration) -> Duration {
    Duration::from_secs(2) + 5 * checking
}

impl Leaf<'_> {
    /// Asks for further drafts, and keeps the passing one that agrees most with the others on varied inputs.
    /// Says whether that is another. It may be cut short at any point, and then the first stands.
    pub(super) async fn compare(
        &self,
        drafter: &Drafter<'_>,
        written: &Written,
        changes: &[FileChange],
        limit: Duration,
    ) -> Flow<bool> {
        let (path, processes) = (&written.target.path, self.workdir.shell.scope(&self.copy.root));
        let mut passing = vec![self.files.read(path).unwrap_or_default()];
        let Some(probe) = probe(&processes, written) else { return Ok(false) };
        let compare = async |versions: Vec<Vec<u8>>| {
            probe.compare(&Vec::from_iter(versions.iter().map(Vec::as_slice))).await
        };
        let (mut brief, mut comparison) = (brief(self.checker, self.index, &self.files), None::<Comparison>);
        brief.failure.clear();
        brief.excerpts.clone_from(&written.target.types);
        let rounds = async {
            if compare(passing.clone()).await?.is_none() {
                return Ok(());
            }
            for round in 0..ROUNDS {
                for rival in drafter.rivals(&brief, written, round).await.unwrap_or_default() {
                    self.files.write(path, &rival).map_err(std::io::Error::other)?;
                    if passing.contains(&rival)
                        || (self.judge(changes, &TestSide::default(), Vec::new(), true).await?.1.has_passed()
                            && self.flaw(written, &rival).await?.is_none())
                    {
                        passing.push(rival);
                    }
                }
                comparison = compare(passing.clone()).await?;
                if passing.len() > 1
                    && comparison.as_ref().is_none_or(|comparison| comparison.difference.is_none())
                {
                    break;
                }
            }
            Flow::Ok(())
        };
        tokio::time::timeout(limit, rounds).await.unwrap_or(Ok(()))?;
        let best = comparison.as_ref().map_or(0, |comparison| comparison.best);
        self.files.write(path, &passing[best]).map_err(std::io::Error::other)?;
        comparison
            .and_then(|comparison| comparison.difference)
            .into_iter()
            .try_for_each(|text| self.doubt(text))?;
        Ok(passing[best] != passing[0])
    }
}
