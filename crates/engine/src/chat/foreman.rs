//! A model that talks with the user, and hands all work to fresh leaves.

use std::sync::Arc;

use async_trait::async_trait;
use divvy_agent::{Brief, Ending, Overseer, Purpose};
use divvy_task_model::{Dispatch, Event, Exchange, Plan, State, Task, speaker};
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput, Toolbox};
use tokio::sync::{mpsc, oneshot};

use crate::attempt::Worker;
use crate::briefing::{brief_of, named_paths};
use crate::code_map::{mentions, stem};
use crate::error::{Flow, Stop};
use crate::explore::{self, explore, words_of};
use crate::run::{Run, SMALL_MODEL, lock};
use crate::{Strategy, driver};

/// With the limits below, this keeps the prompt from growing.
const TURNS: usize = 8;
const NOTED_CHARS: usize = 200;
const NOTED_TASKS: usize = 2;
const LISTED_FILES: usize = 20;
/// Without a foreman, a request that starts so is answered, and any other is worked on.
const ASKING: &[&str] = &[
    "what", "why", "how", "where", "which", "who", "when", "is", "are", "does", "did", "explain", "describe",
    "tell", "hi", "hello", "hey", "thanks", "thank",
];
const ORDERING: &[&str] = &["can", "could", "would", "will", "please"];
const POINTING: &[&str] = &["it", "that", "this", "them", "those", "there", "same"];

type Order = (String, oneshot::Sender<String>);

struct Office<'a> {
    worker: &'a Worker<'a>,
    orders: mpsc::UnboundedSender<Order>,
}

pub(super) async fn answer(run: &Arc<Run>, words: &str) -> Flow<Result<String, String>> {
    let is_small = run.engine.model.info().await.parameters.is_some_and(|size| size < SMALL_MODEL);
    if run.config().cannot_call_tools || (is_small && run.config().strategy != Strategy::Tools) {
        return stand_in(run, words).await;
    }
    let (orders, mut inbox) = mpsc::unbounded_channel::<Order>();
    // Beside the foreman's loop, which a halt simply drops: leaves must end in good order.
    let work = async {
        while let Some((task, report)) = inbox.recv().await {
            _ = report.send(dispatch(run, &task).await.inspect_err(|stop| run.control.halt_for(stop))?);
        }
        Flow::Ok(())
    };
    let (ending, worked) = tokio::join!(run.control.guard(talk(run, words, orders)), work);
    worked?;
    let done = run.read(|state| turns(state).last().map(|turn| turn.work.clone())).unwrap_or_default();
    match ending? {
        Ending::Unreadable(_) if done.is_empty() => stand_in(run, words).await,
        ending => Ok(words_of(ending).or_else(|why| done.last().map(reported).ok_or(why))),
    }
}

async fn talk(run: &Run, words: &str, orders: mpsc::UnboundedSender<Order>) -> Flow<Ending> {
    let files = Arc::new(run.files(&run.workspace)?);
    let worker = Worker::speaking(run, speaker::FOREMAN, &*run.engine.model, files.clone());
    let Brief { task, mut listing, .. } = brief_of(run, Task::new(speaker::FOREMAN, words), &files);
    listing.sort_by_key(|path| !mentions(words, stem(path)));
    listing.truncate(LISTED_FILES);
    let brief = Brief { task, listing, setting: run.read(notes), ..Brief::default() };
    let mut toolbox = Toolbox::empty()
        .with_errand("dispatch", "Have a worker do one self-contained task, and check it.", "task")
        .with_errand("respond", "Answer the user, or ask them. It ends your turn.", "text");
    if run.config().explore {
        toolbox = toolbox.with_errand(explore::TOOL, explore::DESCRIPTION, "question");
    }
    let (context, office) = (worker.tool_context().await, Office { worker: &worker, orders });
    let tool_loop = worker.tool_loop(Purpose::Foreman, &toolbox, &context, &office);
    tool_loop.run(&brief).await.map_err(|error| run.stopped_by(error))
}

