//! A session as the fold of its events.

mod kept;
mod proof;
mod steering;
mod turns;
mod undo;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::ChatMode;

pub use self::kept::KeptAttempt;
use crate::change::add_step;
use crate::{
    Answer, Author, Chat, CheckResult, Contract, Event, Evidence, Failure, FileChange, Ledger, NodeStatus,
    Outcome, Pending, Record, Task, TestStatus, Tokens, Topic, Tree, speaker,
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
    /// `None` until the checks have been run for the first time.
    pub contract: Option<Contract>,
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
    /// By check: the model's own tests that were seen not to pass without its change.
    pub reproduced: BTreeMap<String, BTreeSet<String>>,
    /// The checks that have taken another's place.
    pub rewritten: BTreeSet<String>,
    /// What waits for a person, by request. A question still does while the session is paused.
    pub requests: BTreeMap<u64, Pending>,
    /// The [scopes](Pending::scope) to which a person has said "always".
    pub granted: BTreeSet<String>,
    pub is_approved: bool,
    pub chat: Option<Chat>,
    /// A merge that has begun and not ended: its node, changes and summary.
    pub merging: Option<(usize, Vec<FileChange>, String)>,
    /// `None` while the session runs, and after a run that died.
    pub outcome: Option<Outcome>,
    /// A file among the installed packages that a command has changed.
    pub edited_package: Option<String>,
    /// What the sandbox has refused, in words.
    pub refusals: Vec<String>,
    /// The user's files whose changes were side effects.
    pub left_out: BTreeSet<String>,
    pub installs: Vec<Install>,
    /// In the order of their attempts.
    pub kept: Vec<KeptAttempt>,
    /// The hashes of the images that the user has attached to the goal.
    pub images: Vec<String>,
    /// How many attempts the session has begun, and in a chat how many goals.
    attempts: u32,
    goals: u32,
    /// The added task that was merged last, if it has a doubt only because no check of its own has turned.
    unproven: Option<usize>,
    /// The tasks that a person has taken out of the plan at its review.
    dropped: Vec<Task>,
}

/// A folder of packages that was delivered.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Install {
    pub folder: String,
    /// The number of its event, under which the old packages are kept.
    pub seq: u64,
    /// Of a chat, counted from 0.
    pub turn: Option<usize>,
}

impl State {
    pub fn goal(&self) -> &str {
        &self.tree[0].task.instructions
    }

    /// Whose the check is. `None` for one that no plan and no baseline has named.
    pub fn owner(&self, check: &str) -> Option<Evidence> {
        self.owners.get(check).copied()
    }

    pub fn is_users(&self, check: &str) -> bool {
        self.owner(check) == Some(Evidence::User)
    }

    /// Whether it is a chat with one agent, which works in place.
    pub fn is_direct(&self) -> bool {
        self.chat.as_ref().is_some_and(|chat| chat.mode == ChatMode::Direct)
    }

