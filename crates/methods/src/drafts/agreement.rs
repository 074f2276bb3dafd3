//! Comparing a draft that has passed with further ones, since it may be right only by luck.

use std::time::Duration;

use divvy_verifier::{Comparison, Probe};

use super::drafting::{Drafter, Written};
use super::question::Target;
use crate::attempt::{Acceptable, Attempt, Flow};
use crate::technique::{Technique, is_small};

const ROUNDS: u64 = 2;
/// Each rival must pass the checks, so slower ones rule out a comparison.
const QUICK_CHECKS: Duration = Duration::from_secs(10);

/// How long a comparison may take. `None` where none is made.
async fn time_limit(
    Attempt { task, project, asking, clock, .. }: &Attempt<'_>,
    checking: Duration,
) -> Option<Duration> {
    // Time is left for the probe, and for the checks of the leaf, the merge and the root.
    let limit = clock.slack(Duration::from_secs(2) + 5 * checking);
    let is_possible =
        checking < QUICK_CHECKS && !limit.is_zero() && project.files.root() != project.workspace;
    (is_possible && task.uses(Technique::Guards) && is_small(asking.model()).await != Some(false))
        .then_some(limit)
}

/// Asks for further drafts, and keeps the passing one that agrees most with the others on varied inputs.
/// Says whether that is another, and where they differ. It may be cut short at any point, and then the first stands.
pub(super) async fn compare(
    drafter: &Drafter<'_>,
    written: &Written,
    work: &Acceptable,
) -> Flow<(bool, Option<String>)> {
    let (Attempt { task, project, referee, .. }, target) = (drafter.attempt, &written.target);
    let is_free_function = target.unit != Target::File && !target.name().contains('.');
    let limit = time_limit(drafter.attempt, work.checking).await;
    let Some(limit) = limit.filter(|_| is_free_function && Probe::reads(&target.path)) else {
        return Ok((false, None));
    };
    let (path, processes) = (&target.path, &project.processes());
    let probe = Probe { processes, path, function: target.name(), tests: &target.tests };
    let compare = async |versions: Vec<Vec<u8>>| {
        probe.compare(&Vec::from_iter(versions.iter().map(Vec::as_slice))).await
    };
    let mut passing = vec![project.files.read(path).unwrap_or_default()];
    let (mut brief, mut comparison) = (task.brief(), None::<Comparison>);
    brief.failure.clear();
    brief.excerpts.clone_from(&target.types);
    let rounds = async {
        if compare(passing.clone()).await?.is_none() {
            return Ok(());
        }
        for round in 0..ROUNDS {
            for rival in drafter.rivals(&brief, written, round).await.unwrap_or_default() {
                project.files.write(path, &rival)?;
                if passing.contains(&rival) || referee.would_pass(&work.changes).await? {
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
    let best = &passing[comparison.as_ref().map_or(0, |comparison| comparison.best)];
    project.files.write(path, best)?;
    Ok((*best != passing[0], comparison.and_then(|comparison| comparison.difference)))
}