#[async_trait]
impl Overseer for Office<'_> {
    async fn run(&self, call: &Call, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (run, text) =
            (self.worker.run, |name| call.arguments[name].as_str().unwrap_or_default().to_owned());
        match call.name.as_str() {
            "dispatch" => {
                let task =
                    Plan::new(text("task")).validated().map_err(|error| ToolError(error.to_string()))?;
                let (report, reported) = oneshot::channel();
                _ = self.orders.send((task.goal, report));
                Ok(ToolOutput::Text(run.control.or_halt(reported.await.map_err(|_| Stop::Halted)).await))
            }
            explore::TOOL => run
                .control
                .or_halt(explore(run, &text("question")).await)
                .await
                .map(ToolOutput::Text)
                .map_err(ToolError),
            _ => Ok(ToolOutput::Finish(text("text"))),
        }
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        if error.is_some() || tool == explore::TOOL {
            self.worker.note_call(tool, subject, error);
        }
    }
}

/// Works on the task as a run does on its goal. Gives the result in words.
async fn dispatch(run: &Arc<Run>, task: &str) -> Flow<String> {
    lock(&run.pool).clear();
    *lock(&run.traces) = Default::default();
    run.emit(Event::Dispatched { goal: task.to_owned() })?;
    let driven = driver::drive(run).await;
    let outcome = match (&driven, run.control.reason()) {
        (Ok(outcome), _) => Some(outcome.clone()),
        (Err(Stop::Halted), Some(Ok((status, reason)))) => Some(run.outcome(status, reason)),
        _ => None,
    };
    outcome.into_iter().try_for_each(|outcome| run.emit(Event::Concluded { outcome }))?;
    driven?;
    Ok(run.read(|state| turns(state).last()?.work.last().map(reported)).unwrap_or_default())
}

/// The harness in the place of a model that cannot be a foreman.
async fn stand_in(run: &Arc<Run>, words: &str) -> Flow<Result<String, String>> {
    let lower = words.to_lowercase();
    let mut parts = lower.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty());
    let first = parts.clone().next().unwrap_or_default();
    let latest = run.read(|state| {
        let works = turns(state).iter().flat_map(|turn| &turn.work);
        works.rev().find(|work| !work.changed.is_empty()).cloned()
    });
    let is_pointing = parts.any(|part| POINTING.contains(&part)) && named_paths(words).next().is_none();
    let text = match latest.filter(|_| is_pointing) {
        Some(work) => format!("{words}\n(This is about {}.)", work.changed.join(", ")),
        None => words.to_owned(),
    };
    if ASKING.contains(&first) || (lower.trim_end().ends_with(['?', '？']) && !ORDERING.contains(&first)) {
        run.control.guard(explore(run, &text)).await
    } else {
        dispatch(run, &text).await.map(Ok)
    }
}

fn turns(state: &State) -> &[Exchange] {
    state.chat.as_ref().map_or(&[], |chat| chat.remembered())
}

fn reported(work: &Dispatch) -> String {
    let changed =
        if work.changed.is_empty() { "nothing".to_owned() } else { noted(&work.changed.join(", ")) };
    format!("{}: {} Changed: {changed}.", work.status.name(), noted(&work.summary))
}

fn noted(text: &str) -> String {
    text.split_whitespace()
        .flat_map(|word| word.chars().chain([' ']))
        .take(NOTED_CHARS)
        .collect::<String>()
        .trim_end()
        .to_owned()
}

/// Of the turns before this one.
fn notes(state: &State) -> String {
    let earlier = turns(state).split_last().map_or(&[][..], |(_, earlier)| earlier);
    let note = |turn: &Exchange| {
        let latest = &turn.work[turn.work.len().saturating_sub(NOTED_TASKS)..];
        let work: String = latest
            .iter()
            .map(|work| format!("  Dispatched: {} -> {}\n", noted(&work.task), reported(work)))
            .collect();
        let undone = if turn.is_undone { "  The user took that back.\n" } else { "" };
        format!("- User: {}\n{work}  You: {}\n{undone}", noted(&turn.request), noted(&turn.answer))
    };
    let notes: String = earlier[earlier.len().saturating_sub(TURNS)..].iter().map(note).collect();
    if notes.is_empty() { notes } else { format!("Earlier turns:\n{notes}") }
}
