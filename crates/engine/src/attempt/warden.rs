//! Stands between the tool loop and each call.

use async_trait::async_trait;
use divvy_agent::Overseer;
use divvy_task_model::Event;
use divvy_tools::{Call, Permission, ToolContext, ToolError, ToolOutput};

use super::Worker;
use crate::bench::Bench;
use crate::error::{Flow, Stop};
use crate::protection::shield;
use crate::revisions::revisions;
use crate::{confinement, in_place};

/// These say what they write before they do.
const ANNOUNCING: &[&str] = &["write_file", "edit_file"];

pub(super) struct Warden<'a> {
    pub(super) worker: &'a Worker<'a>,
    /// `None` for a question.
    pub(super) bench: Option<&'a Bench<'a>>,
}

#[async_trait]
impl Overseer for Warden<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        match self.run_checked(call, context).await {
            Ok(output) => return output,
            Err(Stop::Fatal(error)) => _ = self.worker.run.control.halt(Err(error)),
            Err(Stop::Halted) => {}
        }
        // The halt drops this call's step.
        std::future::pending().await
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        _ = self.worker.run.emit(Event::ToolCalled {
            node: self.worker.model.node.clone(),
            tool: tool.chars().take(60).collect(),
            subject: subject.into(),
            error: error.map(|error| error.lines().next().unwrap_or_default().to_owned()),
        });
    }
}

impl Warden<'_> {
    async fn run_checked(&self, call: &Call, context: &ToolContext) -> Flow<Result<ToolOutput, ToolError>> {
        let Worker { run, files, .. } = self.worker;
        if let Some(why) = self.refusal(call).await? {
            return Ok(Err(ToolError(format!("refused: {why}"))));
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

    async fn refusal(&self, call: &Call) -> Flow<Option<String>> {
        let Worker { run, files, model, .. } = self.worker;
        if let Some(command) = call.command() {
            return confinement::refusal(run, &model.node, command).await;
        }
        let paths: Vec<String> = call.paths().flat_map(|path| files.resolve(path)).collect();
        let subjects: Vec<String> =
            paths.iter().cloned().chain(call.arguments["url"].as_str().map(str::to_owned)).collect();
        Ok(match run.permissions.of_paths(&call.name, &subjects) {
            Permission::Denied(why) => Some(why),
            Permission::Open if call.is_plug_in => {
                confinement::plug_in_refusal(run, &model.node, call).await?
            }
            _ if call.is_read_only() || call.is_plug_in => None,
            _ => paths.iter().find_map(|path| shield(run, path)),
        })
    }
}
