//! Asking a person, whose time is no task's.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use divvy_task_model::{Answer, Event, Pending, Topic};

use crate::error::Flow;
use crate::run::{Run, lock};

/// Of a subject, what a reason to pause quotes.
const QUOTED: usize = 200;
const SHORTEST_NAP: Duration = Duration::from_millis(20);

/// By node: how long it has waited for answers, and since when it waits now.
#[derive(Default)]
pub(crate) struct Waits(Mutex<HashMap<String, (Duration, Option<Instant>)>>);

impl Waits {
    fn total(&self, node: &str) -> Duration {
        let (before, since) = lock(&self.0).get(node).copied().unwrap_or_default();
        before + since.map(|since| since.elapsed()).unwrap_or_default()
    }

    fn set(&self, node: &str, is_waiting: bool) {
        let total = self.total(node);
        lock(&self.0).insert(node.to_owned(), (total, is_waiting.then(Instant::now)));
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
    pub(crate) fn start(run: &'a Run, node: String) -> Self {
        Self { waits: &run.waits, waited: run.waits.total(&node), node, started: Instant::now() }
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

/// With nobody there, the run pauses. In direct chat the answer is then no.
pub(crate) async fn request(run: &Run, node: &str, topic: Topic, subject: String) -> Flow<Answer> {
    let pending = Pending { node: node.to_owned(), topic, subject };
    if pending.scope().is_some_and(|scope| run.read(|state| state.granted.contains(&scope))) {
        return Ok(Answer::Yes);
    }
    match run.config().attended {
        true => {}
        false if run.is_direct() => return Ok(Answer::Words("nobody is there to allow it".into())),
        false if topic != Topic::Question => return Err(run.control.pause(lack(&pending))),
        false => {}
    }
    let (reason, request) = (lack(&pending), run.control.number_after(run.read(|state| state.seq)));
    let answer = run.control.expect_answer(request);
    run.emit(Event::Requested { request, pending })?;
    if !run.config().attended {
        return Err(run.control.pause(reason));
    }
    run.waits.set(node, true);
    run.control.stir();
    let answer = answer.await.unwrap_or(Answer::No);
    run.waits.set(node, false);
    run.emit(Event::Answered { request, approved: answer.is_yes(), answer: Some(answer.clone()) })?;
    Ok(answer)
}

fn lack(Pending { node, topic, subject }: &Pending) -> String {
    let shown: String = subject.chars().take(QUOTED).collect();
    let leave = "needs your leave; resume in a terminal, add an allow rule, or give --yolo";
    match topic {
        Topic::Command => format!("with no sandbox, `{shown}` {leave}"),
        Topic::PlugIn => format!("the plug-in's call `{shown}` {leave}"),
        Topic::Question => format!("task `{node}` asks: {shown}"),
        Topic::Plan => {
            "the plan waits for your review; resume in a terminal, or with --guided=off".to_owned()
        }
        _ => format!(
            "the work of `{node}` waits for your approval; resume in a terminal, or with --approve auto"
        ),
    }
}

/// Why not, in words for the model.
pub(crate) fn refusal_in(answer: &Answer) -> Option<String> {
    let reason = answer.words().map(|words| format!(": {words}")).unwrap_or_default();
    (!answer.is_yes()).then(|| format!("the user did not allow it{reason}"))
}

/// A question is put only once, however often its task is tried or resumed.
pub(crate) async fn ask(run: &Run, index: usize, question: &str) -> Flow<String> {
    let known = || {
        run.read(|state| {
            Some(state.tree[index].answers.iter().rfind(|(asked, _)| asked == question)?.1.clone())
        })
    };
    if known().is_none() {
        request(run, &run.id(index), Topic::Question, question.to_owned()).await?;
    }
    Ok(known().unwrap_or_default())
}
