//! Writing a leaf's targets, one question each.

use std::collections::HashSet;

use divvy_agent::{Brief, Draft, Target};
use divvy_llm_client::{Model, Reply};
use divvy_task_model::{Failure, FailureKind, Node};
use divvy_workspace::hash;

use super::targets::{Aim, Targets};
use super::worker::{Worker, too_large};
use crate::briefing::failing_now;
use crate::checks::failure;
use crate::error::Flow;
use crate::run::lock;

/// Each repeated draft raises the temperature by this much, up to the hottest.
const WARMING: f64 = 0.25;
const HOTTEST: f64 = 1.2;

/// The replies of a leaf's batches that are usable, new, and not tried yet.
#[derive(Default)]
pub(crate) struct Spares {
    /// Each with the target and the file that it was written for.
    replies: Vec<(String, Reply)>,
    /// The hashes of the files that replies have led to.
    seen: HashSet<String>,
}

impl Spares {
    fn take(&mut self, purpose: &str) -> Option<Reply> {
        let at = self.replies.iter().position(|(asked, _)| asked == purpose)?;
        Some(self.replies.remove(at).1)
    }
}

impl Worker<'_> {
    pub(super) async fn draft(
        &self,
        mut brief: Brief,
        node: &Node,
        Targets(aims): &Targets,
    ) -> Flow<Result<String, Failure>> {
        let mut written = Vec::new();
        for aim in aims {
            let Aim { path, target, tests } = aim;
            let source = self.files.read(path).unwrap_or_default();
            brief.failure = self.feedback(&brief, node, target, source.is_empty());
            let draft = Draft { brief: &brief, path, source: &source, target, tests };
            let Some(reply) = self.reply_to(&draft, node, aims.len() == 1).await? else {
                return Ok(Err(too_large()));
            };
            let content = match draft.apply(&reply) {
                Ok(content) => content,
                Err(why) => return Ok(Err(unusable(&why, &reply))),
            };
            if let Err(error) = self.files.write(path, &content) {
                return Ok(Err(failure(FailureKind::Rejected, error.to_string())));
            }
            brief.files.retain(|(known, _)| known != path);
            brief.files.insert(0, (path.clone(), String::from_utf8_lossy(&content).into_owned()));
            written.push(match target {
                Target::File => path.clone(),
                Target::Function(name) | Target::Repair(name) => format!("`{name}` in {path}"),
            });
        }
        Ok(Ok(format!("Wrote {}.", written.join(", "))))
    }

    /// Code that is shown comes with how it fails. Otherwise a fresh sample beats a repair for a small model,
    /// so only every other round hears of the last failure.
    fn feedback(&self, brief: &Brief, node: &Node, target: &Target, is_new: bool) -> String {
        let shows_code = matches!(target, Target::Repair(_)) || (*target == Target::File && !is_new);
        let causes = |failure: &Failure| {
            failure
                .detail
                .split("\n\n")
                .next()
                .filter(|causes| !causes.is_empty())
                .unwrap_or(&failure.summary)
                .to_owned()
        };
        match node.failures.last() {
            Some(last) if !node.returned_checks.is_empty() => {
                format!("The checks now fail with:\n{}", causes(last))
            }
            _ if shows_code => failing_now(self.run, &brief.checks, &node.task.tests),
            Some(last) if self.attempt.is_multiple_of(2) => {
                format!("An earlier try failed with:\n{}", causes(last))
            }
            _ => String::new(),
        }
    }

    /// After a failure, a model that can sample in batches does so, and the spare replies serve later attempts.
    async fn reply_to(&self, draft: &Draft<'_>, node: &Node, may_batch: bool) -> Flow<Option<Reply>> {
        let info = self.model.info().await;
        let purpose = format!("{} {:?} {}", draft.path, draft.target, hash(draft.source));
        if let Some(spare) =
            lock(&self.run.spares).get_mut(&self.index).and_then(|spares| spares.take(&purpose))
        {
            return Ok(Some(spare));
        }
        let count = info.batch.filter(|_| may_batch && self.attempt > 0).unwrap_or(1);
        let mut sampling = self.run.sampling(self.index, self.attempt);
        if self.run.config().temperature.is_none() {
            sampling.temperature =
                sampling.temperature.map(|usual| HOTTEST.min(usual + WARMING * repeats(node) as f64));
        }
        let replies =
            draft.ask(&self.model, sampling, count).await.map_err(|error| self.run.stopped_by(error))?;
        let first = replies.first().cloned();
        let mut spares = lock(&self.run.spares);
        let spares = spares.entry(self.index).or_default();
        spares.replies.extend(replies.into_iter().filter_map(|reply| {
            let is_new = spares.seen.insert(hash(&draft.apply(&reply).ok()?));
            is_new.then(|| (purpose.clone(), reply))
        }));
        Ok(spares.take(&purpose).or(first))
    }
}

/// How many of the node's drafts were the same as an earlier one.
fn repeats(node: &Node) -> usize {
    let candidates = || node.failures.iter().filter_map(|failure| failure.candidate.as_ref());
    candidates().count() - candidates().collect::<HashSet<_>>().len()
}

/// Different replies that are all unusable are still a search.
fn unusable(why: &str, reply: &Reply) -> Failure {
    let mut failure = failure(FailureKind::Unreadable, why);
    failure.candidate = Some(hash(reply.text.as_bytes())[..16].to_owned());
    failure
}
