//! Stands between the tool loop and each call.

use async_trait::async_trait;
use divvy_agent::Overseer;
use divvy_analysis::revisions;
use divvy_methods::without_flags;
use divvy_task_model::{FileChange, FileKind, Topic, Version};
use divvy_tools::{Call, Permission, ToolContext, ToolError, ToolOutput};
use divvy_workspace::patch;
use itertools::Itertools;
use parking_lot::Mutex;

use crate::context::guidance::package_guidance;
use crate::error::Flow;
use crate::hooks::after_edit;
use crate::person::Leave;
use crate::tool_use::packages::guarding_packages;
use crate::tool_use::worker::{ASK, Worker};
use crate::workdir::confinement::{leave_to_run, note_refusals};
use crate::workdir::copies::WorkCopy;
use crate::workdir::in_place::watched;
use crate::workdir::protection::why_protected;
use crate::workdir::unsaved::why_unsaved;

/// These tell the journal of each write before they make it.
const ANNOUNCING: &[&str] = &["write_file", "edit_file"];

pub(crate) struct ToolGuard<'a> {
    pub(crate) worker: &'a Worker<'a>,
    /// `None` for a question.
    copy: Option<&'a WorkCopy<'a>>,
    /// The project's rules that the model has been shown.
    guidance: Mutex<String>,
}

impl<'a> ToolGuard<'a> {
    pub(crate) fn new(worker: &'a Worker<'a>, copy: Option<&'a WorkCopy<'a>>) -> Self {
        Self { worker, copy, guidance: Mutex::default() }
    }

    pub(crate) fn knowing(self, guidance: &str) -> Self {
        Self { guidance: Mutex::new(guidance.to_owned()), ..self }
    }
}

#[async_trait]
impl Overseer for ToolGuard<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        match self.worker.workers.log.control.or_halt(self.run_checked(call, context).await).await? {
            ToolOutput::Text(text) => {
                let hints: String =
                    self.worker.new_hints().iter().map(|hint| format!("\n[The user says: {hint}]")).collect();
                Ok(ToolOutput::Text(text + &self.new_guidance(call) + &hints))
            }
            output => Ok(output),
        }
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        self.worker.note_call(tool, subject, error);
    }
}

impl ToolGuard<'_> {
    async fn run_checked(&self, call: &Call, context: &ToolContext) -> Flow<Result<ToolOutput, ToolError>> {
        let Worker { workers, files, .. } = self.worker;
        if call.name == ASK && !call.is_plug_in {
            return Ok(Ok(ToolOutput::Text(
                workers.person.ask(self.worker.index, call.text("question")).await?,
            )));
        }
        if let Leave::Refused(why) = self.leave(call, context).await? {
            return Ok(Err(ToolError(format!("refused: {}", without_flags(&why)))));
        }
        let Some(copy) = self.copy else { return Ok(call.run(context).await) };
        if ["review_diff", "git_status", "git_diff"].contains(&call.name.as_str()) {
            context.set_revisions(revisions(&workers.log.store, &copy.changes(&[]).await?)?);
        }
        let is_silent = !call.is_read_only() && !ANNOUNCING.contains(&call.name.as_str());
        let running = guarding_packages(copy, call, context);
        let output = match copy.in_place && (is_silent || context.has_background()) {
            true => watched(copy, || context.has_background(), running).await??,
            false => running.await?,
        };
        let mut remarks = self.ask_about_hosts().await?;
        if call.is_edit() && output.is_ok() && !workers.config.after_edit.is_empty() {
            let paths: Vec<String> = call.paths().flat_map(|path| files.resolve(path)).collect();
            let hooks = after_edit(&workers.workdir, files, &paths);
            remarks += &match copy.in_place {
                true => watched(copy, || context.has_background(), hooks).await??,
                false => hooks.await?,
            };
            // A hook that has reformatted a file must not bar the next edit of it.
            paths.iter().for_each(|path| context.note_partly_shown(path));
        }
        if let Some(command) = call.command().map(str::to_owned) {
            let restored = copy.with(move |copy| copy.after_command(&command)).await?;
            if !restored.is_empty() {
                let names = restored.iter().take(10).cloned().join(", ");
                remarks += &format!(
                    "\n[No commit holds these as the user has them, so divvy has put them back: {names}]"
                );
            }
        }
        Ok(output.map(|output| match output {
            ToolOutput::Text(text) => ToolOutput::Text(text + &remarks),
            other => other,
        }))
    }

    /// About those that a command has failed to reach. Gives words for the model.
    async fn ask_about_hosts(&self) -> Flow<String> {
        let (workers, mut words) = (self.worker.workers, String::new());
        for host in note_refusals(&workers.workdir)?.into_iter().filter(|_| workers.config.attended) {
            if workers.person.asked_hosts.lock().insert(host.clone())
                && workers.person.request(&self.worker.model.node, Topic::Host, host.clone()).await?.is_yes()
            {
                workers.workdir.shell.allow_host(&host);
                words += &format!("\n[The user has now allowed {host}. Run the command again.]");
            }
        }
        Ok(words)
    }

    /// The rules of a package that the call has entered.
    fn new_guidance(&self, call: &Call) -> String {
        let (files, mut known) = (&self.worker.files, self.guidance.lock());
        let paths: Vec<String> = call.paths().flat_map(|path| files.resolve(path)).collect();
        let new: String = package_guidance(&paths, files).filter(|rules| !known.contains(rules)).collect();
        known.push_str(&new);
        new
    }

    async fn leave(&self, call: &Call, context: &ToolContext) -> Flow<Leave> {
        let Worker { workers, files, model, .. } = self.worker;
        if let Some(command) = call.command() {
            return leave_to_run(&workers.workdir, &workers.person, &model.node, command).await;
        }
        let may_leave = !call.is_edit() && !["search_files", "finish"].contains(&call.name.as_str());
        if may_leave && workers.log.secrets.are_in(&call.arguments.to_string()) {
            return Ok(Leave::Refused("it would send a secret away".to_owned()));
        }
        let paths: Vec<String> = call.paths().flat_map(|path| files.resolve(path)).collect();
        for path in paths.iter().filter(|_| !call.is_read_only() && workers.log.is_direct()) {
            if let Some(why) = why_unsaved(&workers.workdir, path).await {
                return Ok(Leave::Refused(why));
            }
        }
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
        if !call.is_edit() {
            return Ok(Some(String::new()));
        }
        let Ok(writes) = call.rehearse(context).await else { return Ok(None) };
        let version =
            |content: &[u8]| workers.log.store.put(content).map(|hash| Version::new(hash, FileKind::File));
        let mut changes = Vec::new();
        for (path, content) in writes {
            let before = files.read(&path).ok().map(|old| version(&old)).transpose()?;
            changes.push(FileChange { path, before, after: content.map(|new| version(&new)).transpose()? });
        }
        Ok(Some(patch(&changes, &workers.log.store)?))
    }
}
