//! Writing a leaf's targets, one question each.

use std::collections::VecDeque;

use divvy_agent::{Brief, Draft, Target};
use divvy_llm_client::{Model, ModelError, Reply};
use divvy_syntax::{Language, splice};
use divvy_task_model::{Event, Failure, FailureKind, Node, Question};
use divvy_workspace::hash;

use super::feedback::feedback;
use super::pool::{Candidate, Stock, whole_file};
use super::targets::{Aim, Targets, left_undone};
use super::wiring::wire;
use super::worker::{Worker, too_large};
use crate::checks::failure;
use crate::error::Flow;
use crate::run::lock;

/// Further drafts for a comparison, where each costs a call.
const RIVALS: usize = 2;

/// A target that has been written.
pub(super) struct Written {
    pub(super) aim: Aim,
    /// The file before that.
    pub(super) source: Vec<u8>,
}

impl Worker<'_> {
    pub(super) async fn draft(
        &self,
        mut brief: Brief,
        node: &Node,
        Targets(aims): Targets,
    ) -> Flow<Result<Vec<Written>, Failure>> {
        let (is_alone, mut aims, mut written) = (aims.len() == 1, VecDeque::from(aims), Vec::new());
        while let Some(aim) = aims.pop_front() {
            let source = self.files.read(&aim.path).unwrap_or_default();
            let Candidate { content, question } =
                match self.next_draft(&mut brief, node, &aim, &source, is_alone && written.is_empty()).await?
                {
                    Ok(candidate) => candidate,
                    Err(failure) => return Ok(Err(failure)),
                };
            // In place, the user may have edited the file while the model wrote.
            if self.files.read(&aim.path).unwrap_or_default() != source {
                return Ok(Err(super::merge::conflict(self.run, &aim.path)));
            }
            let content =
                if source.is_empty() { wire(self.run, &self.files, &aim.path, content)? } else { content };
            if let Err(error) = self.files.write(&aim.path, &content) {
                return Ok(Err(failure(FailureKind::Rejected, error.to_string())));
            }
            self.run.emit(Event::Drafted {
                node: node.task.id.clone(),
                target: aim.name().to_owned(),
                question,
            })?;
            if source.is_empty() && aim.target == Target::File {
                left_undone(&aim.path, &content, &node.task)
                    .into_iter()
                    .rev()
                    .for_each(|aim| aims.push_front(aim));
            }
            brief.files.retain(|(known, _)| *known != aim.path);
            brief.files.insert(0, (aim.path.clone(), String::from_utf8_lossy(&content).into_owned()));
            written.push(Written { aim, source });
        }
        Ok(Ok(written))
    }

    /// A spare one if there is any. After the first, a model that can sample in batches does so.
    /// Among several targets, a repeated draft may be the right one, so none is kept or skipped.
    async fn next_draft(
        &self,
        brief: &mut Brief,
        node: &Node,
        aim: &Aim,
        source: &[u8],
        is_alone: bool,
    ) -> Flow<Result<Candidate, Failure>> {
        self.stock(aim, source, |stock| stock.drawn_by = Some(self.index));
        if let Some(spare) = self.spare(aim, source) {
            return Ok(Ok(spare));
        }
        let question = if aim.has_code { Question::Repair } else { Question::Plain };
        brief.failure = feedback(self, &brief.checks, node, aim);
        let is_first = self.stock(aim, source, |stock| stock.is_fresh()) && self.attempt == 0;
        let count = self.model.info().await.batch.filter(|_| is_alone && !is_first).unwrap_or(1);
        let draft =
            Draft { brief, path: &aim.path, source, target: &aim.target, question, tests: &aim.tests };
        let sampling = self.run.sampling(self.index, self.attempt);
        let replies =
            draft.ask(&self.model, sampling, count).await.map_err(|error| self.run.stopped_by(error))?;
        let Some(first) = replies.first() else { return Ok(Err(too_large())) };
        let drafts = usable(&draft, &replies);
        self.stock(aim, source, |stock| {
            stock.receive(count, &drafts, source);
            stock.spares.retain(|_| is_alone);
        });
        let next = self.spare(aim, source).or(drafts.into_iter().next());
        Ok(next.ok_or_else(|| unusable(&draft.apply(first).err().unwrap_or_default(), first)))
    }

    /// The spare drafts and some new ones, each as the whole file. Repeats are kept, since they are votes.
    pub(super) async fn rivals(
        &self,
        brief: &Brief,
        Written { aim, source, .. }: &Written,
        round: u64,
    ) -> Result<Vec<Vec<u8>>, ModelError> {
        let draft = Draft {
            brief,
            path: &aim.path,
            source,
            target: &aim.target,
            question: Question::Plain,
            tests: &aim.tests,
        };
        let (mut sampling, count) = (
            self.run.sampling(self.index, self.attempt + 1),
            self.model.info().await.batch.unwrap_or(RIVALS),
        );
        sampling.seed = sampling.seed.map(|seed| seed + (round + 1) * count as u64);
        let fresh = usable(&draft, &draft.ask(&self.model, sampling, count).await?);
        Ok(std::iter::from_fn(|| self.spare(aim, source)).chain(fresh).map(|draft| draft.content).collect())
    }

    fn spare(&self, aim: &Aim, source: &[u8]) -> Option<Candidate> {
        let mut spares = std::iter::from_fn(|| self.stock(aim, source, |stock| stock.spares.pop_front()));
        spares.find_map(|Candidate { content, question }| {
            Some(Candidate { content: rebased(aim, source, content)?, question })
        })
    }

    /// A function's drafts outlast changes to its file. Those of a whole file do not.
    fn stock<T>(&self, aim: &Aim, source: &[u8], with: impl FnOnce(&mut Stock) -> T) -> T {
        let target = match &aim.target {
            Target::File => whole_file(self.index, source),
            Target::Function(name) => name.clone(),
        };
        with(lock(&self.run.pool).entry((aim.path.clone(), target)).or_default())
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
fn rebased(aim: &Aim, source: &[u8], content: Vec<u8>) -> Option<Vec<u8>> {
    match &aim.target {
        Target::File => Some(content),
        Target::Function(name) => {
            splice(Language::of(&aim.path)?, source, name, &String::from_utf8_lossy(&content)).ok()
        }
    }
}

/// Different replies that are all unusable are still a search.
fn unusable(why: &str, reply: &Reply) -> Failure {
    let mut failure = failure(FailureKind::Unreadable, why);
    failure.candidate = Some(hash(reply.text.as_bytes())[..16].to_owned());
    failure
}
