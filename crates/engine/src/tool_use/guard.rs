//! Stands between the tool loop and each call.

use async_trait::async_trait;
use divvy_agent::Overseer;
use divvy_analysis::revisions;
use divvy_task_model::{FileChange, FileKind, Topic, Version};
use divvy_tools::{Call, Permission, ToolContext, ToolError, ToolOutput};

use crate::context::briefing::without_flags;
use crate::error::Flow;
use crate::person::Leave;
use crate::storage::diff::patch;
use crate::tool_use::worker::{ASK, Worker};
use crate::workdir::confinement::leave_to_run;
use crate::workdir::copies::WorkCopy;
use crate::workdir::in_place::watched;
use crate::workdir::review::why_protected;

/// These say what they write before they do.
pub(crate) const ANNOUNCING: &[&str] = &["write_file", "edit_file"];

pub(crate) struct ToolGuard<'a> {
    pub(crate) worker: &'a Worker<'a>,
    /// `None` for a question.
    copy: Option<&'a WorkCopy<'a>>,
}

impl<'a> ToolGuard<'a> {
    pub(crate) fn new(worker: &'a Worker<'a>, copy: Option<&'a WorkCopy<'a>>) -> Self {
        Self { worker, copy }
    }
}

#[async_trait]
impl Overseer for ToolGuard<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.worker.workers.log.control.or_halt(self.run_checked(call, context).await).await
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        self.worker.note_call(tool, subject, error);
    }
}

impl ToolGuard<'_> {
    async fn run_checked(&self, call: &Call, context: &ToolContext) -> Flow<Result<ToolOutput, ToolError>> {
        let Worker { workers, files, .. } = self.worker;
        if call.name == ASK && !call.is_plug_in {
            let question = call.arguments["question"].as_str().unwrap_or_default();
            return Ok(Ok(ToolOutput::Text(workers.person.ask(self.worker.index, question).await?)));
        }
        if let Leave::Refused(why) = self.leave(call, context).await? {
            return Ok(Err(ToolError(format!("refused: {}", without_flags(&why)))));
        }
        let Some(copy) = self.copy else { return Ok(call.run(context).await) };
        if ["review_diff", "git_status", "git_diff"].contains(&call.name.as_str()) {
            context.set_revisions(revisions(&workers.log.store, &copy.changes(files, &[]).await?)?);
        }
        let is_silent = !call.is_read_only() && !ANNOUNCING.contains(&call.name.as_str());
        match copy.in_place && (is_silent || context.has_background()) {
            true => {
                watched(&workers.workdir, copy, files, || context.has_background(), call.run(context)).await
            }
            false => Ok(call.run(context).await),
        }
    }

    async fn leave(&self, call: &Call, context: &ToolContext) -> Flow<Leave> {
        let Worker { workers, files, model, .. } = self.worker;
        if let Some(command) = call.command() {
            return leave_to_run(&workers.workdir, &workers.person, &model.node, command).await;
        }
        let paths: Vec<String> = call.paths().flat_map(|path| files.resolve(path)).collect();
        let subjects: Vec<String> =
            paths.iter().cloned().chain(call.arguments["url"].as_str().map(str::to_owned)).collect();
        let described = || format!("{} {}", call.name, call.arguments);
        let (topic, subject) = match workers.workdir.permissions.of_paths(&call.name, &subjects) {
            Permission::Denied(why) => return Ok(Leave::Refused(why)),
            Permission::Open if call.is_plug_in => (Topic::PlugIn, described()),
            _ if call.is_read_only() || call.is_plug_in => return Ok(Leave::Given),
            permission => match paths.iter().find_map(|path| why_protected(&workers.workdir, path)) {
                None if permission == Permission::Open && workers.log.is_direct() && !workers.config.yolo => {
                    let Some(preview) = self.preview(call, context).await? else { return Ok(Leave::Given) };
                    (Topic::Write, if preview.is_empty() { described() } else { preview })
                }
                why => return Ok(why.map_or(Leave::Given, Leave::Refused)),
            },
        };
        workers.person.ask_leave(&model.node, topic, subject).await
    }

    /// The call as a patch, which is empty if it cannot be told. `None` for one that will fail by itself.
    async fn preview(&self, call: &Call, context: &ToolContext) -> Flow<Option<String>> {
        let Worker { workers, files, .. } = self.worker;
        if !ANNOUNCING.contains(&call.name.as_str()) {
            return Ok(Some(String::new()));
        }
        let Ok(writes) = call.rehearse(context).await else { return Ok(None) };
        let version = |content: &[u8]| {
            workers.log.store.put(content).map(|hash| Version { hash, kind: FileKind::File })
        };
        let mut changes = Vec::new();
        for (path, content) in writes {
            let before = files.read(&path).ok().map(|old| version(&old)).transpose()?;
            changes.push(FileChange { path, before, after: Some(version(&content)?) });
        }
        Ok(Some(patch(&changes, &workers.log.store)?))
    }
}