    pub fn apply(&mut self, record: &Record) {
        self.seq = record.seq;
        match &record.event {
            Event::Started { session, goal, checks, tasks, settings, chat, .. } => {
                self.chat = chat.map(|mode| Chat { mode, ..Chat::default() });
                self.given.clone_from(tasks);
                (self.session, self.started, self.settings) =
                    (session.clone(), record.time, settings.clone());
                self.tree.node_mut(0).task.instructions = goal.clone();
                self.set_goal_checks(checks);
            }
            Event::Resumed { settings, checks } => {
                (self.settings, self.outcome, self.run_usage) = (settings.clone(), None, Ledger::default());
                self.set_goal_checks(checks);
                // An attempt that goes on puts its question again.
                self.requests.clear();
                self.release_running();
            }
            Event::Baseline { result, default } => self.note_baseline(result, *default),
            Event::Contracted { contract } => self.contract = Some(contract.clone()),
            Event::BaselineDropped => (self.baseline, self.standing, self.defaults) = Default::default(),
            Event::Refused { text } => self.refusals.push(text.clone()),
            Event::LeftOut { paths } => self.left_out.extend(paths.iter().cloned()),
            Event::Installed { folder } => {
                let turn = self.chat.as_ref().and_then(|chat| chat.turns.len().checked_sub(1));
                self.installs.push(Install { folder: folder.clone(), seq: record.seq, turn })
            }
            Event::CheckReplaced { old, new } => self.replace_check(old, new.as_ref()),
            Event::Flaky { check, tests } => {
                self.flaky.entry(check.clone()).or_default().extend(tests.iter().cloned())
            }
            Event::Requested { request, pending } => _ = self.requests.insert(*request, pending.clone()),
            Event::Answered { request, answer, .. } => {
                self.note_answer(*request, answer.as_ref().unwrap_or(&Answer::No))
            }
            Event::Unplanned { given } => self.unplan(given.as_ref()),
            Event::Added { task } => self.add(task),
            Event::Redone { node } => self.tree.find(node).into_iter().for_each(|index| self.redo(index)),
            Event::Said { text } => {
                self.begin_goal(text);
                self.begin_turn(text.clone());
            }
            Event::Settled => self.settle(),
            Event::Dispatched { goal } => self.begin_goal(goal),
            Event::Concluded { outcome } => self.conclude(outcome),
            Event::Conversed { conversation } => {
                self.with_chat(|chat| chat.conversation = Some(conversation.clone()))
            }
            Event::Compacted { after, .. } => self.with_chat(|chat| chat.prompt_tokens = (*after).into()),
            Event::Cleared => self.with_chat(|chat| {
                (chat.cleared, chat.conversation, chat.prompt_tokens) = (chat.turns.len(), None, 0)
            }),
            Event::Undone { turn, skipped } => self.note_undone_turn(*turn, skipped),
            Event::Dropped { tasks } => self.dropped.clone_from(tasks),
            Event::Recalled { run } => self.with_chat(|chat| chat.earlier_run = Some(run.clone())),
            Event::ModelCalled { node, model, tokens, cost_usd, transcript, .. } => {
                self.note_call(node, model, *tokens, *cost_usd, transcript)
            }
            Event::Wrote { changes } => self.unsettled.push(changes.clone()),
            Event::Reverted { restored, skipped } => self.note_undo(restored, skipped),
            Event::PackageEdited { path } => self.edited_package = Some(path.clone()),
            Event::Attached { files, notes } => {
                if let Some(turn) = self.latest_turn() {
                    (turn.files, turn.notes) = (files.clone(), notes.clone());
                }
            }
            Event::Switched { mode } => self.with_chat(|chat| chat.mode = *mode),
            Event::Applied { attempt, changes } => self.note_applied(*attempt, changes),
            Event::ImagesAttached { images } => self.images.clone_from(images),
            Event::TakenBack => self.unsettled.clear(),
            Event::Warning { text } => self.warnings.push(text.clone()),
            Event::Result(outcome) => {
                self.outcome = Some(outcome.clone());
                self.requests
                    .retain(|_, pending| pending.topic == Topic::Question && !outcome.status.is_final());
                self.release_running();
                if let Some(turn) = self.latest_turn().filter(|turn| turn.answer.is_empty()) {
                    turn.answer.clone_from(&outcome.answer);
                }
            }
            Event::Text { .. }
            | Event::Printed { .. }
            | Event::Spoke { .. }
            | Event::Reading { .. }
            | Event::CommandStarted { .. }
            | Event::CommandEnded { .. }
            | Event::Retrying { .. }
            | Event::ToolCalled { .. }
            | Event::Drafted { .. }
            | Event::Tried { .. }
            | Event::Chose { .. } => {}
            Event::Reproduced { check, tests, .. } => {
                self.reproduced.entry(check.clone()).or_default().extend(tests.iter().cloned())
            }
            event @ (Event::Planned { node, .. }
            | Event::AttemptStarted { node, .. }
            | Event::Suspected { node, .. }
            | Event::Gained { node, .. }
            | Event::Doubted { node, .. }
            | Event::TestsChanged { node, .. }
            | Event::Hinted { node, .. }
            | Event::Objected { node, .. }
            | Event::Unfinished { node, .. }
            | Event::KeptAside { node, .. }
            | Event::Checked { node, .. }
            | Event::AttemptFailed { node, .. }
            | Event::Merging { node, .. }
            | Event::NodePassed { node, .. }
            | Event::NodeFailed { node, .. }
            | Event::Skipped { node }
            | Event::RedoDropped { node, .. }
            | Event::Reopened { node, .. }) => {
                if let Some(index) = self.tree.find(node) {
                    self.apply_to_node(index, event);
                }
            }
        }
    }

    fn with_chat(&mut self, change: impl FnOnce(&mut Chat)) {
        self.chat.as_mut().map(change).unwrap_or_default()
    }

    fn note_call(
        &mut self,
        caller: &str,
        model: &str,
        tokens: Tokens,
        cost_usd: Option<f64>,
        transcript: &str,
    ) {
        let role = match self.tree.find(caller).map(|index| self.tree.node_mut(index)) {
            Some(node) => {
                node.open_calls.push(transcript.to_owned());
                node.usage.add(tokens, cost_usd);
                if node.status == NodeStatus::Running { "leaves" } else { "planning" }
            }
            None => caller.trim_matches(['(', ')']),
        };
        if [speaker::FOREMAN, speaker::DIRECT].contains(&caller) {
            self.with_chat(|chat| chat.prompt_tokens = tokens.input);
        }
        self.usage.add(model, role, tokens, cost_usd);
        self.run_usage.add(model, role, tokens, cost_usd);
    }

