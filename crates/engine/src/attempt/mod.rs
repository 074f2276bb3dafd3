//! One attempt at a leaf: mirror, work, verify, merge.

mod approval;
mod drafting;
mod feedback;
mod gains;
mod leading;
mod luck;
mod merge;
mod methods;
mod outputs;
mod pool;
mod regression;
mod repairing;
mod targets;
mod warden;
mod wiring;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use divvy_task_model::{
    Author, CheckResult, Event, Failure, FailureKind, FileChange, Method, Node, NodeStatus, State, TestStatus,
};
use divvy_verifier::default_checks;
use divvy_workspace::Files;

use drafting::Written;
pub(crate) use merge::complete_merge;
pub(crate) use methods::{Methods, next_step};
pub(crate) use pool::{Pool, has_spares};
pub(crate) use warden::Warden;
use worker::Work;
pub(crate) use worker::Worker;

use crate::bench::Bench;
use crate::checks::{Judge, duties, failure};
use crate::error::Flow;
use crate::person::Stopwatch;
use crate::revisions::findings;
use crate::run::{Run, lock};
use crate::{Technique, in_place, protection};

struct Attempt<'a> {
    run: &'a Run,
    index: usize,
    /// As it was before this attempt.
    node: Node,
    bench: Bench<'a>,
    files: Arc<Files>,
    standing: BTreeMap<String, CheckResult>,
    /// Taken before the checks run.
    changes: Option<Vec<FileChange>>,
    started: Stopwatch<'a>,
}

enum Verdict {
    /// With the work's summary.
    Passed(String),
    Failed(Failure),
    /// The method has nothing to work on in this leaf, so no attempt was made.
    Unfit,
}

pub(crate) async fn attempt(run: &Arc<Run>, index: usize, method: Method, stuck: bool) -> Flow<()> {
    let started = Stopwatch::start(run, run.id(index));
    let (bench, (node, standing)) =
        run.fresh_bench(|state| (state.tree[index].clone(), standing_of(state, index))).await?;
    let id = node.task.id.clone();
    if is_already_done(&node, &standing) {
        return run.emit(Event::NodePassed {
            node: id,
            summary: "Earlier work made its tests pass.".into(),
            millis: 0,
        });
    }
    let files = run.files(&bench.root)?;
    let files = Arc::new(if bench.in_place { in_place::noted(run, files) } else { files });
    let time_left = run.config().limits.time_left(&node).unwrap_or(Duration::MAX);
    let mut attempt =
        Attempt { run, index, node, bench, files, standing, changes: None, started: started.clone() };
    let timed = async {
        tokio::select! {
            verdict = attempt.work_and_verify(method, stuck) => verdict,
            () = started.reaches(time_left) => Ok(Verdict::Failed(failure(FailureKind::OutOfTime, "the attempt was still running"))),
        }
    };
    let millis = || started.elapsed().as_millis() as u64;
    let verdict = run.control.guard(timed).await;
    if !matches!(verdict, Ok(Verdict::Passed(_))) {
        attempt.take_back().await?;
    }
    let mut failure = match verdict? {
        Verdict::Passed(summary) => {
            lock(&run.methods).does_better_without_tools = method != Method::Tools;
            let changes = attempt.changes.clone().unwrap_or_default();
            let conflict = merge::merge(run, index, &attempt.bench, changes, summary, millis()).await?;
            let Some(conflict) = conflict else { return Ok(()) };
            conflict
        }
        Verdict::Failed(failure) => failure,
        Verdict::Unfit => {
            lock(&run.methods).unfit.insert((index, method));
            return Ok(());
        }
    };
    failure.millis = millis();
    run.emit(Event::AttemptFailed { node: id, failure })
}

/// Only what this node's checks can need, since a large plan has thousands.
fn standing_of(state: &State, index: usize) -> BTreeMap<String, CheckResult> {
    let own = state.tree.lineage(index).flat_map(|node| node.task.checks.iter().chain(&node.returned_checks));
    let commands = own
        .chain(state.standing.keys().filter(|command| {
            state.owners.get(*command).is_none_or(|owner| *owner == divvy_task_model::Evidence::Existing)
        }))
        .chain(&state.defaults);
    commands.filter_map(|command| Some((command.clone(), state.standing.get(command)?.clone()))).collect()
}

