//! A session as the fold of its events.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::change::add_step;
use crate::{
    Author, CheckResult, Event, Evidence, FileChange, Ledger, NodeStatus, Outcome, Record, Status, Task,
    TestStatus, Tree,
};

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct State {
    pub session: String,
    /// Milliseconds since 1970.
    pub started: u64,
    pub seq: u64,
    /// The frontend's settings, as of the latest start or resume.
    pub settings: Value,
    pub tree: Tree,
    /// Each check's result before the work, by command.
    pub baseline: BTreeMap<String, CheckResult>,
    /// The baseline with every gain that has been merged since. No later work may fall below it.
    pub standing: BTreeMap<String, CheckResult>,
    /// Whose each check is, by command.
    pub owners: BTreeMap<String, Evidence>,
    /// The checks that divvy found in the project before the work.
    pub defaults: Vec<String>,
    pub warnings: Vec<String>,
    pub usage: Ledger,
    /// Since the session was started or last resumed.
    pub run_usage: Ledger,
    /// The net change to each file, by path.
    pub changes: BTreeMap<String, FileChange>,
    /// By path: the merged changes, in more than one piece where the user edited the file in between.
    pub history: BTreeMap<String, Vec<FileChange>>,
    /// The steps of an attempt in place that has neither passed nor been taken back.
    pub unsettled: Vec<Vec<FileChange>>,
    /// The tasks of the plan file.
    pub given: Vec<Task>,
    /// By check: the tests that both failed and passed on the same files.
    pub flaky: BTreeMap<String, BTreeSet<String>>,
    /// The checks that have taken another's place.
    pub rewritten: BTreeSet<String>,
    /// The commands that wait for a person, by request.
    pub requests: BTreeMap<u64, String>,
    /// A merge that has begun and not ended: its node, changes and summary.
    pub merging: Option<(usize, Vec<FileChange>, String)>,
    /// `None` while the session runs, and after a run that died.
    pub outcome: Option<Outcome>,
}

impl State {
    pub fn goal(&self) -> &str {
        &self.tree[0].task.instructions
    }

    pub fn apply(&mut self, record: &Record) {
        self.seq = record.seq;
        match &record.event {
            Event::Started { session, goal, checks, tasks, settings, .. } => {
                self.given.clone_from(tasks);
                (self.session, self.started, self.settings) =
                    (session.clone(), record.time, settings.clone());
                self.tree.node_mut(0).task.instructions = goal.clone();
                self.set_goal_checks(checks);
            }
            Event::Resumed { settings, checks } => {
                (self.settings, self.outcome, self.run_usage) = (settings.clone(), None, Ledger::default());
                self.set_goal_checks(checks);
                self.release_running();
            }
            Event::Baseline { result, default } => self.note_baseline(result, *default),
            Event::CheckReplaced { old, new } => self.replace_check(old, new.as_ref()),
            Event::Flaky { check, tests } => {
                self.flaky.entry(check.clone()).or_default().extend(tests.iter().cloned())
            }
            Event::Requested { request, command, .. } => _ = self.requests.insert(*request, command.clone()),
            Event::Answered { request, .. } => _ = self.requests.remove(request),
            Event::Wrote { changes } => self.unsettled.push(changes.clone()),
            Event::TakenBack => self.unsettled.clear(),
            Event::Warning { text } => self.warnings.push(text.clone()),
            Event::Result(outcome) => {
                self.outcome = Some(outcome.clone());
                self.release_running();
            }
            Event::Text { .. }
            | Event::Retrying { .. }
            | Event::ToolCalled { .. }
            | Event::Drafted { .. } => {}
            event @ (Event::Planned { node, .. }
            | Event::AttemptStarted { node, .. }
            | Event::ModelCalled { node, .. }
            | Event::Gained { node, .. }
            | Event::Doubted { node, .. }
            | Event::Checked { node, .. }
            | Event::AttemptFailed { node, .. }
            | Event::Merging { node, .. }
            | Event::NodePassed { node, .. }
            | Event::NodeFailed { node, .. }
            | Event::Reopened { node, .. }) => {
                if let Some(index) = self.tree.find(node) {
                    self.apply_to_node(index, event);
                }
            }
        }
    }

