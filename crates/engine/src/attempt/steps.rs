//! One attempt at a leaf: copy the project, work, review, check, and merge.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use divvy_task_model::{
    Author, CheckResult, Event, Failure, FailureKind, FileChange, Method, Node, State, TestStatus, Topic,
};

use crate::attempt::attempts::Attempts;
use crate::error::{Flow, Stop};
use crate::hooks::after_edit;
use crate::person::Stopwatch;
use crate::search::leaf::Leaf;
use crate::search::proposal::{Afterthought, Proposal, Search};
use crate::storage::diff::patch;
use crate::sync::lock;
use crate::tool_use::worker::{Worker, Workers};
use crate::verdict::{Verdict, failure};
use crate::workdir::in_place::{noted, record_action, take_back};
use crate::workdir::merge::merge;
use crate::workdir::review::findings;
use crate::workdir::unsaved::refuse_unsaved;

enum Ending {
    Passed {
        summary: String,
        changes: Vec<FileChange>,
        /// From those to all that the model had made.
        left_out: Vec<FileChange>,
    },
    Failed(Failure),
    /// The method has nothing to work on in this leaf.
    Unfit,
}

/// `stuck`: the usual model has stalled on it.
pub(crate) async fn attempt(attempts: &Attempts, index: usize, method: Method, stuck: bool) -> Flow<()> {
    let Workers { config, log, workdir, checker, models, person, .. } = &*attempts.workers;
    let (id, started) = (log.id(index), Stopwatch::start(person, log.id(index)));
    let (copy, (node, latest_results)) =
        workdir.fresh_copy(|state| (state.tree[index].clone(), latest_results_of(state, index))).await?;
    if is_already_done(&node, &latest_results) {
        let summary = "Earlier work made its tests pass.".into();
        return log.emit(Event::NodePassed { node: id, summary, millis: 0 });
    }
    let files = workdir.files(&copy.root)?;
    let files = Arc::new(if copy.in_place { noted(workdir, files) } else { files });
    let model = models.roles.strong.as_ref().filter(|_| stuck).unwrap_or(&models.roles.main);
    let worker = Worker::new(&attempts.workers, index, &**model, files.clone());
    // A conversation keeps its own time, since it may have something to deliver when that is up.
    let time_left =
        config.limits.time_left(&node).filter(|_| method != Method::Tools).unwrap_or(Duration::MAX);
    let mut leaf = Leaf {
        config,
        log,
        workdir,
        checker,
        models,
        worker,
        index,
        node,
        copy,
        files,
        latest_results,
        started,
    };
    leaf.drop_stale_gain()?;
    let timed = async {
        let late = || Ending::Failed(failure(FailureKind::OutOfTime, "the attempt was still running"));
        tokio::select! {
            ending = work_and_check(attempts, &leaf, method) => ending,
            () = leaf.started.reaches(time_left) => Ok(late()),
        }
    };
    let ending = log.control.guard_step(&id, timed).await;
    let ending = put_aside(&leaf, method, ending).await;
    // A mirror is simply reset. Work in place must be undone.
    if leaf.copy.in_place && !matches!(ending, Ok(Ending::Passed { .. })) {
        take_back(workdir).await?;
    }
    let millis = || leaf.started.elapsed().as_millis() as u64;
    let ending = match ending {
        Err(Stop::Halted) if !log.control.is_halted() => {
            Ending::Failed(failure(FailureKind::Declined, "the user stopped the attempt"))
        }
        ending => ending?,
    };
    let mut failure = match ending {
        Ending::Passed { summary, changes, left_out } => {
            models.note_whether_tools_work(method == Method::Tools);
            match merge(workdir, index, &leaf.copy, changes.clone(), summary, millis()).await? {
                Verdict::Passed if left_out.is_empty() => return Ok(()),
                Verdict::Passed => return log.emit(Event::KeptAside { node: id, changes: left_out }),
                Verdict::Failed(mut conflict) => {
                    conflict.changes = changes;
                    conflict
                }
            }
        }
        Ending::Failed(failure) => failure,
        Ending::Unfit => {
            lock(&attempts.unfit).insert((index, method));
            return Ok(());
        }
    };
    failure.millis = millis();
    // A no with a reason asks for another try.
    let is_final_no = failure.kind == FailureKind::Declined
        && log.read(|state| state.tree[index].task.constraints == leaf.node.task.constraints);
    let reason = failure.summary.clone();
    log.emit(Event::AttemptFailed { node: id.clone(), failure })?;
    match is_final_no && leaf.node.has_earlier_work() {
        true => log.emit(Event::RedoDropped { node: id, reason }),
        false => Ok(()),
    }
}