/// A leaf that divvy made for some failing tests has nothing to do once they pass.
fn is_already_done(node: &Node, standing: &BTreeMap<String, CheckResult>) -> bool {
    let passes =
        |test: &String| standing.values().any(|result| result.tests.get(test) == Some(&TestStatus::Passed));
    node.author == Author::Code
        && !node.is_redone
        && node.failures.is_empty()
        && !node.task.tests.is_empty()
        && node.task.tests.iter().all(passes)
}

impl Attempt<'_> {
    async fn work_and_verify(&mut self, method: Method, stuck: bool) -> Flow<Verdict> {
        let Self { run, index, .. } = *self;
        let model = run.engine.strong.as_ref().filter(|_| stuck).unwrap_or(&run.engine.model);
        let worker = Worker::new(run, index, &**model, self.files.clone());
        self.drop_stale_gain()?;
        let Work { summary, drafts, repair, reproduced } = match worker.work(self, method).await? {
            Some(Ok(work)) => work,
            Some(Err(failure)) => return Ok(Verdict::Failed(failure)),
            None => return Ok(Verdict::Unfit),
        };
        let changes = self.change_set().await?;
        let candidate = (!drafts.is_empty()).then(|| identity(&drafts, &changes)).or(repair);
        let tried =
            self.node.failures.iter().rfind(|earlier| candidate.is_some() && earlier.candidate == candidate);
        let known = tried.filter(|earlier| earlier.kind != FailureKind::Slow).cloned();
        let short = match if known.is_some() { known } else { self.objection(&changes).await? } {
            Some(failure) => Some(failure),
            None if drafts.is_empty() => self.verify(false).await?,
            None => self.verify_drafts(&worker, &drafts).await?,
        };
        if let Some(mut failure) = short {
            failure.changes = if method == Method::Tools { changes } else { Vec::new() };
            failure.candidate = candidate;
            return Ok(Verdict::Failed(failure));
        }
        let (changes, results) =
            (self.change_set().await?, run.read(|state| state.tree[index].results.clone()));
        findings(run, &changes).await?.into_iter().try_for_each(|finding| run.warn(finding.text))?;
        if let Some(mut failure) = self.disapproval(&changes).await? {
            failure.candidate = if drafts.is_empty() { candidate } else { Some(identity(&drafts, &changes)) };
            return Ok(Verdict::Failed(failure));
        }
        let reproduced =
            if reproduced.is_some() { reproduced } else { self.prove_new_tests(&changes, &results).await? };
        reproduced.into_iter().try_for_each(|tests| self.note_reproduced(tests))?;
        Ok(Verdict::Passed(summarise(&summary, &changes)))
    }

    async fn verify_drafts(&mut self, worker: &Worker<'_>, drafts: &[Written]) -> Flow<Option<Failure>> {
        let started = Instant::now();
        let mut short = self.verify(true).await?;
        let checking = started.elapsed();
        if short.is_none() && self.run.uses(Technique::Guards) {
            short = self.suspicion(drafts).await?;
        }
        match (drafts, &short) {
            ([only], None)
                if checking < luck::QUICK_CHECKS
                    && !self.bench.in_place
                    && self.run.uses(Technique::Guards)
                    && !worker.is_large().await =>
            {
                let own_time = self.run.config().limits.time_left(&self.node).unwrap_or(Duration::MAX);
                let limit = self
                    .run
                    .slack(luck::reserve(checking))
                    .min(own_time.saturating_sub(self.started.elapsed()) / 2);
                let changes = self.change_set().await?;
                if !limit.is_zero() && self.compare(worker, only, &changes, limit).await? {
                    self.changes = None;
                    short = self.verify(true).await?;
                }
            }
            _ => {}
        }
        Ok(short)
    }

    async fn change_set(&mut self) -> Flow<Vec<FileChange>> {
        if self.changes.is_none() {
            self.changes = Some(self.bench.changes(self.run, &self.files, &self.node.task.outputs).await?);
        }
        Ok(self.changes.clone().unwrap_or_default())
    }

    /// What is wrong with the change before any check has run.
    async fn objection(&self, changes: &[FileChange]) -> Flow<Option<Failure>> {
        // The file that the attempt started from is gone from the workspace.
        let is_overtaken = |change: &&FileChange| {
            change.before.as_ref().is_some_and(|before| self.run.store.open(&before.hash).is_err())
        };
        if let Some(change) = changes.iter().find(is_overtaken) {
            return Ok(Some(merge::conflict(self.run, &change.path)));
        }
        let has_checks = self.run.read(|state| duties(state, self.index, &[]).iter().any(|duty| duty.whole));
        let is_deleted = |path: &str| {
            changes
                .iter()
                .any(|change| change.after.is_none() && std::path::Path::new(&change.path).starts_with(path))
        };
        let missing = self
            .node
            .task
            .outputs
            .iter()
            .find(|path| !self.files.exists(path) && !is_deleted(path) && !path.contains('*'));
        let objection = match missing {
            _ if changes.is_empty() && (!has_checks || self.node.is_added) => {
                Some("nothing was changed".to_owned())
            }
            Some(path) if self.node.author == Author::User || !has_checks => {
                Some(format!("its output {path} was not written"))
            }
            _ => protection::objection(self.run, &self.node, &self.files, changes)?,
        };
        let blocking = findings(self.run, changes)
            .await?
            .into_iter()
            .filter(|finding| finding.blocks)
            .map(|finding| finding.text);
        let objections: Vec<String> = objection.into_iter().chain(blocking).collect();
        Ok((!objections.is_empty()).then(|| failure(FailureKind::Rejected, objections.join("; "))))
    }

    async fn verify(&mut self, is_draft: bool) -> Flow<Option<Failure>> {
        let changes = self.change_set().await?;
        let (results, short) = self.judge(&changes, is_draft).await?;
        short.iter().try_for_each(|failure| self.note_gain(&changes, &results, failure))?;
        self.run.emit(Event::Checked { node: self.node.task.id.clone(), results })?;
        Ok(short)
    }

    async fn judge(
        &self,
        changes: &[FileChange],
        is_draft: bool,
    ) -> Flow<(Vec<CheckResult>, Option<Failure>)> {
        let Self { run, index, node, files, standing, .. } = self;
        let found = default_checks(files, &run.shell);
        let (duties, is_partial) = run.read(|state| {
            let mut others = state
                .tree
                .nodes()
                .iter()
                .enumerate()
                .rev()
                .filter(|(other, node)| other != index && node.is_leaf());
            (
                duties(state, *index, &[state.defaults.clone(), found].concat()),
                others.any(|(_, node)| node.status != NodeStatus::Passed),
            )
        });
        let judge = Judge {
            run,
            files,
            standing,
            task: &node.task.instructions,
            tests: &node.task.tests,
            changes,
            is_partial,
            draft_timeouts: is_draft.then(|| {
                node.failures.iter().filter(|failure| failure.kind == FailureKind::Slow).count() as u32
            }),
        };
        let mut results = Vec::new();
        let short = judge.run(&duties, &mut results).await?;
        Ok((results, short))
    }

    /// A mirror is simply reset. Work in place must be undone.
    async fn take_back(&self) -> Flow<()> {
        if self.bench.in_place {
            in_place::record_action(self.run, &self.bench, &self.files).await?;
            in_place::take_back(self.run).await?;
        }
        Ok(())
    }
}

/// To copy back one suspect is no repeat of copying back another.
fn identity(drafts: &[Written], changes: &[FileChange]) -> String {
    let targets: Vec<String> = drafts.iter().map(|written| written.aim.to_string()).collect();
    divvy_workspace::hash(format!("{targets:?} {changes:?}").as_bytes())[..16].to_owned()
}

fn summarise(said: &str, changes: &[FileChange]) -> String {
    let said: String = said.split_whitespace().take(60).collect::<Vec<_>>().join(" ");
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
