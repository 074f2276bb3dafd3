//! A model at work on one task, and the tool loop as it is set up for that.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use divvy_agent::{Brief, Ending, Overseer, Purpose, Sampling, ToolLoop, window_of};
use divvy_llm_client::{Model, Quirks};
use divvy_task_model::{Event, SuspectLine};
use divvy_tools::{Situation, ToolContext, Toolbox};
use divvy_workspace::Files;

use crate::checks::checker::Checker;
use crate::config::Config;
use crate::context::excerpts::{excerpts, focused};
use crate::error::Flow;
use crate::models::meter::Meter;
use crate::models::roles::Models;
use crate::person::Person;
use crate::storage::log::Log;
use crate::tool_use::commands::publisher;
use crate::tool_use::equipment::{Equipment, toolbox};
use crate::workdir::root::Workdir;

/// One tool answer may take about a fifth of the window, within these bounds in bytes.
const ANSWER_BYTES: (usize, usize) = (1_000, 24_000);

pub(super) const ASK: &str = "ask";
pub(crate) const APPLY_PATCH: &str = "apply_patch";

/// What planning, attempts and chats all need.
pub(crate) struct Workers {
    pub(crate) config: Arc<Config>,
    pub(crate) log: Arc<Log>,
    pub(crate) workdir: Arc<Workdir>,
    pub(crate) checker: Checker,
    pub(crate) models: Models,
    pub(crate) person: Person,
    pub(crate) equipment: Equipment,
}

impl Workers {
    /// The model that plans, with its calls put down to this node.
    pub(crate) fn planner_for(&self, index: usize) -> Meter<'_> {
        self.models.metered(self.log.id(index), &*self.models.roles.planner)
    }
}

pub(crate) struct Worker<'a> {
    pub(crate) workers: &'a Workers,
    pub(crate) index: usize,
    /// Counted from 0.
    pub(crate) attempt: u32,
    pub(crate) model: Meter<'a>,
    pub(crate) files: Arc<Files>,
    /// How many of its task's hints it has been told.
    hints: AtomicUsize,
}

impl<'a> Worker<'a> {
    pub(crate) fn new(workers: &'a Workers, index: usize, model: &'a dyn Model, files: Arc<Files>) -> Self {
        // An attempt that was cut short goes on under its own number.
        let (attempt, hints) = workers.log.read(|state| {
            let node = &state.tree[index];
            (node.attempts.saturating_sub(u32::from(!node.open_calls.is_empty())), node.hints.len().into())
        });
        Self { index, attempt, hints, ..Self::speaking(workers, &workers.log.id(index), model, files) }
    }

    /// For one who is no task, and has this name in events.
    pub(crate) fn speaking(
        workers: &'a Workers,
        name: &str,
        model: &'a dyn Model,
        files: Arc<Files>,
    ) -> Self {
        let model = workers.models.metered(name.to_owned(), model);
        Self { workers, index: 0, attempt: 0, model, files, hints: usize::MAX.into() }
    }

    /// Those that a person has given since the last look.
    pub(crate) fn new_hints(&self) -> Vec<String> {
        let all = self.workers.log.read(|state| state.tree[self.index].hints.clone());
        let told = self.hints.fetch_max(all.len(), Ordering::Relaxed);
        all.into_iter().skip(told).collect()
    }

    /// `lines` are the likeliest to hold a bug. All that the model started has ended when this returns.
    pub(crate) async fn use_tools(
        &self,
        purpose: Purpose,
        brief: &Brief,
        lines: &[SuspectLine],
        overseer: &dyn Overseer,
    ) -> Flow<Ending> {
        let context = self.tool_context().await;
        let (toolbox, skills) = self.offer(purpose, brief, &context).await?;
        let brief = focused(brief.clone(), lines);
        let excerpts = excerpts(&self.workers.checker, self.index, &brief, &self.files, lines);
        let (tool_loop, brief) =
            (self.tool_loop(purpose, &toolbox, &context, overseer), Brief { skills, excerpts, ..brief });
        tool_loop.run(&brief).await.map_err(|error| self.workers.models.stopped_by(error))
    }

    /// The tools that suit the task, and the index of the skills.
    pub(crate) async fn offer(
        &self,
        purpose: Purpose,
        brief: &Brief,
        context: &ToolContext,
    ) -> Flow<(Toolbox, String)> {
        let model = &self.model;
        let all = toolbox(&self.workers.equipment).await?;
        let task = [&brief.above.join("\n"), &brief.task.instructions, &brief.task.inputs.join(" ")]
            .map(String::as_str)
            .join("\n");
        let situation = Situation::new(&task, &brief.listing, context);
        let toolbox = match purpose {
            Purpose::Answer => all.read_only(),
            _ if self.may_ask() => {
                all.clone().with_errand(ASK, "Ask the user, if only they can know.", "question")
            }
            _ => all.clone(),
        };
        let toolbox = toolbox.offered(&situation);
        let toolbox =
            if Quirks::of(model.name()).patches { toolbox.also_listing(APPLY_PATCH) } else { toolbox };
        let skills = self.workers.workdir.services.skills.index(window_of(model.info().await), &situation);
        Ok((toolbox, skills))
    }

    fn may_ask(&self) -> bool {
        let config = &self.workers.config;
        config.guided || (config.attended && self.workers.log.read(|state| state.chat.is_some()))
    }

    pub(crate) async fn tool_context(&self) -> ToolContext {
        let (Self { model, files, .. }, workdir) = (self, &self.workers.workdir);
        let limit = (window_of(model.info().await) as usize * 3 / 5).clamp(ANSWER_BYTES.0, ANSWER_BYTES.1);
        ToolContext::new(files.clone(), workdir.shell.scope(files.root()).sparing_packages(), limit)
            .with_services(workdir.services.clone())
            .with_audience(publisher(self.workers.log.clone(), model.node.clone()))
    }

    pub(crate) fn tool_loop<'l>(
        &'l self,
        purpose: Purpose,
        toolbox: &'l Toolbox,
        context: &'l ToolContext,
        overseer: &'l dyn Overseer,
    ) -> ToolLoop<'l> {
        let (format, max_steps) = (self.workers.config.action_format, self.workers.config.max_steps);
        // A model is trained in such a loop at its own temperature, which its server knows.
        let temperature = self.workers.config.temperature;
        let sampling = Sampling { temperature, ..self.workers.models.sampling(self.index, self.attempt) };
        ToolLoop { model: &self.model, toolbox, context, purpose, format, max_steps, sampling, overseer }
    }

    pub(crate) fn note_call(&self, tool: &str, subject: &str, error: Option<&str>) {
        _ = self.workers.log.emit(Event::ToolCalled {
            node: self.model.node.clone(),
            tool: tool.chars().take(60).collect(),
            subject: subject.into(),
            error: error.map(|error| error.lines().next().unwrap_or_default().to_owned()),
        });
    }
}
