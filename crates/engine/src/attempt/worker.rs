//! Putting a model to work on a leaf, by drafts or with tools.

use std::sync::Arc;

use divvy_agent::{Brief, Ending, Overseer, Purpose, ToolLoop, window_of};
use divvy_llm_client::Model;
use divvy_task_model::{Event, Failure, FailureKind, Method};
use divvy_tools::{Situation, ToolContext, Toolbox};
use divvy_workspace::Files;

use super::Attempt;
use super::drafting::Written;
use super::targets::Targets;
use super::warden::{ASK, Warden};
use crate::briefing::{brief, named_paths};
use crate::checks::failure;
use crate::error::Flow;
use crate::excerpts::{excerpts, focused};
use crate::meter::Meter;
use crate::run::{Run, SMALL_MODEL, lock};

/// One tool answer may take about a fifth of the window, within these bounds in bytes.
const ANSWER_BYTES: (usize, usize) = (1_000, 24_000);

const REGRESSION_TEST: &str = "no test shows this bug yet, so also add one that fails without your fix";

pub(crate) struct Worker<'a> {
    pub(crate) run: &'a Run,
    pub(super) index: usize,
    /// Counted from 0.
    pub(super) attempt: u32,
    pub(crate) model: Meter<'a>,
    pub(crate) files: Arc<Files>,
}

#[derive(Default)]
pub(super) struct Work {
    /// What the model says that it did.
    pub(super) summary: String,
    /// Empty unless it drafted.
    pub(super) drafts: Vec<Written>,
    /// The hash of the file that a repair has changed.
    pub(super) repair: Option<String>,
    /// A check, and the tests that were written for it and seen to fail.
    pub(super) reproduced: Option<(String, Vec<String>)>,
}

impl<'a> Worker<'a> {
    pub(crate) fn new(run: &'a Run, index: usize, model: &'a dyn Model, files: Arc<Files>) -> Self {
        // An attempt that was cut short goes on under its own number.
        let attempt = run.read(|state| {
            state.tree[index].attempts.saturating_sub(u32::from(!state.tree[index].open_calls.is_empty()))
        });
        Self { run, index, attempt, model: Meter { run, node: run.id(index), model }, files }
    }

    /// For one who is no task, and has this name in events.
    pub(crate) fn speaking(run: &'a Run, name: &str, model: &'a dyn Model, files: Arc<Files>) -> Self {
        Self { run, index: 0, attempt: 0, model: Meter { run, node: name.to_owned(), model }, files }
    }

    /// `None` if the method has nothing to work on in this leaf.
    pub(super) async fn work(
        &self,
        attempt: &Attempt<'_>,
        method: Method,
    ) -> Flow<Option<Result<Work, Failure>>> {
        let (node, brief) = (&attempt.node, || brief(self.run, self.index, &self.files));
        let begin = || {
            let (node, model) = (node.task.id.clone(), self.model.name().to_owned());
            self.run.emit(Event::AttemptStarted { node, attempt: self.attempt + 1, method, model })?;
            attempt.restore_gain()
        };
        Ok(Some(match method {
            Method::Repair if attempt.bug().is_none() => return Ok(None),
            Method::Repair => {
                begin()?;
                // Restored work has moved the lines.
                let Some(case) = attempt.bug() else {
                    return Ok(Some(Err(failure(FailureKind::Exhausted, "there is code to write first"))));
                };
                attempt.repair(self, case).await?
            }
            Method::Draft => {
                let targets = || Targets::of(self.run, self.index, &brief(), &self.files, node);
                let Some(mut found) = targets() else { return Ok(None) };
                begin()?;
                if node.gain.is_some() {
                    found = targets().unwrap_or(found);
                }
                self.draft(brief(), node, found).await?.map(|drafts| {
                    let names: Vec<String> = drafts.iter().map(|written| written.aim.to_string()).collect();
                    Work { summary: format!("Wrote {}.", names.join(", ")), drafts, ..Work::default() }
                })
            }
            _ => {
                begin()?;
                self.work_with_tools(attempt, brief()).await?
            }
        }))
    }

