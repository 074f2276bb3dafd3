//! Stands between the tool loop and each call.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use divvy_agent::{Lead, Overseer};
use divvy_task_model::{FileChange, FileKind, Topic, Version};
use divvy_tools::{Call, Permission, ToolContext, ToolError, ToolOutput};

use super::{Attempt, Worker};
use crate::bench::Bench;
use crate::briefing::without_flags;
use crate::error::Flow;
use crate::protection::shield;
use crate::revisions::revisions;
use crate::storage::patch;
use crate::{confinement, in_place, person};

pub(super) const ASK: &str = "ask";
/// These say what they write before they do.
const ANNOUNCING: &[&str] = &["write_file", "edit_file"];

pub(crate) struct Warden<'a> {
    pub(crate) worker: &'a Worker<'a>,
    /// `None` for a question.
    bench: Option<&'a Bench<'a>>,
    /// The attempt whose checks follow each edit.
    attempt: Option<&'a Attempt<'a>>,
    has_edited: AtomicBool,
}

impl<'a> Warden<'a> {
    pub(crate) fn new(worker: &'a Worker<'a>, bench: Option<&'a Bench<'a>>) -> Self {
        Self { worker, bench, attempt: None, has_edited: false.into() }
    }

    pub(super) fn leading(self, attempt: Option<&'a Attempt<'a>>) -> Self {
        Self { attempt, ..self }
    }
}

#[async_trait]
impl Overseer for Warden<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.worker.run.control.or_halt(self.run_checked(call, context).await).await
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        self.has_edited.fetch_or(error.is_none() && ANNOUNCING.contains(&tool), Ordering::Relaxed);
        self.worker.note_call(tool, subject, error);
    }

    async fn lead(&self) -> Lead {
        match self.attempt.filter(|_| self.has_edited.swap(false, Ordering::Relaxed)) {
            Some(attempt) => self.worker.run.control.or_halt(attempt.lead().await).await,
            None => Lead::Nothing,
        }
    }
}

impl Warden<'_> {
    async fn run_checked(&self, call: &Call, context: &ToolContext) -> Flow<Result<ToolOutput, ToolError>> {
        let Worker { run, files, .. } = self.worker;
        if call.name == ASK && !call.is_plug_in {
            let question = call.arguments["question"].as_str().unwrap_or_default();
            return Ok(Ok(ToolOutput::Text(person::ask(run, self.worker.index, question).await?)));
        }
        if let Some(why) = self.refusal(call, context).await? {
            return Ok(Err(ToolError(format!("refused: {}", without_flags(&why)))));
        }
        let Some(bench) = self.bench else { return Ok(call.run(context).await) };
        if ["review_diff", "git_status", "git_diff"].contains(&call.name.as_str()) {
            context.set_revisions(revisions(&run.store, &bench.changes(run, files, &[]).await?)?);
        }
        let is_silent = !call.is_read_only() && !ANNOUNCING.contains(&call.name.as_str());
        match bench.in_place && (is_silent || context.has_background()) {
            true => {
                in_place::watched(run, bench, files, || context.has_background(), call.run(context)).await
            }
            false => Ok(call.run(context).await),
        }
    }

    async fn refusal(&self, call: &Call, context: &ToolContext) -> Flow<Option<String>> {
        let Worker { run, files, model, .. } = self.worker;
        if let Some(command) = call.command() {
            return confinement::refusal(run, &model.node, command).await;
        }
        let paths: Vec<String> = call.paths().flat_map(|path| files.resolve(path)).collect();
        let subjects: Vec<String> =
            paths.iter().cloned().chain(call.arguments["url"].as_str().map(str::to_owned)).collect();
        let described = || format!("{} {}", call.name, call.arguments);
        let (topic, subject) = match run.permissions.of_paths(&call.name, &subjects) {
            Permission::Denied(why) => return Ok(Some(why)),
            Permission::Open if call.is_plug_in => (Topic::PlugIn, described()),
            _ if call.is_read_only() || call.is_plug_in => return Ok(None),
            permission => match paths.iter().find_map(|path| shield(run, path)) {
                None if permission == Permission::Open && run.is_direct() && !run.config().yolo => {
                    let Some(preview) = self.preview(call, context).await? else { return Ok(None) };
                    (Topic::Write, if preview.is_empty() { described() } else { preview })
                }
                shielded => return Ok(shielded),
            },
        };
        confinement::ask_leave(run, &model.node, topic, subject).await
    }

    /// The call as a patch, which is empty if it cannot be told. `None` for one that will fail by itself.
    async fn preview(&self, call: &Call, context: &ToolContext) -> Flow<Option<String>> {
        let Worker { run, files, .. } = self.worker;
        if !ANNOUNCING.contains(&call.name.as_str()) {
            return Ok(Some(String::new()));
        }
        let Ok(writes) = call.rehearse(context).await else { return Ok(None) };
        let version =
            |content: &[u8]| run.store.put(content).map(|hash| Version { hash, kind: FileKind::File });
        let mut changes = Vec::new();
        for (path, content) in writes {
            let before = files.read(&path).ok().map(|old| version(&old)).transpose()?;
            changes.push(FileChange { path, before, after: Some(version(&content)?) });
        }
        Ok(Some(patch(&changes, &run.store)?))
    }
}
