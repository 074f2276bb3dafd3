//! One agent with one conversation, which works in the workspace itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use divvy_agent::{Brief, Compaction, Ending, History, Overseer, Purpose, window_of};
use divvy_llm_client::Model;
use divvy_task_model::{Event, Task, speaker};
use divvy_tools::{Call, Situation, ToolContext, ToolError, ToolOutput, Toolbox};
use divvy_workspace::version;
use serde_json::json;

use crate::attempt::{Warden, Worker};
use crate::bench::Bench;
use crate::briefing::brief_of;
use crate::error::Flow;
use crate::excerpts::excerpts;
use crate::explore::{self, explore, words_of};
use crate::meter::Meter;
use crate::run::Run;
use crate::{equipment, in_place};

/// From this window, every tool that can work is listed. Below it, those that fit the first request.
const ROOMY: u32 = 16_000;
/// Plain words end a turn.
const UNLISTED: &[&str] = &["finish", "give_up", "review_diff"];
/// Plain reads in a row.
const HINTED_READ: u32 = 3;
const REDIRECTED_READ: u32 = 5;
const HINT: &str = "[To search several files, call explore. It keeps them out of this conversation.]";

struct Partner<'a> {
    warden: Warden<'a>,
    summariser: Meter<'a>,
    request: &'a str,
    reads: AtomicU32,
}

pub(super) async fn answer(run: &Arc<Run>, words: &str) -> Flow<Result<String, String>> {
    let (bench, ()) = run.control.guard(run.fresh_bench(|_| ())).await?;
    let files = Arc::new(in_place::noted(run, run.files(&bench.root)?));
    let (worker, mut history) =
        (Worker::speaking(run, speaker::DIRECT, &*run.engine.model, files.clone()), load(run)?);
    let ending = run.control.guard(converse(&worker, &bench, words, &mut history)).await;
    in_place::record_action(run, &bench, &files).await?;
    history.close();
    save(run, &history)?;
    Ok(words_of(ending?))
}

async fn converse(
    worker: &Worker<'_>,
    bench: &Bench<'_>,
    words: &str,
    history: &mut History,
) -> Flow<Ending> {
    let (run, context, window) =
        (worker.run, worker.tool_context().await, window_of(worker.model.info().await));
    // The opening stays for good, so it holds no whole file, which would go stale.
    let brief =
        Brief { files: Vec::new(), ..brief_of(run, Task::new(speaker::DIRECT, words), &worker.files) };
    let (toolbox, situation) = (toolbox(run).await?, Situation::new(words, &brief.listing, &context));
    if history.is_empty() {
        if run.prefers_drafts(worker.model.info().await) {
            run.warn(
                "a model this small can hardly call tools; `divvy chat` without --direct works with it"
                    .to_owned(),
            )?;
        }
        let fitting = toolbox.clone().offered(&situation);
        let fits = |name: &String| window >= ROOMY || fitting.specs().any(|spec| spec.name == *name);
        let able = toolbox.inventory(&run.services).filter(|(_, lack)| lack.is_none());
        history.tools = able
            .map(|(spec, _)| spec.name.clone())
            .filter(|name| fits(name) && !UNLISTED.contains(&name.as_str()))
            .collect();
    }
    // With no code in sight, a model guesses at it, and then sticks to its guess.
    let named = if history.is_empty() { excerpts(run, 0, &brief, &worker.files, &[]) } else { Vec::new() };
    let brief =
        Brief { skills: run.services.skills.index(window, &situation), excerpts: named, ..brief.clone() };
    for change in run.read(|state| state.net_changes()) {
        if version(&run.workspace.join(&change.path)).is_ok_and(|now| now == change.after) {
            context.note_partly_shown(&change.path);
        }
    }
    let (toolbox, partner) = (toolbox.listing(&history.tools), Partner::new(worker, Some(bench), words));
    let tool_loop = worker.tool_loop(Purpose::Chat, &toolbox, &context, &partner);
    tool_loop.go_on(&brief, history).await.map_err(|error| run.stopped_by(error))
}

