//! Keeping a model's commands from the installed packages, where no diff or undo would see a change.
//! The sandbox does most of that. This is for what it leaves.

use std::fs::File;
use std::io;

use divvy_task_model::Event;
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput, installed_by};

use crate::error::Flow;
use crate::workdir::copies::WorkCopy;

const RELINKED: &str =
    "the installed packages are back as they were. Change them only with a plain install command";

pub(super) async fn guarding_packages(
    copy @ WorkCopy { workdir, .. }: &WorkCopy<'_>,
    call: &Call,
    context: &ToolContext,
) -> Flow<Result<ToolOutput, ToolError>> {
    if call.is_read_only() || workdir.log.is_direct() {
        return Ok(call.run(context).await);
    }
    if let Some(family) = call.command().and_then(installed_by) {
        let (fresh, _) =
            (copy.with(move |copy| copy.ready_for_install(family)).await?, context.take_exit_code());
        let output = call.run(context).await;
        if context.take_exit_code() != Some(0) {
            copy.with(move |copy| copy.abandon_install(&fresh)).await?;
        }
        workdir.shell.share(copy.with(|copy| Ok(copy.shared_folders())).await?);
        return Ok(output);
    }
    let is_open = call.command().is_some() && !workdir.shell.has_namespaces();
    // By the file system's own clock, which lags behind the system's.
    let started =
        is_open.then(|| File::create(workdir.scratch.join("clock"))?.metadata()?.modified()).transpose()?;
    let output = call.run(context).await;
    let look = move |copy: &mut divvy_workspace::Workbench| {
        io::Result::Ok((copy.relink_packages()?, started.and_then(|time| copy.package_changed_since(time))))
    };
    let (was_replaced, edited) = copy.with(look).await?;
    if let Some(path) = edited {
        workdir.log.warn(format!(
            "a command has changed {path} among the packages; if that was in the workspace, install them anew"
        ))?;
        workdir.log.emit(Event::PackageEdited { path })?;
    }
    Ok(if was_replaced { Err(ToolError(RELINKED.to_owned())) } else { output })
}
