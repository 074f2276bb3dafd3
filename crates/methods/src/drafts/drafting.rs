//! Writing a leaf's targets, one question each.

use std::collections::VecDeque;

use divvy_agent::Brief;
use divvy_llm_client::{ModelError, Reply};
use divvy_syntax::{Language, splice};
use divvy_task_model::{Event, Failure, FailureKind, Question};
use divvy_workspace::hash;

use super::question::{Draft, Target};
use super::spares::{Candidate, Candidates, Spares, whole_file};
use super::targets::{DraftTarget, Targets, left_undone};
use super::wiring::wire;
use crate::attempt::{Attempt, Flow};
use crate::failure::{causes, failure, too_large};

/// Further drafts for a comparison, where each costs a call.
const RIVALS: usize = 2;

/// A target that has been written.
pub(super) struct Written {
    pub(super) target: DraftTarget,
    /// The file before that.
    pub(super) source: Vec<u8>,
}

pub(super) struct Drafter<'a> {
    pub(super) attempt: &'a Attempt<'a>,
    pub(super) spares: &'a Spares,
}

impl Drafter<'_> {
    pub(super) async fn draft(
        &self,
        mut brief: Brief,
        Targets(targets): Targets,
    ) -> Flow<Result<Vec<Written>, Failure>> {
        let (Attempt { task, project, referee, .. }, node) = (self.attempt, self.attempt.task.node());
        let (is_alone, mut targets, mut written) = (targets.len() == 1, VecDeque::from(targets), Vec::new());
        while let Some(target) = targets.pop_front() {
            let source = project.files.read(&target.path).unwrap_or_default();
            let Candidate { content, question } =
                match self.next_draft(&mut brief, &target, &source, is_alone && written.is_empty()).await? {
                    Ok(candidate) => candidate,
                    Err(failure) => return Ok(Err(failure)),
                };
            // In place, the user may have edited the file while the model wrote.
            if project.files.read(&target.path).unwrap_or_default() != source {
                return Ok(Err(referee.conflict(&target.path)));
            }
            let content = if source.is_empty() { wire(project, &target.path, content)? } else { content };
            if let Err(error) = project.files.write(&target.path, &content) {
                return Ok(Err(failure(FailureKind::Rejected, error.to_string())));
            }
            let (id, name) = (node.task.id.clone(), target.name().to_owned());
            task.record(Event::Drafted { node: id, target: name, question })?;
            if source.is_empty() && target.unit == Target::File {
                left_undone(&target.path, &content, &node.task)
                    .into_iter()
                    .rev()
                    .for_each(|target| targets.push_front(target));
            }
            brief.files.retain(|(known, _)| *known != target.path);
            brief.files.insert(0, (target.path.clone(), String::from_utf8_lossy(&content).into_owned()));
            written.push(Written { target, source });
        }
        Ok(Ok(written))
    }

    /// A spare one if there is any. After the first, a model that can sample in batches does so.
    /// Among several targets, a repeated draft may be the right one, so none is kept or skipped.
    async fn next_draft(
        &self,
        brief: &mut Brief,
        target: &DraftTarget,
        source: &[u8],
        is_alone: bool,
    ) -> Flow<Result<Candidate, Failure>> {
        let Attempt { task, asking, .. } = self.attempt;
        self.candidates(target, source, |candidates| candidates.drawn_by = Some(task.node().task.id.clone()));
        if let Some(spare) = self.spare(target, source) {
            return Ok(Ok(spare));
        }
        let question = if target.has_code { Question::Repair } else { Question::Plain };
        brief.excerpts.clone_from(&target.types);
        brief.failure = self.feedback(&brief.checks, target);
        let is_first =
            self.candidates(target, source, |candidates| candidates.is_fresh()) && asking.number() == 0;
        let count = asking.model().info().await.batch.filter(|_| is_alone && !is_first).unwrap_or(1);
        let draft = target.draft(brief, source, question);
        let sampling = asking.sampling(asking.number());
        let replies = draft.ask(asking.model(), sampling, count).await?;
        let Some(first) = replies.first() else { return Ok(Err(too_large())) };
        let drafts = usable(&draft, &replies);
        self.candidates(target, source, |candidates| {
            candidates.receive(count, &drafts, source);
            candidates.spares.retain(|_| is_alone);
        });
        let next = self.spare(target, source).or(drafts.into_iter().next());
        Ok(next.ok_or_else(|| unusable(&draft.apply(first).err().unwrap_or_default(), first)))
    }

    /// Code that is shown comes with how it fails. Otherwise a small model does best when it hears of no failure.
    fn feedback(&self, checks: &[String], target: &DraftTarget) -> String {
        let node = self.attempt.task.node();
        match (node.failures.last(), &node.gain) {
            (Some(last), _) if !node.returned_checks.is_empty() => {
                format!("The checks now fail with:\n{}", causes(last))
            }
            _ if !target.has_code => String::new(),
            (_, Some(gain)) => format!("The checks now fail with:\n{}", gain.causes),
            _ => self.attempt.task.failing_now(checks),
        }
    }

    /// The spare drafts and some new ones, each as the whole file. Repeats are kept, since they are votes.
    pub(super) async fn rivals(
        &self,
        brief: &Brief,
        Written { target, source, .. }: &Written,
        round: u64,
    ) -> Result<Vec<Vec<u8>>, ModelError> {
        let (draft, asking) = (target.draft(brief, source, Question::Plain), self.attempt.asking);
        let (mut sampling, count) =
            (asking.sampling(asking.number() + 1), asking.model().info().await.batch.unwrap_or(RIVALS));
        sampling.seed = sampling.seed.map(|seed| seed + (round + 1) * count as u64);
        let fresh = usable(&draft, &draft.ask(asking.model(), sampling, count).await?);
        Ok(std::iter::from_fn(|| self.spare(target, source))
            .chain(fresh)
            .map(|draft| draft.content)
            .collect())
    }

    fn spare(&self, target: &DraftTarget, source: &[u8]) -> Option<Candidate> {
        let mut spares = std::iter::from_fn(|| {
            self.candidates(target, source, |candidates| candidates.spares.pop_front())
        });
        spares.find_map(|Candidate { content, question }| {
            Some(Candidate { content: rebased(target, source, content)?, question })
        })
    }

    /// A function's drafts outlast changes to its file. Those of a whole file do not.
    fn candidates<T>(
        &self,
        target: &DraftTarget,
        source: &[u8],
        with: impl FnOnce(&mut Candidates) -> T,
    ) -> T {
        let key = match &target.unit {
            Target::File => whole_file(&self.attempt.task.node().task.id, source),
            Target::Function(name) => name.clone(),
        };
        self.spares.with(&target.path, key, with)
    }
}

fn usable(draft: &Draft<'_>, replies: &[Reply]) -> Vec<Candidate> {
    replies
        .iter()
        .flat_map(|reply| draft.apply(reply))
        .map(|content| Candidate { content, question: draft.question })
        .collect()
}

/// The file as it is now, with the target as `content` has it.
fn rebased(target: &DraftTarget, source: &[u8], content: Vec<u8>) -> Option<Vec<u8>> {
    match &target.unit {
        Target::File => Some(content),
        Target::Function(name) => {
            splice(Language::of(&target.path)?, source, name, &String::from_utf8_lossy(&content)).ok()
        }
    }
}

/// Different replies that are all unusable are still a search.
fn unusable(why: &str, reply: &Reply) -> Failure {
    let mut failure = failure(FailureKind::Unreadable, why);
    failure.candidate = Some(hash(reply.text.as_bytes())[..16].to_owned());
    failure
}
