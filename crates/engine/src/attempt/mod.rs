//! One attempt at a leaf: mirror, work, verify, merge.

mod drafting;
mod merge;
mod protection;
mod targets;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use divvy_task_model::{
    Author, CheckResult, Event, Failure, FailureKind, FileChange, Node, NodeStatus, State, TestStatus,
};
use divvy_verifier::default_checks;
use divvy_workspace::{Files, revert};

pub(crate) use drafting::Spares;
pub(crate) use merge::complete_merge;
pub(crate) use protection::Protection;
pub(crate) use worker::Worker;

use crate::bench::Bench;
use crate::checks::{Judge, duties, failure};
use crate::error::Flow;
use crate::run::{Run, blocking};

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
}

pub(crate) async fn attempt(run: &Run, index: usize, stuck: bool) -> Flow<()> {
    let started = Instant::now();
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
    let files = Arc::new(run.files(&bench.root)?);
    let time_left = run.config().limits.time_left(&node).unwrap_or(std::time::Duration::MAX);
    let mut attempt = Attempt { run, index, node, bench, files, standing, changes: None };
    let timed = async {
        let late = |_| Ok(Err(failure(FailureKind::OutOfTime, "the attempt was still running")));
        tokio::time::timeout(time_left, attempt.work_and_verify(stuck)).await.unwrap_or_else(late)
    };
    let millis = || started.elapsed().as_millis() as u64;
    let verdict = match run.control.guard(timed).await {
        Ok(Ok(summary)) => {
            merge::merge(
                run,
                index,
                &attempt.bench,
                attempt.changes.clone().unwrap_or_default(),
                summary,
                millis(),
            )
            .await
        }
        other => {
            attempt.take_back().await?;
            other.map(Result::err)
        }
    };
    let Some(mut failure) = verdict? else { return Ok(()) };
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
        && node.failures.is_empty()
        && !node.task.tests.is_empty()
        && node.task.tests.iter().all(passes)
}

impl Attempt<'_> {
    /// The summary of work that has passed.
    async fn work_and_verify(&mut self, stuck: bool) -> Flow<Result<String, Failure>> {
        let engine = &self.run.engine;
        let model = engine.strong.as_ref().filter(|_| stuck).unwrap_or(&engine.model);
        let work = Worker::new(self.run, self.index, &**model, self.files.clone()).work(&self.node).await?;
        let changes = self.change_set().await?;
        let candidate =
            work.is_draft.then(|| divvy_workspace::hash(format!("{changes:?}").as_bytes())[..16].to_owned());
        let summary = match work.result {
            Ok(summary) => summary,
            Err(failure) => return Ok(Err(failure)),
        };
        let tried =
            self.node.failures.iter().find(|earlier| candidate.is_some() && earlier.candidate == candidate);
        let short = match tried.cloned().or_else(|| self.objection(&changes)) {
            Some(failure) => Some(failure),
            None => self.verify(&changes).await?,
        };
        Ok(match short {
            Some(mut failure) => {
                failure.candidate = candidate;
                Err(failure)
            }
            None => Ok(summarise(&summary, &changes)),
        })
    }

    async fn change_set(&mut self) -> Flow<Vec<FileChange>> {
        if self.changes.is_none() {
            let (mut touched, store) = (self.files.touched(), self.run.store.clone());
            // A declared output is wanted even where git ignores it.
            let declared = self.node.task.outputs.iter().filter(|_| touched.anything);
            touched.paths.extend(declared.flat_map(|path| self.files.resolve(path)).collect::<Vec<_>>());
            self.changes = Some(self.bench.with(move |bench| bench.changes(&touched, &store)).await?);
        }
        Ok(self.changes.clone().unwrap_or_default())
    }

    /// What is wrong with the change before any check has run.
    fn objection(&self, changes: &[FileChange]) -> Option<Failure> {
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
            _ if changes.is_empty() && !has_checks => Some("nothing was changed".to_owned()),
            Some(path) if self.node.author == Author::User || !has_checks => {
                Some(format!("its output {path} was not written"))
            }
            _ => self.run.protection.objection(self.run, &self.node, changes),
        };
        objection.map(|objection| failure(FailureKind::Rejected, objection))
    }

    async fn verify(&self, changes: &[FileChange]) -> Flow<Option<Failure>> {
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
        };
        let mut results = Vec::new();
        let short = judge.run(&duties, &mut results).await?;
        run.emit(Event::Checked { node: node.task.id.clone(), results })?;
        Ok(short)
    }

    /// A mirror is simply reset. Work in place must be undone.
    async fn take_back(&mut self) -> Flow<()> {
        if self.bench.in_place {
            let (changes, root, store) =
                (self.change_set().await?, self.bench.root.clone(), self.run.store.clone());
            for path in blocking(move || revert(&root, &changes, &store)).await? {
                self.run.warn(format!(
                    "{path} was edited after a failed attempt had changed it, and is left as it is"
                ))?;
            }
        }
        Ok(())
    }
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