    fn apply_to_node(&mut self, index: usize, event: &Event) {
        let node = self.tree.node_mut(index);
        match event {
            Event::ModelCalled { transcript, .. } => node.open_calls.push(transcript.clone()),
            Event::Planned { .. }
            | Event::AttemptFailed { .. }
            | Event::NodePassed { .. }
            | Event::NodeFailed { .. } => node.open_calls.clear(),
            _ => {}
        }
        match event {
            Event::Planned { author, tasks, checks, .. } => {
                node.planned = true;
                node.task.checks.extend(checks.iter().cloned());
                self.tree.attach(index, tasks, *author);
                let owner = if *author == Author::User { Evidence::User } else { Evidence::Model };
                let below = crate::plan::flatten(tasks).into_iter().flat_map(|task| &task.checks);
                checks.iter().chain(below).for_each(|check| self.own(check, owner));
            }
            Event::AttemptStarted { attempt, method, .. } => {
                (node.attempts, node.method) = (*attempt, Some(*method));
                node.results.clear();
                node.doubts.clear();
                self.tree.set_status(index, NodeStatus::Running);
            }
            Event::ModelCalled { model, tokens, cost_usd, .. } => {
                node.usage.add(*tokens, *cost_usd);
                self.usage.add(model, *tokens, *cost_usd);
                self.run_usage.add(model, *tokens, *cost_usd);
            }
            Event::Gained { gain, .. } => node.gain = Some(gain.clone()),
            Event::Doubted { text, .. } => node.doubts.push(text.clone()),
            Event::Checked { results, .. } => node.results = results.clone(),
            Event::AttemptFailed { failure, .. } => {
                node.millis += failure.millis;
                node.failures.push(failure.clone());
                self.merging.take_if(|(merging, ..)| *merging == index);
                self.tree.set_status(index, NodeStatus::Pending);
            }
            Event::Merging { changes, summary, .. } => {
                self.merging = Some((index, changes.clone(), summary.clone()));
                self.unsettled.clear();
            }
            Event::NodePassed { summary, millis, .. } => {
                node.summary = summary.clone();
                node.millis += millis;
                node.gain = None;
                self.keep_gains(index);
                self.tree.set_status(index, NodeStatus::Passed);
            }
            Event::NodeFailed { reason, .. } => {
                node.summary = reason.clone();
                self.tree.set_status(index, NodeStatus::Failed);
            }
            Event::Reopened { group, checks, failure, .. } => {
                node.returned_checks.extend(checks.iter().cloned());
                node.failures.push(failure.clone());
                self.reopen(index, group);
            }
            _ => {}
        }
    }

    /// The result of the session as it stands.
    pub fn outcome(&self, status: Status, reason: String) -> Outcome {
        let mut seen = BTreeSet::new();
        let passed = self.tree.nodes().iter().filter(|node| node.status == NodeStatus::Passed);
        let results = self.tree[0].results.iter().filter(|result| seen.insert(&result.command));
        Outcome {
            status,
            session: self.session.clone(),
            evidence: if status == Status::Verified { self.evidence() } else { Evidence::None },
            changed: self.changes.keys().cloned().collect(),
            usage: self.usage.total,
            this_run: self.run_usage.total,
            reason,
            answer: String::new(),
            doubts: passed.flat_map(|node| node.doubts.clone()).collect(),
            flaky: self
                .flaky
                .iter()
                .flat_map(|(check, tests)| tests.iter().chain(tests.is_empty().then_some(check)))
                .cloned()
                .collect(),
            checks: results
                .map(|result| crate::verdict::summarise(result, self.baseline.get(&result.command)))
                .collect(),
        }
    }