    async fn work_with_tools(&self, attempt: &Attempt<'_>, mut brief: Brief) -> Flow<Result<Work, Failure>> {
        if attempt.bug().is_some_and(|case| case.bug.failing.is_empty() && !case.check.tests.is_empty()) {
            brief.task.constraints.push(REGRESSION_TEST.to_owned());
        }
        let is_new = |path: &String| {
            divvy_syntax::is_source(path)
                && !self.files.exists(path)
                && brief.listing.iter().all(|known| !known.ends_with(path))
        };
        // Else a model may only run the new code in a shell.
        let new = brief
            .task
            .outputs
            .iter()
            .cloned()
            .chain(named_paths(&brief.task.instructions))
            .find(|path| is_new(path) && !path.contains('*'));
        brief
            .task
            .constraints
            .extend(new.map(|path| format!("{path} does not exist yet; write_file creates a file")));
        let result = match self.use_tools(&brief, Some(attempt)).await? {
            Ending::Finished(summary) => Ok(summary),
            Ending::GaveUp(why) => Err(failure(FailureKind::GaveUp, format!("the model gave up: {why}"))),
            Ending::OutOfSteps => Err(failure(
                FailureKind::OutOfSteps,
                "it used up its steps without calling finish (--max-steps)",
            )),
            Ending::Unreadable(why) => {
                lock(&self.run.methods).does_better_without_tools = true;
                Err(failure(FailureKind::Unreadable, why))
            }
            Ending::TooLarge => Err(too_large()),
        };
        Ok(result.map(|summary| Work { summary, ..Work::default() }))
    }

    pub(super) async fn is_large(&self) -> bool {
        self.model.info().await.parameters.is_some_and(|size| size >= SMALL_MODEL)
    }

    pub(crate) async fn answer(&self, brief: &Brief) -> Flow<Ending> {
        self.use_tools(brief, None).await
    }

    /// With no attempt, it answers a question. All that the model started has ended when this returns.
    async fn use_tools(&self, brief: &Brief, attempt: Option<&Attempt<'_>>) -> Flow<Ending> {
        let purpose = if attempt.is_some() { Purpose::Work } else { Purpose::Answer };
        let Self { run, model, files, .. } = self;
        let context = self.tool_context().await;
        let all = crate::equipment::toolbox(run).await?;
        let task = [&brief.above.join("\n"), &brief.task.instructions, &brief.task.inputs.join(" ")]
            .map(String::as_str)
            .join("\n");
        let situation = Situation::new(&task, &brief.listing, &context);
        let toolbox = match purpose {
            Purpose::Answer => all.read_only(),
            _ if self.may_ask() => {
                all.clone().with_errand(ASK, "Ask the user, if only they can know.", "question")
            }
            _ => all.clone(),
        };
        let toolbox = &toolbox.offered(&situation);
        let skills = run.services.skills.index(window_of(model.info().await), &situation);
        let lines = match attempt {
            Some(attempt) => attempt.suspect_lines().await?,
            None => Vec::new(),
        };
        let brief = focused(brief.clone(), &lines);
        let brief = &Brief { skills, excerpts: excerpts(run, self.index, &brief, files, &lines), ..brief };
        let warden = Warden::new(self, attempt.map(|attempt| &attempt.bench)).leading(attempt);
        self.tool_loop(purpose, toolbox, &context, &warden)
            .run(brief)
            .await
            .map_err(|error| run.stopped_by(error))
    }

    fn may_ask(&self) -> bool {
        let config = self.run.config();
        config.guided || (config.attended && self.run.read(|state| state.chat.is_some()))
    }

    pub(crate) async fn tool_context(&self) -> ToolContext {
        let Self { run, model, files, .. } = self;
        let limit = (window_of(model.info().await) as usize * 3 / 5).clamp(ANSWER_BYTES.0, ANSWER_BYTES.1);
        ToolContext::new(files.clone(), run.shell.scope(files.root()), limit)
            .with_services(run.services.clone())
    }

    pub(crate) fn tool_loop<'l>(
        &'l self,
        purpose: Purpose,
        toolbox: &'l Toolbox,
        context: &'l ToolContext,
        overseer: &'l dyn Overseer,
    ) -> ToolLoop<'l> {
        let (format, max_steps) = (self.run.config().action_format, self.run.config().max_steps);
        let sampling = self.run.sampling(self.index, self.attempt);
        ToolLoop { model: &self.model, toolbox, context, purpose, format, max_steps, sampling, overseer }
    }

    pub(crate) fn note_call(&self, tool: &str, subject: &str, error: Option<&str>) {
        _ = self.run.emit(Event::ToolCalled {
            node: self.model.node.clone(),
            tool: tool.chars().take(60).collect(),
            subject: subject.into(),
            error: error.map(|error| error.lines().next().unwrap_or_default().to_owned()),
        });
    }
}

pub(super) fn too_large() -> Failure {
    failure(
        FailureKind::TooLarge,
        "the task does not fit the model's window; load the model with a larger one",
    )
}
