//! Writing a leaf's targets, one question each.

use std::collections::VecDeque;

use divvy_agent::{Brief, Draft, Target};
use divvy_llm_client::{Model, ModelError, Reply};
use divvy_syntax::{Language, outline, splice};
use divvy_task_model::{Event, Failure, FailureKind, Node, Question};
use divvy_workspace::hash;

use super::feedback::{causes, feedback, is_slip};
use super::pool::{Candidate, Stock, whole_file};
use super::targets::{Aim, Targets, left_undone};
use super::wiring::wire;
use super::worker::{Worker, too_large};
use crate::Technique;
use crate::checks::failure;
use crate::error::Flow;
use crate::run::lock;

/// Other unfinished functions that are looked for in a reply.
const MAX_OFFERS: usize = 24;
/// Further drafts for a comparison, where each costs a call.
const RIVALS: usize = 2;

/// A target that has been written.
pub(super) struct Written {
    pub(super) aim: Aim,
    /// The file before that.
    pub(super) source: Vec<u8>,
    pub(super) question: Question,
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
            written.push(Written { aim, source, question });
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
        let (question, shown, told) = self.question(node, aim, source);
        brief.failure = told.unwrap_or_else(|| feedback(self, &brief.checks, node, aim, question));
        let is_first = self.stock(aim, source, |stock| stock.is_fresh()) && self.attempt == 0;
        let count = self.model.info().await.batch.filter(|_| is_alone && !is_first).unwrap_or(1);
        let draft = Draft {
            brief,
            path: &aim.path,
            source: &shown,
            target: &aim.target,
            question,
            tests: &aim.tests,
        };
        let mut sampling = self.run.sampling(self.index, self.attempt);
        if self.run.config().temperature.is_none() && self.run.uses(Technique::Questions) {
            sampling.temperature =
                sampling.temperature.map(|usual| self.stock(aim, source, |stock| stock.warmed(usual)));
        }
        let replies =
            draft.ask(&self.model, sampling, count).await.map_err(|error| self.run.stopped_by(error))?;
        let Some(first) = replies.first() else { return Ok(Err(too_large())) };
        let drafts = usable(&draft, &replies);
        self.stock(aim, source, |stock| {
            stock.receive(count, &drafts, source);
            stock.spares.retain(|_| is_alone);
        });
        replies.iter().for_each(|reply| self.keep_offers(&draft, reply));
        let next = self.spare(aim, source).or(drafts.into_iter().next());
        Ok(next.ok_or_else(|| unusable(&draft.apply(first).err().unwrap_or_default(), first)))
    }

    /// The question, the file as it is shown, and how that fails if it is an earlier draft.
    fn question(&self, node: &Node, aim: &Aim, source: &[u8]) -> (Question, Vec<u8>, Option<String>) {
        let flawed = self.stock(aim, source, |stock| stock.flawed.take());
        if let Some((shown, told)) =
            flawed.and_then(|(content, told)| Some((rebased(aim, source, content)?, told)))
        {
            return (Question::Mend, shown, Some(told));
        }
        let gained = node.gain.iter().flat_map(|gain| &gain.changes).find(|change| change.path == aim.path);
        let best = gained.and_then(|change| self.run.store.get(&change.after.as_ref()?.hash).ok());
        let best = best.filter(|_| !aim.has_code).and_then(|content| rebased(aim, source, content));
        let varies = self.run.uses(Technique::Questions);
        match self.stock(aim, source, |stock| stock.question(aim.has_code || best.is_some(), varies)) {
            Question::Repair => (Question::Repair, best.unwrap_or(source.to_vec()), None),
            question => (question, source.to_vec(), None),
        }
    }

    /// A slip is worth mending once. After a failed assertion, a small model does better to start afresh.
    pub(super) async fn learn(&self, Written { aim, source, question }: &Written, failure: &Failure) {
        let is_worth = is_slip(failure) || (failure.kind == FailureKind::Checks && self.is_large().await);
        if is_worth && *question != Question::Mend && self.run.uses(Technique::Mending) {
            let flawed = self
                .files
                .read(&aim.path)
                .ok()
                .map(|content| (content, format!("It fails with:\n{}", causes(failure))));
            self.stock(aim, source, |stock| stock.flawed = flawed);
        }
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

    /// A reply that also writes other unfinished functions gives each a draft for nothing.
    fn keep_offers(&self, draft: &Draft<'_>, reply: &Reply) {
        let items =
            Language::of(draft.path).map(|language| outline(language, draft.source)).unwrap_or_default();
        let others =
            items.iter().filter(|item| item.unfinished && reply.text.contains(&item.name)).take(MAX_OFFERS);
        for aim in others.map(|item| Aim::function(draft.path, item.path())) {
            if matches!(draft.target, Target::Function(_))
                && aim.target != *draft.target
                && self.run.uses(Technique::Gains)
            {
                let offered = usable(&Draft { target: &aim.target, ..*draft }, std::slice::from_ref(reply));
                (!offered.is_empty()).then(|| {
                    self.stock(&aim, draft.source, |stock| stock.receive(0, &offered, draft.source))
                });
            }
        }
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