    /// The strongest owner of a check that failed before the work and passed in the root's final run.
    pub fn evidence(&self) -> Evidence {
        let proofs = self.tree[0].results.iter().filter_map(|result| {
            let owner = *self.owners.get(&result.command)?;
            let proves_nothing = owner == Evidence::Model && crate::is_placeholder_check(&result.command);
            let has_turned =
                crate::gained(self.baseline.get(&result.command)?, result, self.flaky.get(&result.command));
            (!proves_nothing && has_turned).then_some(owner)
        });
        // With nothing changed, a check that turned is flaky, or was mended by someone else.
        proofs.max().filter(|_| !self.changes.is_empty()).unwrap_or_default()
    }

    /// The change as from the file that the session found, or that the user last left.
    pub fn since_start(&self, change: &FileChange) -> FileChange {
        let earlier = self
            .history
            .get(&change.path)
            .and_then(|history| history.last())
            .filter(|last| last.after == change.before);
        FileChange { before: earlier.unwrap_or(change).before.clone(), ..change.clone() }
    }

    /// The net change of the unsettled steps.
    pub fn unsettled_changes(&self) -> Vec<FileChange> {
        let mut histories: BTreeMap<&str, Vec<FileChange>> = BTreeMap::new();
        self.unsettled
            .iter()
            .flatten()
            .for_each(|step| add_step(histories.entry(&step.path).or_default(), step));
        histories
            .into_values()
            .filter_map(|mut history| history.pop())
            .filter(|change| change.before != change.after)
            .collect()
    }

    /// What failed against the old check says nothing of the new.
    fn replace_check(&mut self, old: &str, new: Option<&String>) {
        new.into_iter().for_each(|new| self.own(new, Evidence::Model));
        self.rewritten.extend(new.cloned());
        for index in 0..self.tree.nodes().len() {
            let node = self.tree.node_mut(index);
            if node.results.last().is_some_and(|result| result.command == old && !result.passed) {
                node.failures.clear();
            }
            for list in [&mut node.task.checks, &mut node.returned_checks] {
                *list = list
                    .iter()
                    .filter_map(|check| if check == old { new } else { Some(check) })
                    .cloned()
                    .collect();
            }
        }
    }

    fn own(&mut self, check: &str, owner: Evidence) {
        let known = self.owners.entry(check.to_owned()).or_default();
        *known = owner.max(*known);
    }

    fn set_goal_checks(&mut self, checks: &[String]) {
        if !checks.is_empty() {
            self.tree.node_mut(0).task.checks = checks.to_vec();
            checks.iter().for_each(|check| self.own(check, Evidence::User));
        }
    }

    fn note_baseline(&mut self, result: &CheckResult, default: bool) {
        self.baseline.insert(result.command.clone(), result.clone());
        self.standing.insert(result.command.clone(), result.clone());
        if default {
            self.defaults.push(result.command.clone());
            self.own(&result.command, Evidence::Existing);
        }
    }

    fn keep_gains(&mut self, index: usize) {
        for result in &self.tree[index].results {
            let standing = self.standing.entry(result.command.clone()).or_insert_with(|| result.clone());
            if result.passed {
                *standing = result.clone();
            }
            let passed = result.tests_with(TestStatus::Passed);
            standing.tests.extend(passed.map(|name| (name.to_owned(), TestStatus::Passed)));
        }
        let merged = self.merging.take_if(|(merging, ..)| *merging == index);
        for change in merged.into_iter().flat_map(|(_, changes, _)| changes) {
            add_step(self.history.entry(change.path.clone()).or_default(), &change);
            let before = self.changes.remove(&change.path).map_or(change.before, |earlier| earlier.before);
            if before != change.after {
                self.changes.insert(change.path.clone(), FileChange { before, ..change });
            }
        }
    }

    fn reopen(&mut self, leaf: usize, group: &str) {
        let mut next = Some(leaf);
        while let Some(index) = next {
            self.tree.set_status(index, NodeStatus::Pending);
            next = self.tree[index].parent;
        }
        if let Some(group) = self.tree.find(group) {
            self.tree.node_mut(group).returns += 1;
        }
    }

    fn release_running(&mut self) {
        self.requests.clear();
        for index in 0..self.tree.nodes().len() {
            if self.tree[index].status == NodeStatus::Running {
                self.tree.set_status(index, NodeStatus::Pending);
            }
        }
    }
}