/// Keeps the changes of an attempt that has failed, or that the run's end has stopped.
async fn put_aside(leaf: &Leaf<'_>, method: Method, mut ending: Flow<Ending>) -> Flow<Ending> {
    if leaf.copy.in_place && !matches!(ending, Ok(Ending::Passed { .. })) {
        record_action(leaf.workdir, &leaf.copy, &leaf.files).await?;
    }
    match &mut ending {
        Ok(Ending::Failed(failure)) if failure.changes.is_empty() && method != Method::Tools => {
            failure.changes = leaf.own_changes().await?
        }
        // What has stopped the run matters more than that this fails too.
        Err(_) if method == Method::Tools => {
            if let Some(changes) = leaf.own_changes().await.ok().filter(|changes| !changes.is_empty()) {
                _ = leaf.log.emit(Event::KeptAside { node: leaf.node.task.id.clone(), changes });
            }
        }
        _ => {}
    }
    ending
}

async fn work_and_check(attempts: &Attempts, leaf: &Leaf<'_>, method: Method) -> Flow<Ending> {
    let mut search = attempts.search(method, leaf);
    let mut work = match search.propose().await? {
        Proposal::Change(work) => work,
        Proposal::Failed(failure) => return Ok(Ending::Failed(failure)),
        Proposal::Unfit => return Ok(Ending::Unfit),
    };
    if method != Method::Tools && work.passed.is_none() && !leaf.config.after_edit.is_empty() {
        let paths: Vec<String> = leaf.changes().await?.into_iter().map(|change| change.path).collect();
        after_edit(leaf.workdir, &leaf.files, &paths).await?;
    }
    // Taken before the checks run, since those may leave files.
    let (has_passed, mut changes) = match work.passed.take() {
        Some(changes) => (true, changes),
        None => (false, leaf.formatted_changes().await?),
    };
    let candidate = work.identity(&changes);
    let tried =
        leaf.node.failures.iter().rfind(|earlier| candidate.is_some() && earlier.candidate == candidate);
    let verdict = match tried.filter(|earlier| earlier.kind != FailureKind::Slow) {
        _ if has_passed => Verdict::Passed,
        Some(earlier) => Verdict::Failed(earlier.clone()),
        None => review_and_check(leaf, &mut *search, &mut changes, method).await?,
    };
    if let Verdict::Failed(mut failure) = verdict {
        (failure.changes, failure.candidate) = (changes, candidate);
        return Ok(Ending::Failed(failure));
    }
    let results = leaf.log.read(|state| state.tree[leaf.index].results.clone());
    findings(leaf.workdir, &changes)
        .await?
        .into_iter()
        .try_for_each(|finding| leaf.log.warn(finding.text))?;
    if let Verdict::Failed(mut failure) = approval(attempts, leaf, &changes).await? {
        (failure.candidate, failure.changes) = (work.identity(&changes), changes);
        return Ok(Ending::Failed(failure));
    }
    refuse_unsaved(leaf.workdir, &changes).await?;
    let reproduced = match work.reproduced {
        None => leaf.prove_new_tests(&changes, &results).await?,
        known => known,
    };
    reproduced.into_iter().try_for_each(|tests| leaf.note_reproduced(tests))?;
    Ok(Ending::Passed { summary: summarise(&work.summary, &changes), changes, left_out: work.left_out })
}

