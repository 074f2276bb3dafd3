//! A model that talks with the user, and hands all work to fresh leaves.

use std::sync::Arc;

use async_trait::async_trait;
use divvy_agent::{Brief, Ending, Overseer, Purpose};
use divvy_analysis::{mentions, named_paths, stem};
use divvy_methods::{Strategy, is_small};
use divvy_task_model::{Dispatch, EarlierRun, Event, Exchange, Plan, State, Status, Task, first_of, speaker};
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput, Toolbox};
use itertools::Itertools;
use tokio::sync::{mpsc, oneshot};

use crate::chat::intent::is_question;
use crate::context::attached::attached;
use crate::context::briefing::brief_of;
use crate::error::{Flow, Stop};
use crate::run::driver::drive;
use crate::run::parts::Run;
use crate::tool_use::explore::{EXPLORE, EXPLORE_DESCRIPTION, Said, explore, explore_as_tool, words_of};
use crate::tool_use::worker::Worker;

/// With the limits below, this keeps the prompt from growing.
const TURNS: usize = 8;
const NOTED_CHARS: usize = 200;
const VERDICT_CHARS: usize = 320;
const NAMED_FILES: usize = 8;
const NOTED_TASKS: usize = 2;
const LISTED_FILES: usize = 20;
const POINTING: &[&str] = &["it", "that", "this", "them", "those", "there", "same"];

type Order = (String, oneshot::Sender<String>);

struct Dispatcher<'a> {
    worker: &'a Worker<'a>,
    orders: mpsc::UnboundedSender<Order>,
}

pub(super) async fn answer(run: &Arc<Run>, words: &str) -> Flow<Said> {
    let is_small = is_small(&*run.models.roles.main).await == Some(true);
    if run.config.cannot_call_tools || (is_small && run.config.strategy != Strategy::Tools) {
        return stand_in(run, words).await;
    }
    let (orders, mut inbox) = mpsc::unbounded_channel::<Order>();
    // Beside the foreman's loop, which a halt simply drops: leaves must end in good order.
    let work = async {
        while let Some((task, report)) = inbox.recv().await {
            _ = report.send(dispatch(run, &task).await.inspect_err(|stop| run.log.control.halt_for(stop))?);
        }
        Flow::Ok(())
    };
    let (ending, worked) = tokio::join!(run.log.control.guard(talk(run, words, orders)), work);
    worked?;
    let done = run.log.read(|state| turns(state).last().map(|turn| turn.work.clone())).unwrap_or_default();
    match ending? {
        Ending::Unreadable(_) if done.is_empty() => stand_in(run, words).await,
        ending => Ok(match (words_of(ending), done.last()) {
            (Said::Nothing(_), Some(work)) => Said::Answer(reported(work)),
            (said, _) => said,
        }),
    }
}

async fn talk(run: &Run, words: &str, orders: mpsc::UnboundedSender<Order>) -> Flow<Ending> {
    let files = Arc::new(run.workdir.own_files()?);
    let worker = Worker::speaking(&run.workers, speaker::FOREMAN, &*run.models.roles.main, files.clone());
    let Brief { task, mut listing, files: mut shown, images, .. } =
        brief_of(&run.workdir, Task::new(speaker::FOREMAN, words), &files);
    listing.sort_by_key(|path| !mentions(words, stem(path)));
    listing.truncate(LISTED_FILES);
    shown.retain(|(path, _)| task.inputs.contains(path));
    let brief =
        Brief { task, listing, images, files: shown, setting: run.log.read(notes), ..Brief::default() };
    let mut toolbox = Toolbox::empty()
        .with_errand("dispatch", "Have a worker do one self-contained task, and check it.", "task")
        .with_errand("respond", "Answer the user, or ask them. It ends your turn.", "text");
    if run.config.explore {
        toolbox = toolbox.with_errand(EXPLORE, EXPLORE_DESCRIPTION, "question");
    }
    let (context, dispatcher) = (worker.tool_context().await, Dispatcher { worker: &worker, orders });
    let tool_loop = worker.tool_loop(Purpose::Foreman, &toolbox, &context, &dispatcher);
    tool_loop.run(&brief).await.map_err(|error| run.models.stopped_by(error))
}

#[async_trait]
impl Overseer for Dispatcher<'_> {
    async fn run(&self, call: &Call, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workers = self.worker.workers;
        match call.name.as_str() {
            "dispatch" => {
                let task =
                    Plan::new(call.text("task")).validated().map_err(|error| ToolError(error.to_string()))?;
                let (report, reported) = oneshot::channel();
                _ = self.orders.send((task.goal, report));
                let reported = reported.await.map_err(|_| Stop::Halted);
                Ok(ToolOutput::Text(workers.log.control.or_halt(reported).await))
            }
            EXPLORE => explore_as_tool(workers, call.text("question")).await.map(ToolOutput::Text),
            _ => Ok(ToolOutput::Finish(call.text("text").to_owned())),
        }
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        if error.is_some() || tool == EXPLORE {
            self.worker.note_call(tool, subject, error);
        }
    }
}

