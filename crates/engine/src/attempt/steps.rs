//! One attempt at a leaf: copy the project, let a method find a change that passes, and merge that.

use std::collections::BTreeMap;

use divvy_methods::{Attempt, Clock, Methods, Project, Proposal, Referee, Strategy, Work};
use divvy_task_model::{
    Author, CheckResult, Event, Failure, FailureKind, FileChange, Method, Node, Step, Topic,
};
use divvy_workspace::{conflicts, patch};
use itertools::Itertools;

use crate::attempt::given::Given;
use crate::config::Split;
use crate::error::{Flow, Stop};
use crate::hurdle::{Hurdle, failure};
use crate::judging::new_tests::prove_new_tests;
use crate::judging::referee::LeafReferee;
use crate::judging::standard::Standard;
use crate::person::Stopwatch;
use crate::tool_use::worker::{Worker, Workers};
use crate::workdir::in_place::{record_action, take_back};
use crate::workdir::merge::merge;
use crate::workdir::protection::findings;
use crate::workdir::unsaved::refuse_unsaved;

/// The node's next step, and the method if that is an attempt.
pub(crate) async fn next_step(
    Workers { config, log, models, .. }: &Workers,
    methods: &Methods,
    index: usize,
) -> (Step, Method) {
    // Only the tool loop shows images.
    let strategy = if log.images().is_empty() { config.strategy } else { Strategy::Tools };
    let (is_blind_first, mut limits) =
        (models.prefers_drafts(&*models.roles.main).await, config.limits.clone());
    if config.split == Split::Never {
        limits.max_depth = 0;
    }
    log.read(|state| {
        let node = &state.tree[index];
        limits.step_by(node, models.roles.strong.is_some(), &methods.order(node, strategy, is_blind_first))
    })
}

/// `stuck`: the usual model has stalled on it.
pub(crate) async fn attempt(
    workers: &Workers,
    methods: &Methods,
    index: usize,
    method: Method,
    stuck: bool,
) -> Flow<()> {
    let Workers { log, workdir, checker, models, person, .. } = workers;
    let (id, started) = (log.id(index), Stopwatch::start(person, log.id(index)));
    let (copy, mut standard) = workdir.fresh_copy(|state| Standard::of(state, index, method)).await?;
    if is_already_done(&standard.node, &standard.results) {
        let summary = "Earlier work made its tests pass.".into();
        return log.emit(Event::NodePassed { node: id, summary, millis: 0 });
    }
    // Other work may have changed the gain's files since.
    if let Some(gain) = &standard.node.gain
        && !conflicts(copy.files.root(), &gain.changes)?.is_empty()
    {
        standard.node.gain = None;
    }

    let model = models.roles.strong.as_ref().filter(|_| stuck).unwrap_or(&models.roles.main);
    let (copy, standard, worker) =
        (&copy, &standard, Worker::new(workers, index, &**model, copy.files.clone()));
    let given = Given { worker, copy, standard, started };
    let referee = LeafReferee { checker, person, copy, standard };
    let timed = async {
        tokio::select! {
            ending = propose(methods, &given, &referee) => ending,
            // A conversation keeps its own time, since it may have something to deliver when that is up.
            () = given.runs_out(), if method.habits().is_blind => {
                Ok(Proposal::Failed(failure(FailureKind::OutOfTime, "the attempt was still running")))
            }
        }
    };
    let mut ending = log.control.guard_step(&id, timed).await;
    if !matches!(ending, Ok(Proposal::Passed(_))) {
        put_aside(&referee, &mut ending).await?;
    }
    let millis = || given.started.elapsed().as_millis() as u64;
    let failure = match ending {
        Ok(Proposal::Passed(Work { summary, changes, left_out, .. })) => {
            models.note_whether_tools_work(!method.habits().is_blind);
            match merge(copy, index, changes.clone(), summarise(&summary, &changes), millis()).await? {
                Hurdle::Passed if left_out.is_empty() => return Ok(()),
                Hurdle::Passed => return log.emit(Event::KeptAside { node: id, changes: left_out }),
                Hurdle::Failed(conflict) => with_changes(conflict, changes),
            }
        }
        Ok(Proposal::Failed(failure)) => failure,
        Ok(Proposal::Unfit) => return Ok(()),
        Err(Stop::Halted) if !log.control.is_halted() => {
            failure(FailureKind::Declined, "the user stopped the attempt")
        }
        Err(stop) => return Err(stop),
    };
    record_failure(workers, standard, failure, millis())
}

fn with_changes(mut failure: Failure, changes: Vec<FileChange>) -> Failure {
    failure.changes = changes;
    failure
}

