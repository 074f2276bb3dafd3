//! Writing a leaf's targets, one question each.

use divvy_agent::{Brief, Draft, Target, window_of};
use divvy_llm_client::{Model, Reply};
use divvy_task_model::{Failure, FailureKind, Node};

use super::targets::{Aim, Targets};
use super::worker::{Worker, too_large};
use crate::briefing::failing_now;
use crate::checks::failure;
use crate::error::Flow;
use crate::run::lock;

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
            let Some(reply) = self.reply_to(&draft, aims.len() == 1).await? else {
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
            Some(last) if self.attempt.is_multiple_of(2) && !self.has_spares() => {
                format!("An earlier try failed with:\n{}", causes(last))
            }
            _ => String::new(),
        }
    }

    fn has_spares(&self) -> bool {
        lock(&self.run.spares).get(&self.index).is_some_and(|(_, replies)| !replies.is_empty())
    }

    /// After a failure, a model that can sample in batches does so, and the spare replies serve later attempts.
    async fn reply_to(&self, draft: &Draft<'_>, may_batch: bool) -> Flow<Option<Reply>> {
        let info = self.model.info().await;
        let question = draft.question(window_of(info));
        let spare = lock(&self.run.spares)
            .get_mut(&self.index)
            .filter(|(asked, _)| *asked == question)
            .and_then(|(_, replies)| replies.pop());
        if spare.is_some() {
            return Ok(spare);
        }
        let count = info
            .batch
            .filter(|_| may_batch && self.attempt > 0 && !matches!(draft.target, Target::Repair(_)))
            .unwrap_or(1);
        let asked = draft.ask(&self.model, self.run.sampling(self.index, self.attempt), count).await;
        let mut replies = asked.map_err(|error| self.run.stopped_by(error))?;
        let reply = replies.pop();
        if !replies.is_empty() {
            lock(&self.run.spares).insert(self.index, (question, replies));
        }
        Ok(reply)
    }
}

/// Different replies that are all unusable are still a search.
fn unusable(why: &str, reply: &Reply) -> Failure {
    let mut failure = failure(FailureKind::Unreadable, why);
    failure.candidate = Some(divvy_workspace::hash(reply.text.as_bytes())[..16].to_owned());
    failure
}
