//! Checks that a model wrote: each must be allowed, and must fail before the work for the right reason.

use divvy_agent::rewrite_check;
use divvy_analysis::{mentions, named_paths};
use divvy_syntax::Language;
use divvy_task_model::{CheckResult, Event, Evidence, FailureKind, State, is_placeholder_check};
use divvy_tools::forbidden;
use divvy_verifier::cannot_run;
use itertools::Itertools;

use crate::checks::baseline::measure;
use crate::checks::checker::timed_check;
use crate::checks::contract::draw_up;
use crate::checks::required::is_guard;
use crate::context::briefing::brief;
use crate::error::{EngineError, Flow};
use crate::person::Leave;
use crate::tool_use::worker::Workers;
use crate::workdir::confinement::leave_to_run;

const REWRITES: u32 = 2;
/// Errors in a check's own inline code, by the frame that comes last before them.
const OWN_FRAMES: &[&str] = &["File \"<string>\"", "File \"<stdin>\""];

/// Vets the checks that have no baseline yet, runs them, and draws up the contract.
pub(crate) async fn take_baseline(workers: &Workers) -> Flow<()> {
    drop_refused(workers).await?;
    measure(&workers.checker).await?;
    if mend_faulty(workers).await? {
        measure(&workers.checker).await?;
    }
    draw_up(&workers.workdir, &[])
}

/// The nodes that have not passed, each with its checks.
fn open_lists(state: &State) -> Vec<(usize, Vec<String>)> {
    let open = state.tree.nodes().iter().enumerate().filter(|(_, node)| !node.status.is_settled());
    open.map(|(index, node)| (index, node.task.checks.clone())).collect()
}

fn is_models(workers: &Workers, check: &str) -> bool {
    workers.log.read(|state| state.owner(check) == Some(Evidence::Model))
}

fn replace(workers: &Workers, old: &str, new: Option<String>, why: &str) -> Flow<()> {
    let fate = new.as_ref().map_or("dropped".to_owned(), |new| format!("rewritten as `{new}`"));
    workers.log.warn(format!("the model's check `{old}` is {fate}, since {why}"))?;
    workers.log.emit(Event::CheckReplaced { old: old.to_owned(), new })
}

/// Before any of them runs.
async fn drop_refused(workers: &Workers) -> Flow<()> {
    let home = workers.workdir.shell.variable("HOME").unwrap_or_default();
    for (index, list) in workers.log.read(open_lists) {
        for check in
            list.iter().filter(|&check| workers.checker.vetted.lock().insert(check.clone())).collect_vec()
        {
            if is_models(workers, check) {
                if let Leave::Refused(why) =
                    leave_to_run(&workers.workdir, &workers.person, &workers.log.id(index), check).await?
                {
                    replace(workers, check, None, &why)?;
                }
            } else if let Some(why) = forbidden(check, home) {
                let cause = format!("the check `{check}` is refused: {why}");
                return Err(EngineError::new(cause, "change it; what a check starts is ended for it").into());
            }
        }
    }
    Ok(())
}

/// After their baseline. Says whether there are new ones.
async fn mend_faulty(workers: &Workers) -> Flow<bool> {
    let mut has_new = false;
    for (index, list) in workers.log.read(open_lists) {
        let before = |check: &String| workers.log.read(|state| state.baseline.get(check).cloned());
        for check in list.iter().filter(|check| is_models(workers, check)) {
            let is_listed = workers.log.read(|state| state.tree[index].task.checks.contains(check));
            if let Some(fault) =
                before(check).filter(|_| is_listed).and_then(|result| fault(workers, &result))
            {
                let new = rewritten(workers, index, check, &fault).await?;
                has_new |= new.is_some();
                replace(workers, check, new, &format!("it cannot run: {fault}"))?;
            }
        }
        // An earlier one that passes may start a service for the last.
        let guard = workers
            .log
            .read(|state| state.tree[index].task.checks.last().filter(|last| is_guard(state, last)).cloned());
        match guard {
            Some(check) if is_placeholder_check(&check) => {
                replace(workers, &check, None, "it passes before any work, and cannot fail")?
            }
            Some(check) => workers.log.warn(format!(
                "the model's check `{check}` passes before any work, so it only guards against harm"
            ))?,
            None => {}
        }
    }
    Ok(has_new)
}

