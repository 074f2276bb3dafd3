//! One agent with one conversation, which works in the workspace itself.

use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use divvy_agent::{Brief, Compaction, Ending, History, Overseer, Purpose, window_of};
use divvy_llm_client::{Model, Quirks};
use divvy_task_model::{Event, Task, speaker};
use divvy_tools::{Call, Situation, ToolContext, ToolError, ToolOutput, Toolbox};
use divvy_workspace::version;
use futures_util::TryFutureExt;
use itertools::Itertools;
use serde_json::json;

use crate::context::attached::{attached, shown_file};
use crate::context::briefing::brief_of;
use crate::context::excerpts::excerpts;
use crate::error::Flow;
use crate::models::meter::Meter;
use crate::tool_use::equipment::toolbox;
use crate::tool_use::explore::{EXPLORE, EXPLORE_DESCRIPTION, Said, explore_as_tool, words_of};
use crate::tool_use::guard::ToolGuard;
use crate::tool_use::worker::{APPLY_PATCH, Worker, Workers};
use crate::workdir::copies::WorkCopy;
use crate::workdir::in_place::record_action;

/// From this window, every tool that can work is listed. Below it, those that fit the first request.
const ROOMY: u32 = 16_000;
/// Plain words end a turn.
const UNLISTED: &[&str] = &["finish", "give_up", "review_diff"];
/// Plain reads in a row.
const HINTED_READ: u32 = 3;
const REDIRECTED_READ: u32 = 5;
const HINT: &str = "[To search several files, call explore. It keeps them out of this conversation.]";

struct DirectOverseer<'a> {
    guard: ToolGuard<'a>,
    summariser: Meter<'a>,
    request: &'a str,
    reads: AtomicU32,
}

pub(super) async fn answer(workers: &Workers, words: &str) -> Flow<Said> {
    let (copy, ()) = workers.log.control.guard(workers.workdir.fresh_copy(|_| ())).await?;
    let worker = Worker::speaking(workers, speaker::DIRECT, &*workers.models.roles.main, copy.files.clone());
    let mut history = load(workers)?;
    let ending = workers.log.control.guard(converse(&worker, &copy, words, &mut history)).await;
    record_action(&copy).await?;
    history.close();
    save(workers, &history)?;
    Ok(words_of(ending?))
}

async fn converse(
    worker: &Worker<'_>,
    copy: &WorkCopy<'_>,
    words: &str,
    history: &mut History,
) -> Flow<Ending> {
    let (workers, context, window) =
        (worker.workers, worker.tool_context().await, window_of(worker.model.info().await));
    // The opening stays for good, so it holds no whole file, which would go stale.
    let task = Task::new(speaker::DIRECT, words);
    let brief =
        Brief { files: Vec::new(), task: task.clone(), ..brief_of(&workers.workdir, task, &worker.files) };
    let (toolbox, situation) = (chat_tools(workers).await?, Situation::new(words, &brief.listing, &context));
    if history.is_empty() {
        if workers.models.prefers_drafts(&worker.model).await {
            workers.log.warn(
                "a model this small can hardly call tools; `divvy chat` without --direct works with it"
                    .to_owned(),
            )?;
        }
        let fitting = toolbox.clone().offered(&situation);
        let fits = |name: &String| match name.as_str() {
            APPLY_PATCH => Quirks::of(worker.model.name()).patches,
            _ => window >= ROOMY || fitting.specs().any(|spec| spec.name == *name),
        };
        let able = toolbox.inventory(&workers.workdir.services).filter(|(_, lack)| lack.is_none());
        history.tools = able
            .map(|(spec, _)| spec.name.clone())
            .filter(|name| fits(name) && !UNLISTED.contains(&name.as_str()))
            .collect();
    }
    // With no code in sight, a model guesses at it, and then sticks to its guess.
    let named = if history.is_empty() {
        excerpts(&workers.checker, 0, &brief, &worker.files, &[])
    } else {
        Vec::new()
    };
    let mut brief = Brief {
        skills: workers.workdir.services.skills.index(window, &situation),
        excerpts: named,
        ..brief.clone()
    };
    let (attached, notes) = workers.log.read(attached);
    // In bytes: the files share about a sixth of the window.
    let room = window as usize / 2 / attached.len().max(1);
    let shown = attached.iter().filter_map(|path| Some((path, shown_file(path, &worker.files, room)?)));
    for (path, text) in shown.filter(|(_, text)| !history.holds(text)) {
        brief.task.instructions += &format!("\n\n{text}");
        brief.excerpts.retain(|(other, _)| other != path);
    }
    brief.task.inputs.clone_from(&attached);
    brief.task.instructions.extend(notes.iter().map(|note| format!("\n\n{note}")));
    if history.is_empty() {
        brief.setting += &format!("\n{}", std::mem::take(&mut history.aside));
    }
    for change in workers.log.read(|state| state.net_changes()) {
        if version(&workers.workdir.path.join(&change.path)).is_ok_and(|now| now == change.after) {
            context.note_partly_shown(&change.path);
        }
    }
    let (toolbox, overseer) =
        (toolbox.listing(&history.tools), DirectOverseer::new(worker, Some(copy), words));
    let tool_loop = worker.tool_loop(Purpose::Chat, &toolbox, &context, &overseer);
    tool_loop.go_on(&brief, history).await.map_err(|error| workers.models.stopped_by(error))
}

