//! Writing a leaf's targets, one question each.

use std::collections::VecDeque;

use divvy_agent::{Brief, Draft, Target};
use divvy_llm_client::{Model, ModelError, Reply};
use divvy_syntax::{Language, splice};
use divvy_task_model::{Event, Failure, FailureKind, Node, Question};
use divvy_workspace::hash;

use crate::error::Flow;
use crate::search::feedback::feedback;
use crate::search::leaf::Leaf;
use crate::search::proposal::too_large;
use crate::search::spares::{Candidate, Candidates, Spares, whole_file};
use crate::search::targets::{DraftTarget, Targets, left_undone};
use crate::search::wiring::wire;
use crate::verdict::failure;
use crate::workdir::merge::conflict;

/// Further drafts for a comparison, where each costs a call.
const RIVALS: usize = 2;

/// A target that has been written.
pub(super) struct Written {
    pub(super) target: DraftTarget,
    /// The file before that.
    pub(super) source: Vec<u8>,
}

pub(super) struct Drafter<'a> {
    pub(super) leaf: &'a Leaf<'a>,
    pub(super) spares: &'a Spares,
}

/// What a question to the model has given.
pub(super) enum Drafted<T> {
    Done(T),
    Failed(Failure),
}

impl Drafter<'_> {
    pub(super) async fn draft(
        &self,
        mut brief: Brief,
        Targets(targets): Targets,
    ) -> Flow<Drafted<Vec<Written>>> {
        let node = &self.leaf.node;
        let (is_alone, mut targets, mut written) = (targets.len() == 1, VecDeque::from(targets), Vec::new());
        while let Some(target) = targets.pop_front() {
            let source = self.leaf.files.read(&target.path).unwrap_or_default();
            let Candidate { content, question } = match self
                .next_draft(&mut brief, node, &target, &source, is_alone && written.is_empty())
                .await?
            {
                Drafted::Done(candidate) => candidate,
                Drafted::Failed(failure) => return Ok(Drafted::Failed(failure)),
            };
            // In place, the user may have edited the file while the model wrote.
            if self.leaf.files.read(&target.path).unwrap_or_default() != source {
                return Ok(Drafted::Failed(conflict(self.leaf.workdir, &target.path)));
            }
            let content = if source.is_empty() {
                wire(self.leaf.workdir, &self.leaf.files, &target.path, content)?
            } else {
                content
            };
            if let Err(error) = self.leaf.files.write(&target.path, &content) {
                return Ok(Drafted::Failed(failure(FailureKind::Rejected, error.to_string())));
            }
            self.leaf.log.emit(Event::Drafted {
                node: node.task.id.clone(),
                target: target.name().to_owned(),
                question,
            })?;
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
        Ok(Drafted::Done(written))
    }

    /// A spare one if there is any. After the first, a model that can sample in batches does so.
    /// Among several targets, a repeated draft may be the right one, so none is kept or skipped.
    async fn next_draft(
        &self,
        brief: &mut Brief,
        node: &Node,
        target: &DraftTarget,
        source: &[u8],
        is_alone: bool,
    ) -> Flow<Drafted<Candidate>> {
        self.candidates(target, source, |candidates| candidates.drawn_by = Some(self.leaf.index));
        if let Some(spare) = self.spare(target, source) {
            return Ok(Drafted::Done(spare));
        }
        let question = if target.has_code { Question::Repair } else { Question::Plain };
        brief.excerpts.clone_from(&target.types);
        brief.failure = feedback(self.leaf.checker, &brief.checks, node, target);
        let is_first = self.candidates(target, source, |candidates| candidates.is_fresh())
            && self.leaf.worker.attempt == 0;
        let count = self.leaf.worker.model.info().await.batch.filter(|_| is_alone && !is_first).unwrap_or(1);
        let draft =
            Draft { brief, path: &target.path, source, target: &target.unit, question, tests: &target.tests };
        let sampling = self.leaf.models.sampling(self.leaf.index, self.leaf.worker.attempt);
        let replies = draft
            .ask(&self.leaf.worker.model, sampling, count)
            .await
            .map_err(|error| self.leaf.models.stopped_by(error))?;
        let Some(first) = replies.first() else { return Ok(Drafted::Failed(too_large())) };
        let drafts = usable(&draft, &replies);
        self.candidates(target, source, |candidates| {
            candidates.receive(count, &drafts, source);
            candidates.spares.retain(|_| is_alone);
        });
        let next = self.spare(target, source).or(drafts.into_iter().next());
        let failed = || Drafted::Failed(unusable(&draft.apply(first).err().unwrap_or_default(), first));
        Ok(next.map_or_else(failed, Drafted::Done))
    }

    /// The spare drafts and some new ones, each as the whole file. Repeats are kept, since they are votes.
    pub(super) async fn rivals(
        &self,
        brief: &Brief,
        Written { target, source, .. }: &Written,
        round: u64,
    ) -> Result<Vec<Vec<u8>>, ModelError> {
        let draft = Draft {
            brief,
            path: &target.path,
            source,
            target: &target.unit,
            question: Question::Plain,
            tests: &target.tests,
        };
        let (mut sampling, count) = (
            self.leaf.models.sampling(self.leaf.index, self.leaf.worker.attempt + 1),
            self.leaf.worker.model.info().await.batch.unwrap_or(RIVALS),
        );
        sampling.seed = sampling.seed.map(|seed| seed + (round + 1) * count as u64);
        let fresh = usable(&draft, &draft.ask(&self.leaf.worker.model, sampling, count).await?);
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
            Target::File => whole_file(self.leaf.index, source),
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