fn record_failure(
    Workers { log, .. }: &Workers,
    Standard { index, node, .. }: &Standard,
    mut failure: Failure,
    millis: u64,
) -> Flow<()> {
    failure.millis = millis;
    // A no with a reason asks for another try.
    let is_final_no = failure.kind == FailureKind::Declined
        && log.read(|state| state.tree[*index].task.constraints == node.task.constraints);
    let (id, reason) = (node.task.id.clone(), failure.summary.clone());
    log.emit(Event::AttemptFailed { node: id.clone(), failure })?;
    match is_final_no && node.has_earlier_work() {
        true => log.emit(Event::RedoDropped { node: id, reason }),
        false => Ok(()),
    }
}

/// Keeps the changes of an attempt that has failed, or that the run's end has stopped. Work in place is then undone.
async fn put_aside(referee: &LeafReferee<'_>, ending: &mut Flow<Proposal>) -> Flow<()> {
    let LeafReferee { checker, copy, standard, .. } = *referee;
    if copy.in_place {
        record_action(copy).await?;
    }
    // What has ended the attempt matters more than that this fails too.
    let made = async || referee.last_changes().await.unwrap_or_default();
    match ending {
        Ok(Proposal::Failed(failure)) if failure.changes.is_empty() => failure.changes = made().await,
        Err(_) if !standard.method.habits().is_blind => {
            if let Some(changes) = Some(made().await).filter(|changes| !changes.is_empty()) {
                _ = checker
                    .workdir
                    .log
                    .emit(Event::KeptAside { node: standard.node.task.id.clone(), changes });
            }
        }
        _ => {}
    }
    if copy.in_place { take_back(&checker.workdir).await } else { Ok(()) }
}

/// Gives work that has passed only once it is ready to be merged.
async fn propose(methods: &Methods, given: &Given<'_>, referee: &LeafReferee<'_>) -> Flow<Proposal> {
    let (Workers { config, log, workdir, models, .. }, node) =
        (given.worker.workers, &given.standard.node.task.id);
    let project = Project {
        files: &given.copy.files,
        index: workdir.index(),
        store: &log.store,
        shell: &workdir.shell,
        workspace: &workdir.path,
        check_timeout: config.check_timeout,
    };
    let attempt = Attempt { task: given, project, asking: given, referee, clock: given };
    let mut work = match methods
        .propose(given.standard.method, &attempt)
        .await
        .map_err(|why| models.interrupted_by(why))?
    {
        Proposal::Passed(work) => work,
        other => return Ok(other),
    };
    work.doubts.drain(..).try_for_each(|text| log.emit(Event::Doubted { node: node.clone(), text }))?;
    findings(workdir, &work.changes).await?.into_iter().try_for_each(|finding| log.warn(finding.text))?;
    if let Hurdle::Failed(mut failure) = approval(&given.worker, node, &work.changes).await? {
        // What was asked before a person spoke cannot have heeded them.
        methods.forget(Some(node));
        failure.candidate = work.candidate;
        return Ok(Proposal::Failed(with_changes(failure, work.changes)));
    }
    refuse_unsaved(workdir, &work.changes).await?;
    let reproduced = match work.reproduced.take() {
        None => prove_new_tests(referee.checker, given.copy, given.standard, &work.changes).await?,
        known => known,
    };
    if let Some((check, tests)) = reproduced {
        log.emit(Event::Reproduced { node: node.clone(), check, tests })?;
    }
    Ok(Proposal::Passed(work))
}

/// A person's look at work that has passed. Any reason becomes a constraint of the task, so every later attempt sees it.
async fn approval(worker: &Worker<'_>, node: &str, changes: &[FileChange]) -> Flow<Hurdle> {
    let Workers { config, log, person, .. } = worker.workers;
    let declined = |why: String| Ok(Hurdle::Failed(failure(FailureKind::Declined, why)));
    if !worker.new_hints().is_empty() {
        return declined("the user gave a hint that came too late for it".to_owned());
    }
    if !config.approves_diffs || changes.is_empty() {
        return Ok(Hurdle::Passed);
    }
    let answer = person.request(node, Topic::Diff, patch(changes, &log.store)?).await?;
    answer.refusal("the user turned the work down").map_or(Ok(Hurdle::Passed), declined)
}

/// A leaf that divvy made for some failing tests has nothing to do once they pass.
fn is_already_done(node: &Node, latest_results: &BTreeMap<String, CheckResult>) -> bool {
    let passes = |test: &String| latest_results.values().any(|result| result.passes(test));
    node.author == Author::Code
        && !node.is_redone
        && node.failures.is_empty()
        && !node.task.tests.is_empty()
        && node.task.tests.iter().all(passes)
}

fn summarise(said: &str, changes: &[FileChange]) -> String {
    let said: String = said.split_whitespace().take(60).join(" ");
    if changes.is_empty() {
        return format!("{said} Nothing had to be changed.").trim_start().to_owned();
    }
    let paths = changes.iter().map(|change| &change.path);
    match paths.filter(|path| !said.contains(*path)).take(8).join(", ").as_str() {
        "" => said,
        unnamed => format!("{said} (changed {unnamed})").trim_start().to_owned(),
    }
}
