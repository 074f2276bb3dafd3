//! Asking a person, whose time is no task's.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use divvy_task_model::{Answer, Event, Pending, Topic};
use parking_lot::Mutex;

use crate::config::Config;
use crate::error::Flow;
use crate::storage::log::Log;

/// Of a subject, what a reason to pause quotes.
const QUOTED: usize = 200;
const SHORTEST_NAP: Duration = Duration::from_millis(20);

/// By node: how long it has waited for answers, and since when it waits now.
#[derive(Default)]
struct Waits(Mutex<HashMap<String, (Duration, Option<Instant>)>>);

impl Waits {
    fn total(&self, node: &str) -> Duration {
        let (before, since) = self.0.lock().get(node).copied().unwrap_or_default();
        before + since.map(|since| since.elapsed()).unwrap_or_default()
    }

    fn set(&self, node: &str, is_waiting: bool) {
        let total = self.total(node);
        self.0.lock().insert(node.to_owned(), (total, is_waiting.then(Instant::now)));
    }
}

/// A wait also ends when its task is stopped.
struct Waiting<'a>(&'a Waits, &'a str);

impl<'a> Waiting<'a> {
    fn begin(waits: &'a Waits, node: &'a str) -> Self {
        waits.set(node, true);
        Self(waits, node)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.set(self.1, false);
    }
}

/// Stands still while its node waits for a person.
#[derive(Clone)]
pub(crate) struct Stopwatch<'a> {
    waits: &'a Waits,
    node: String,
    started: Instant,
    waited: Duration,
}

impl<'a> Stopwatch<'a> {
    pub(crate) fn start(person: &'a Person, node: String) -> Self {
        Self { waits: &person.waits, waited: person.waits.total(&node), node, started: Instant::now() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.waits.total(&self.node) - self.waited)
    }

    pub(crate) async fn reaches(&self, limit: Duration) {
        while let Some(left) = limit.checked_sub(self.elapsed()) {
            tokio::time::sleep(left.max(SHORTEST_NAP)).await;
        }
    }
}

/// Whether a model may do what it has asked for.
pub(crate) enum Leave {
    Given,
    /// Why not, in words for the model.
    Refused(String),
}

pub(crate) struct Person {
    config: Arc<Config>,
    log: Arc<Log>,
    waits: Waits,
    /// A person is asked about each only once in a run.
    pub(crate) asked_hosts: Mutex<HashSet<String>>,
}

impl Person {
    pub(crate) fn new(config: Arc<Config>, log: Arc<Log>) -> Self {
        Self { config, log, waits: Waits::default(), asked_hosts: Mutex::default() }
    }

    /// With nobody there, the run pauses. In direct chat the answer is then no.
    pub(crate) async fn request(&self, node: &str, topic: Topic, subject: String) -> Flow<Answer> {
        let pending = Pending { node: node.to_owned(), topic, subject };
        if pending.scope().is_some_and(|scope| self.log.read(|state| state.granted.contains(&scope))) {
            return Ok(Answer::Yes);
        }
        match self.config.attended {
            true => {}
            false if self.log.is_direct() => return Ok(Answer::Words("nobody is there to allow it".into())),
            false if topic != Topic::Question => return Err(self.log.control.pause(lack(&pending))),
            false => {}
        }
        let (reason, request) =
            (lack(&pending), self.log.control.number_after(self.log.read(|state| state.seq)));
        let answer = self.log.control.expect_answer(request);
        self.log.emit(Event::Requested { request, pending })?;
        if !self.config.attended {
            return Err(self.log.control.pause(reason));
        }
        let waiting = Waiting::begin(&self.waits, node);
        self.log.control.stir();
        let answer = answer.await.unwrap_or(Answer::No);
        drop(waiting);
        let approved = answer.is_yes();
        self.log.emit(Event::Answered { request, approved, answer: Some(answer.clone()) })?;
        Ok(answer)
    }

    /// A question is put only once, however often its task is tried or resumed.
    pub(crate) async fn ask(&self, index: usize, question: &str) -> Flow<String> {
        let known = || {
            self.log.read(|state| {
                Some(state.tree[index].answers.iter().rfind(|(asked, _)| asked == question)?.1.clone())
            })
        };
        if known().is_none() {
            self.request(&self.log.id(index), Topic::Question, question.to_owned()).await?;
        }
        Ok(known().unwrap_or_default())
    }

    /// For a call that no rule speaks of.
    pub(crate) async fn ask_leave(&self, node: &str, topic: Topic, subject: String) -> Flow<Leave> {
        let answer = if self.config.yolo { Answer::Yes } else { self.request(node, topic, subject).await? };
        Ok(answer.refusal("the user did not allow it").map_or(Leave::Given, Leave::Refused))
    }
}

fn lack(Pending { node, topic, subject }: &Pending) -> String {
    let shown: String = subject.chars().take(QUOTED).collect();
    let leave = "needs your leave; resume in a terminal, add an allow rule, or give --yolo";
    match topic {
        Topic::Command => format!("with no sandbox, `{shown}` {leave}"),
        Topic::PlugIn => format!("the plug-in's call `{shown}` {leave}"),
        Topic::Question => format!("task `{node}` asks: {shown}"),
        Topic::Plan | Topic::Split => {
            "the plan waits for your review; resume in a terminal, or with --guided=off".to_owned()
        }
        _ => format!(
            "the work of `{node}` waits for your approval; resume in a terminal, or with --approve auto"
        ),
    }
}