pub(super) async fn compact(workers: &Workers) -> Flow<String> {
    let files = workers.workdir.own_files()?.into();
    let worker = Worker::speaking(workers, speaker::DIRECT, &*workers.models.roles.main, files);
    let (mut history, overseer) = (load(workers)?, DirectOverseer::new(&worker, None, ""));
    let (toolbox, context) =
        (chat_tools(workers).await?.listing(&history.tools), worker.tool_context().await);
    let tool_loop = worker.tool_loop(Purpose::Chat, &toolbox, &context, &overseer);
    let compacting = tool_loop.compact(&mut history, &overseer.summariser);
    let compacting = compacting.map_err(|error| workers.models.stopped_by(error));
    let compaction = workers.log.control.guard(compacting).await?;
    save(workers, &history)?;
    overseer.compacted(compaction);
    Ok(if compaction.after < compaction.before { "Compacted." } else { "There was nothing to save." }
        .to_owned())
}

/// The model hears of it with the user's next words.
pub(super) fn tell(workers: &Workers, news: &str) -> Flow<()> {
    let mut history = load(workers)?;
    history.aside += news;
    save(workers, &history)
}

async fn chat_tools(workers: &Workers) -> Flow<Toolbox> {
    let toolbox = toolbox(&workers.equipment).await?.clone();
    Ok(if workers.config.explore {
        toolbox.with_errand(EXPLORE, EXPLORE_DESCRIPTION, "question")
    } else {
        toolbox
    })
}

fn load(workers: &Workers) -> Flow<History> {
    let Some(hash) = workers.log.read(|state| state.chat.as_ref()?.conversation.clone()) else {
        return Ok(History::default());
    };
    Ok(serde_json::from_slice(&workers.log.store.get(&hash)?).map_err(std::io::Error::from)?)
}

fn save(workers: &Workers, history: &History) -> Flow<()> {
    let mut json = json!(history);
    workers.log.secrets.mask_json(&mut json);
    workers.log.emit(Event::Conversed { conversation: workers.log.store.put(json.to_string().as_bytes())? })
}

impl<'a> DirectOverseer<'a> {
    fn new(worker: &'a Worker<'a>, copy: Option<&'a WorkCopy<'a>>, request: &'a str) -> Self {
        let summariser =
            worker.workers.models.metered(speaker::SUMMARISER.into(), worker.workers.models.roles.cheap());
        Self { guard: ToolGuard::new(worker, copy), summariser, request, reads: AtomicU32::new(0) }
    }

    async fn explore(&self, question: &str) -> Result<String, ToolError> {
        explore_as_tool(self.guard.worker.workers, question).await
    }
}

#[async_trait]
impl Overseer for DirectOverseer<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let is_read = call.name == "read_file" && self.guard.worker.workers.config.explore;
        let reads = if is_read { self.reads.load(Ordering::Relaxed) + 1 } else { 0 };
        self.reads.store(reads % REDIRECTED_READ, Ordering::Relaxed);
        if call.name == EXPLORE {
            return self.explore(call.text("question")).await.map(ToolOutput::Text);
        }
        if reads == REDIRECTED_READ {
            let paths = call.paths().join(", ");
            let found =
                self.explore(&format!("What in {paths} matters for this request?\n{}", self.request)).await?;
            return Ok(ToolOutput::Text(format!(
                "[After four reads in a row, explore has read this for you.]\n{found}"
            )));
        }
        match self.guard.run(call, context).await {
            Ok(ToolOutput::Text(text)) if reads == HINTED_READ => {
                Ok(ToolOutput::Text(format!("{text}\n{HINT}")))
            }
            output => output,
        }
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        self.guard.note(tool, subject, error);
    }

    fn keep(&self, history: &History) {
        // The end of the turn saves it again, and tells of any fault.
        _ = save(self.guard.worker.workers, history);
    }

    fn summariser(&self) -> Option<&dyn Model> {
        Some(&self.summariser)
    }

    fn compacted(&self, Compaction { before, after, pauses }: Compaction) {
        let workers = self.guard.worker.workers;
        _ = workers.log.emit(Event::Compacted { before, after });
        if pauses {
            let text =
                "two summaries saved little, so old turns are now dropped without one; /compact tries again";
            _ = workers.log.emit(Event::Warning { text: text.to_owned() });
        }
    }
}