async fn review_and_check(
    leaf: &Leaf<'_>,
    search: &mut dyn Search,
    changes: &mut Vec<FileChange>,
    method: Method,
) -> Flow<Verdict> {
    let (side, is_draft) = (leaf.test_side(changes)?, method == Method::Draft);
    if let objection @ Verdict::Failed(_) = leaf.review(changes, &side).await? {
        return Ok(objection);
    }
    let started = Instant::now();
    let mut proof = leaf.prove(changes, &side, None, is_draft).await?;
    if let Some(rewritten) = leaf.as_rewritten(changes)? {
        *changes = rewritten;
        proof = leaf.prove(changes, &leaf.test_side(changes)?, None, is_draft).await?;
    }
    if let Err(failure) = proof {
        return Ok(Verdict::Failed(failure));
    }
    let checking = started.elapsed();
    if let suspect @ Verdict::Failed(_) = leaf.suspicion(changes, &side, method).await? {
        return Ok(suspect);
    }
    match search.observe(changes, checking).await? {
        Afterthought::None => Ok(Verdict::Passed),
        Afterthought::Replaced => {
            *changes = leaf.changes().await?;
            let proof = leaf.prove(changes, &leaf.test_side(changes)?, None, is_draft).await?;
            Ok(proof.err().map_or(Verdict::Passed, Verdict::Failed))
        }
    }
}

/// A person's look at work that has passed. Any reason becomes a constraint of the task, so every later attempt sees it.
async fn approval(attempts: &Attempts, leaf: &Leaf<'_>, changes: &[FileChange]) -> Flow<Verdict> {
    if !leaf.worker.new_hints().is_empty() {
        return Ok(Verdict::Failed(failure(
            FailureKind::Declined,
            "the user gave a hint that came too late for it",
        )));
    }
    if !leaf.config.approves_diffs || changes.is_empty() {
        return Ok(Verdict::Passed);
    }
    let diff = patch(changes, &leaf.log.store)?;
    let answer = attempts.workers.person.request(&leaf.node.task.id, Topic::Diff, diff).await?;
    if answer.is_yes() {
        return Ok(Verdict::Passed);
    }
    // What was drafted before a person spoke cannot have heeded them.
    attempts.spares.drop_those_of(leaf.index);
    let reason = answer.words().map(|words| format!(": {words}")).unwrap_or_default();
    Ok(Verdict::Failed(failure(FailureKind::Declined, format!("the user turned the work down{reason}"))))
}

/// Only what this node's checks can need, since a large plan has thousands.
fn latest_results_of(state: &State, index: usize) -> BTreeMap<String, CheckResult> {
    let own = state.tree.lineage(index).flat_map(|node| node.task.checks.iter().chain(&node.returned_checks));
    let commands = own
        .chain(state.standing.keys().filter(|command| {
            state.owners.get(*command).is_none_or(|owner| *owner == divvy_task_model::Evidence::Existing)
        }))
        .chain(&state.defaults);
    commands.filter_map(|command| Some((command.clone(), state.standing.get(command)?.clone()))).collect()
}

/// A leaf that divvy made for some failing tests has nothing to do once they pass.
fn is_already_done(node: &Node, latest_results: &BTreeMap<String, CheckResult>) -> bool {
    let passes = |test: &String| {
        latest_results.values().any(|result| result.tests.get(test) == Some(&TestStatus::Passed))
    };
    node.author == Author::Code
        && !node.is_redone
        && node.failures.is_empty()
        && !node.task.tests.is_empty()
        && node.task.tests.iter().all(passes)
}

fn summarise(said: &str, changes: &[FileChange]) -> String {
    let said: String = said.split_whitespace().take(60).collect::<Vec<_>>().join(" ");
    if changes.is_empty() {
        return format!("{said} Nothing had to be changed.").trim_start().to_owned();
    }
    let unnamed: Vec<&str> = changes
        .iter()
        .map(|change| change.path.as_str())
        .filter(|path| !said.contains(path))
        .take(8)
        .collect();
    if unnamed.is_empty() {
        said
    } else {
        format!("{said} (changed {})", unnamed.join(", ")).trim_start().to_owned()
    }
}