    fn apply_to_node(&mut self, index: usize, event: &Event) {
        match event {
            Event::AttemptStarted { attempt, .. } => self.number_attempt(index, *attempt),
            Event::AttemptFailed { failure: Failure { changes, .. }, .. }
            | Event::KeptAside { changes, .. } => self.keep_aside(index, changes),
            Event::NodePassed { .. } => self.settle_kept(index),
            _ => {}
        }
        let node = self.tree.node_mut(index);
        match event {
            Event::Planned { .. }
            | Event::AttemptFailed { .. }
            | Event::NodePassed { .. }
            | Event::Skipped { .. }
            | Event::RedoDropped { .. }
            | Event::NodeFailed { .. } => {
                node.open_calls.clear();
                (node.is_stale, node.is_outdated) = (false, false);
                self.requests.retain(|_, pending| pending.node != node.task.id);
            }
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
                if node.method != Some(*method) {
                    node.earlier_calls = node.usage.calls;
                }
                (node.attempts, node.method) = (*attempt, Some(*method));
                node.results.clear();
                node.doubts.clear();
                node.unfinished = None;
                self.tree.set_status(index, NodeStatus::Running);
            }
            Event::Suspected { lines, .. } => node.suspects.clone_from(lines),
            Event::Gained { gain, .. } => node.gain = Some(gain.clone()),
            Event::Doubted { text, .. } => node.doubts.push(text.clone()),
            Event::TestsChanged { text, .. } => node.changed_tests = Some(text.clone()),
            Event::Objected { .. } => node.doubts.clear(),
            Event::Unfinished { reason, .. } => node.unfinished = Some(reason.clone()),
            Event::Hinted { text, .. } => {
                node.task.constraints.push(text.clone());
                node.hints.push(text.clone());
            }
            Event::Checked { results, .. } => {
                node.failed_check = results.last().filter(|result| !result.passed).cloned();
                (node.results, node.changed_tests) = (results.clone(), None);
            }
            Event::AttemptFailed { failure, .. } => {
                node.millis += failure.millis;
                node.failures.push(Failure { method: node.method, ..failure.clone() });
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
                (node.gain, node.has_passed, node.earlier) = (None, true, None);
                self.keep_gains(index);
                self.tree.set_status(index, NodeStatus::Passed);
            }
            Event::NodeFailed { reason, .. } => {
                node.summary = reason.clone();
                self.tree.set_status(index, NodeStatus::Failed);
            }
            Event::Skipped { .. } => self.skip(index),
            Event::RedoDropped { .. } => self.drop_redo(index),
            Event::Reopened { group, checks, failure, .. } => {
                node.returned_checks.extend(checks.iter().cloned());
                node.failures.push(Failure { method: node.method, ..failure.clone() });
                self.reopen(index, group);
            }
            _ => {}
        }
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
            if node.failed_check.as_ref().is_some_and(|result| result.command == old) {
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
            self.with_chat(|chat| chat.checks = checks.to_vec());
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
        let has_turned = |result: &CheckResult| {
            self.standing
                .get(&result.command)
                .is_some_and(|before| crate::gained(before, result, self.flaky.get(&result.command)))
        };
        let node = &self.tree[index];
        let is_shown = node.results.iter().any(has_turned);
        // The goal's evidence says nothing of a task that came later, unless that has mended one which had failed.
        if node.is_added && node.is_leaf() && node.doubts.is_empty() && !is_shown {
            let doubt = format!("no check shows that the added task `{}` is done", node.task.id);
            self.tree.node_mut(index).doubts.push(doubt);
            self.unproven = Some(index);
        } else if node.is_leaf()
            && let Some(added) = self.unproven.take().filter(|_| is_shown && self.merging.is_none())
        {
            self.tree.node_mut(added).doubts.clear();
        }
        for result in &self.tree[index].results {
            let standing = self.standing.entry(result.command.clone()).or_insert_with(|| result.clone());
            if result.passed {
                *standing = result.clone();
            }
            // Later work need not pass a test that this has removed.
            standing.tests.retain(|name, status| {
                *status != TestStatus::Passed || !result.names_all || result.tests.get(name) == Some(status)
            });
            let passed = result.passing();
            standing.tests.extend(passed.map(|name| (name.to_owned(), TestStatus::Passed)));
        }
        let merged = self.merging.take_if(|(merging, ..)| *merging == index);
        if merged.as_ref().is_some_and(|(_, changes, _)| !changes.is_empty()) {
            self.tree.outdate_failures();
        }
        for change in merged.into_iter().flat_map(|(_, changes, _)| changes) {
            self.tree.node_mut(index).merged.push(change.clone());
            self.note_change(change);
        }
    }

    /// It has reached the workspace.
    fn note_change(&mut self, change: FileChange) {
        add_step(self.history.entry(change.path.clone()).or_default(), &change);
        let before = self.changes.remove(&change.path).map_or(change.before, |earlier| earlier.before);
        if before != change.after {
            self.changes.insert(change.path.clone(), FileChange { before, ..change });
        }
    }

    fn reopen(&mut self, leaf: usize, group: &str) {
        self.tree.upward(leaf).into_iter().for_each(|index| self.tree.set_status(index, NodeStatus::Pending));
        if let Some(group) = self.tree.find(group) {
            self.tree.node_mut(group).returns += 1;
        }
    }

    fn release_running(&mut self) {
        for index in 0..self.tree.nodes().len() {
            if self.tree[index].status == NodeStatus::Running {
                self.tree.set_status(index, NodeStatus::Pending);
            }
        }
    }
}