pub(super) async fn compact(run: &Run) -> Flow<String> {
    let worker =
        Worker::speaking(run, speaker::DIRECT, &*run.engine.model, run.files(&run.workspace)?.into());
    let (mut history, partner) = (load(run)?, Partner::new(&worker, None, ""));
    let (toolbox, context) = (toolbox(run).await?.listing(&history.tools), worker.tool_context().await);
    let tool_loop = worker.tool_loop(Purpose::Chat, &toolbox, &context, &partner);
    let compacting = async {
        tool_loop.compact(&mut history, &partner.summariser).await.map_err(|error| run.stopped_by(error))
    };
    let compaction = run.control.guard(compacting).await?;
    save(run, &history)?;
    partner.compacted(compaction);
    Ok(if compaction.after < compaction.before { "Compacted." } else { "There was nothing to save." }
        .to_owned())
}

/// The model hears of it with the user's next words.
pub(super) fn tell(run: &Run, news: &str) -> Flow<()> {
    let mut history = load(run)?;
    history.aside += news;
    save(run, &history)
}

async fn toolbox(run: &Run) -> Flow<Toolbox> {
    let toolbox = equipment::toolbox(run).await?.clone();
    Ok(if run.config().explore {
        toolbox.with_errand(explore::TOOL, explore::DESCRIPTION, "question")
    } else {
        toolbox
    })
}

fn load(run: &Run) -> Flow<History> {
    let Some(hash) = run.read(|state| state.chat.as_ref()?.conversation.clone()) else {
        return Ok(History::default());
    };
    Ok(serde_json::from_slice(&run.store.get(&hash)?).map_err(std::io::Error::from)?)
}

fn save(run: &Run, history: &History) -> Flow<()> {
    let mut json = json!(history);
    run.recorder().redact(&mut json);
    run.emit(Event::Conversed { conversation: run.store.put(json.to_string().as_bytes())? })
}

impl<'a> Partner<'a> {
    fn new(worker: &'a Worker<'a>, bench: Option<&'a Bench<'a>>, request: &'a str) -> Self {
        let summariser =
            Meter { run: worker.run, node: speaker::SUMMARISER.into(), model: worker.run.engine.cheap() };
        Self { warden: Warden::new(worker, bench), summariser, request, reads: AtomicU32::new(0) }
    }

    async fn explore(&self, question: &str) -> Result<String, ToolError> {
        let run = self.warden.worker.run;
        run.control.or_halt(explore(run, question).await).await.map_err(ToolError)
    }
}

#[async_trait]
impl Overseer for Partner<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let is_read = call.name == "read_file" && self.warden.worker.run.config().explore;
        let reads = if is_read { self.reads.load(Ordering::Relaxed) + 1 } else { 0 };
        self.reads.store(reads % REDIRECTED_READ, Ordering::Relaxed);
        if call.name == explore::TOOL {
            return self
                .explore(call.arguments["question"].as_str().unwrap_or_default())
                .await
                .map(ToolOutput::Text);
        }
        if reads == REDIRECTED_READ {
            let paths = call.paths().collect::<Vec<_>>().join(", ");
            let found =
                self.explore(&format!("What in {paths} matters for this request?\n{}", self.request)).await?;
            return Ok(ToolOutput::Text(format!(
                "[After four reads in a row, explore has read this for you.]\n{found}"
            )));
        }
        match self.warden.run(call, context).await {
            Ok(ToolOutput::Text(text)) if reads == HINTED_READ => {
                Ok(ToolOutput::Text(format!("{text}\n{HINT}")))
            }
            output => output,
        }
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        self.warden.note(tool, subject, error);
    }

    fn keep(&self, history: &History) {
        // The end of the turn saves it again, and tells of any fault.
        _ = save(self.warden.worker.run, history);
    }

    fn summariser(&self) -> Option<&dyn Model> {
        Some(&self.summariser)
    }

    fn compacted(&self, Compaction { before, after, pauses }: Compaction) {
        let run = self.warden.worker.run;
        _ = run.emit(Event::Compacted { before, after });
        if pauses {
            let text =
                "two summaries saved little, so old turns are now dropped without one; /compact tries again";
            _ = run.emit(Event::Warning { text: text.to_owned() });
        }
    }
}