/// Works on the task as a run does on its goal. Gives the result in words.
async fn dispatch(run: &Arc<Run>, task: &str) -> Flow<String> {
    run.methods.forget(None);
    run.checker.traces.lock().clear();
    run.checker.new_checks.lock().clear();
    run.log.emit(Event::Dispatched { goal: task.to_owned() })?;
    let driven = drive(run).await;
    let outcome = match (&driven, run.log.control.reason()) {
        (Ok(outcome), _) => Some(outcome.clone()),
        (Err(Stop::Halted), Some(Ok((status, reason)))) => Some(run.log.outcome(status, reason)),
        _ => None,
    };
    outcome.into_iter().try_for_each(|outcome| run.log.emit(Event::Concluded { outcome }))?;
    driven?;
    Ok(run.log.read(|state| turns(state).last()?.work.last().map(reported)).unwrap_or_default())
}

/// The harness in the place of a model that cannot be a foreman.
async fn stand_in(run: &Arc<Run>, words: &str) -> Flow<Said> {
    let lower = words.to_lowercase();
    let mut parts = lower.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty());
    let latest = run.log.read(|state| {
        let earlier = state.chat.iter().flat_map(|chat| chat.remembered_run()).map(|run| &run.work);
        let works = earlier.chain(turns(state).iter().flat_map(|turn| &turn.work));
        works.rev().find(|work| !work.changed.is_empty()).cloned()
    });
    let is_pointing = parts.any(|part| POINTING.contains(&part));
    let (attached, _) = run.log.read(attached);
    let about = latest.filter(|_| is_pointing && attached.is_empty()).map_or(attached, |work| work.changed);
    let text = match named_paths(words, &run.workdir.own_files()?).is_empty() && !about.is_empty() {
        true => format!("{words}\n(This is about {}.)", about.join(", ")),
        false => words.to_owned(),
    };
    if is_question(words) {
        let question = run.log.read(note_of_run) + &text;
        run.log.control.guard(explore(&run.workers, &question)).await
    } else {
        dispatch(run, &text).await.map(Said::Answer)
    }
}

fn turns(state: &State) -> &[Exchange] {
    state.chat.as_ref().map_or(&[], |chat| chat.remembered())
}

/// The status, what the checks show, and each changed file once.
fn reported(work: &Dispatch) -> String {
    let changed =
        if work.changed.is_empty() { "nothing".into() } else { first_of(&work.changed, NAMED_FILES) };
    let is_done = matches!(work.status, Status::Verified | Status::Unverified);
    let said = work.summary.split(" (changed ").next().filter(|_| is_done).unwrap_or_default();
    let said = if said.is_empty() { String::new() } else { format!(" The worker says: {}", shortened(said)) };
    let kept =
        work.kept.map(|attempt| format!(" Attempt {attempt} is kept aside, and the user can apply it."));
    let (status, verdict) = (work.status.name(), cut(&work.verdict, VERDICT_CHARS));
    format!(
        "{status}: {}. Changed: {changed}.{said}{}",
        verdict.trim_end_matches('.'),
        kept.unwrap_or_default()
    )
}

fn shortened(text: &str) -> String {
    cut(text, NOTED_CHARS)
}

/// On one line, and ended between two words where it has any.
fn cut(text: &str, chars: usize) -> String {
    let line = text.split_whitespace().join(" ");
    let Some((end, _)) = line.char_indices().nth(chars) else { return line };
    format!("{} …", line[..end].rsplit_once(' ').map_or(&line[..end], |(words, _)| words))
}

/// Of the turns before this one.
pub(super) fn notes(state: &State) -> String {
    let earlier = turns(state).split_last().map_or(&[][..], |(_, earlier)| earlier);
    let note = |turn: &Exchange| {
        let latest = &turn.work[turn.work.len().saturating_sub(NOTED_TASKS)..];
        let work: String = latest
            .iter()
            .map(|work| format!("  Dispatched: {} -> {}\n", shortened(&work.task), reported(work)))
            .collect();
        let undone = if turn.is_undone { "  The user took that back.\n" } else { "" };
        format!("- User: {}\n{work}  You: {}\n{undone}", shortened(&turn.request), shortened(&turn.answer))
    };
    let notes: String = earlier[earlier.len().saturating_sub(TURNS)..].iter().map(note).collect();
    note_of_run(state) + &if notes.is_empty() { notes } else { format!("Earlier turns:\n{notes}") }
}

/// It is dropped with the notes of the first turn.
fn note_of_run(state: &State) -> String {
    let run = state
        .chat
        .as_ref()
        .and_then(|chat| chat.remembered_run())
        .filter(|_| turns(state).len() <= TURNS + 1);
    let note = |EarlierRun { work, patch, .. }: &EarlierRun| {
        let patch =
            if patch.is_empty() { String::new() } else { format!("```diff\n{}\n```\n", patch.trim_end()) };
        format!(
            "Before this chat, a run had the goal: {}\nIt ended {}\n{patch}",
            shortened(&work.task),
            reported(work)
        )
    };
    run.map(note).unwrap_or_default()
}