/// Why no work could make it pass.
fn fault(workers: &Workers, result: &CheckResult) -> Option<String> {
    let last_frame = result.log.lines().rfind(|line| line.trim_start().starts_with("File \""));
    let is_own = last_frame.is_some_and(|frame| OWN_FRAMES.iter().any(|own| frame.contains(own)));
    let error = result.log.lines().find(|line| {
        is_own && ["SyntaxError", "IndentationError", "NameError"].iter().any(|error| line.starts_with(error))
    });
    let is_foreseen = |path: &String| {
        workers.workdir.path.join(path).exists()
            || workers.log.read(|state| {
                let mut leaves =
                    state.tree.nodes().iter().filter(|node| node.is_leaf()).map(|node| &node.task);
                leaves.any(|task| {
                    task.outputs.is_empty()
                        || task
                            .outputs
                            .iter()
                            .any(|output| path.starts_with(output) || output.ends_with(path))
                        || mentions(&task.instructions, path)
                })
            })
    };
    let files = workers.workdir.own_files().ok()?;
    let unwritten = named_paths(&result.command, &files)
        .into_iter()
        .find(|path| Language::of(path).is_some() && result.log.contains(path) && !is_foreseen(path));
    match result {
        CheckResult { passed: true, .. } => None,
        CheckResult { exit_code: None, .. } => Some("it does not end".to_owned()),
        _ => cannot_run(result)
            .or(error)
            .map(str::to_owned)
            .or(unwritten.map(|path| format!("no task writes {path}"))),
    }
}

/// A check in its place that runs, and does not pass on the workspace as it is.
async fn rewritten(workers: &Workers, index: usize, old: &str, trouble: &str) -> Flow<Option<String>> {
    let (brief, node) =
        (brief(&workers.checker, index, &workers.workdir.own_files()?), workers.log.id(index));
    let list = workers.log.read(|state| state.tree[index].task.checks.clone());
    let model = workers.planner_for(index);
    for round in 0..REWRITES {
        let new = rewrite_check(&model, &brief, old, trouble, workers.models.sampling(index, round))
            .await
            .map_err(|error| workers.models.stopped_by(error))?;
        let Some(new) = new.filter(|new| new != old && !is_placeholder_check(new)) else { continue };
        if let Leave::Refused(_) = leave_to_run(&workers.workdir, &workers.person, &node, &new).await? {
            continue;
        }
        let (copy, ()) = workers.workdir.fresh_copy(|_| ()).await?;
        let (processes, mut result) = (copy.processes(), CheckResult::default());
        for check in
            list.iter().take_while(|check| *check != old && list.iter().any(|own| own == old)).chain([&new])
        {
            result = timed_check(&workers.checker, &processes, check, workers.config.check_timeout, true)
                .await?
                .result;
        }
        let is_step = list.split_last().is_some_and(|(_, earlier)| earlier.iter().any(|check| check == old));
        if fault(workers, &result).is_none() && (!result.passed || is_step) {
            workers.checker.vetted.lock().insert(new.clone());
            return Ok(Some(new));
        }
    }
    Ok(None)
}

/// A leaf that stalls on a model's check may be right where the check is wrong. The model may correct it once.
pub(crate) async fn reconsider(workers: &Workers, index: usize) -> Flow<bool> {
    let stuck = workers.log.read(|state| {
        let node = &state.tree[index];
        let is_silent = |kind| [FailureKind::Unreadable, FailureKind::Exhausted].contains(&kind);
        let (last, result) =
            (node.failures.iter().rfind(|last| !is_silent(last.kind))?, node.failed_check.as_ref()?);
        let is_stuck = last.kind == FailureKind::Checks && workers.config.limits.may_go_on(node);
        let may_be_wrong = result.tests.is_empty() && !is_guard(state, &result.command);
        let trouble = format!("Every attempt at the task fails it. The last:\n{}", last.detail);
        (is_stuck && may_be_wrong && !state.rewritten.contains(&result.command))
            .then(|| (result.command.clone(), trouble))
    });
    let Some((old, trouble)) = stuck.filter(|(check, _)| is_models(workers, check)) else { return Ok(false) };
    let Some(new) = rewritten(workers, index, &old, &trouble).await? else { return Ok(false) };
    replace(workers, &old, Some(new), "no attempt could pass it")?;
    take_baseline(workers).await.map(|()| true)
}
