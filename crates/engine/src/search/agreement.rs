//! Guards against a draft that passes its tests and is wrong: it must agree with its docstring, and with other drafts.

use std::collections::HashSet;
use std::time::Duration;

use divvy_agent::Target;
use divvy_syntax::{Item, Language, looks_up, outline};
use divvy_task_model::{Event, FailureKind, FileChange};
use divvy_verifier::{Comparison, Probe};
use divvy_workspace::Processes;

use crate::context::briefing::brief;
use crate::error::Flow;
use crate::search::answers::AnswerTable;
use crate::search::drafting::{Drafter, Written};
use crate::search::leaf::Leaf;
use crate::verdict::{Verdict, failure};

/// A docstring or a guard can be wrong too. After so many different suspects, the next is taken with a doubt.
const MAX_SUSPECTS: usize = 4;
const ROUNDS: u64 = 2;
/// Each rival must pass the checks, so slower ones rule out a comparison.
pub(super) const QUICK_CHECKS: Duration = Duration::from_secs(10);

/// What a comparison leaves of the run's time: for its probe, and the checks of the leaf, the merge and the root.
pub(super) fn reserve(checking: Duration) -> Duration {
    Duration::from_secs(2) + 5 * checking
}

fn function_in(written: &Written, content: &[u8]) -> Option<(Language, Item)> {
    let (Target::Function(name), language) = (&written.target.unit, Language::of(&written.target.path)?)
    else {
        return None;
    };
    Some((language, outline(language, content).into_iter().find(|item| item.path() == *name)?))
}

fn probe<'a>(processes: &'a Processes, Written { target, .. }: &'a Written) -> Option<Probe<'a>> {
    let is_free_function = target.unit != Target::File && !target.name().contains('.');
    (is_free_function && Probe::reads(&target.path)).then(|| Probe {
        processes,
        path: &target.path,
        function: target.name(),
        tests: &target.tests,
    })
}

impl Leaf<'_> {
    /// Drafts that have passed may be turned down all the same.
    pub(super) async fn suspicion(&self, drafts: &[Written]) -> Flow<Verdict> {
        let suspects = self.node.failures.iter().filter(|failure| failure.kind == FailureKind::Suspect);
        let is_patient =
            suspects.map(|failure| &failure.candidate).collect::<HashSet<_>>().len() < MAX_SUSPECTS;
        for written in drafts {
            match self.flaw(written, &self.files.read(&written.target.path).unwrap_or_default()).await? {
                Some(flaw) if is_patient => return Ok(Verdict::Failed(failure(FailureKind::Suspect, flaw))),
                Some(flaw) => self.doubt(flaw)?,
                None => {}
            }
        }
        Ok(Verdict::Passed)
    }

    async fn flaw(&self, written: &Written, content: &[u8]) -> Flow<Option<String>> {
        let Some((language, item)) = function_in(written, content) else { return Ok(None) };
        let (code, contract) = (item.text(content), item.contract(content));
        let old = function_in(written, &written.source)
            .map(|(_, old)| old.text(&written.source))
            .unwrap_or_default();
        let given = [contract.as_str(), &old, &self.node.task.instructions].join("\n");
        if looks_up(language, &code, &given, &written.target.tests) {
            return Ok(Some(format!("`{}` seems only to look up the values of its tests", item.name)));
        }
        let processes = self.workdir.shell.scope(&self.copy.root);
        let Some(probe) = probe(&processes, written).filter(|_| contract.contains(">>>")) else {
            return Ok(None);
        };
        Ok(probe.failed_example(content).await?.map(|example| format!("by its docstring, {example}")))
    }

    fn doubt(&self, text: String) -> Flow<()> {
        self.log.emit(Event::Doubted { node: self.node.task.id.clone(), text })
    }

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
        let (probe, mut table) = (probe(&processes, written), AnswerTable::new(self, &written.target));
        let mut compare = async |versions: Vec<Vec<u8>>| {
            let versions: Vec<&[u8]> = versions.iter().map(Vec::as_slice).collect();
            match &probe {
                Some(probe) => Ok(probe.compare(&versions).await?),
                None => table.compare(&versions).await,
            }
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
                        || (self.judge(changes, true).await?.1.has_passed()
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
