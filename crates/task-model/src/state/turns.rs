//! A chat's turns. The tree, its checks and its changes are those of the latest task alone.

use std::collections::BTreeMap;

use crate::{ChatMode, Dispatch, Exchange, FileChange, Outcome, State, Status};

impl State {
    /// All changes that still stand, in the order of their making. A run that died may have left some half done.
    pub fn steps(&self) -> Vec<Vec<FileChange>> {
        let merging = self.merging.iter().map(|(_, changes, _)| changes.clone());
        self.settled_steps().chain(self.merged_steps()).chain(merging).chain(self.unsettled.clone()).collect()
    }

    /// The net change to each file over the whole session.
    pub fn net_changes(&self) -> Vec<FileChange> {
        let mut net = BTreeMap::<String, FileChange>::new();
        for change in
            self.settled_steps().flatten().chain(self.changes.values().cloned()).chain(self.standing_writes())
        {
            net.entry(change.path.clone())
                .and_modify(|net| net.after.clone_from(&change.after))
                .or_insert(change);
        }
        net.into_values().filter(|change| change.before != change.after).collect()
    }

    fn settled_steps(&self) -> impl Iterator<Item = Vec<FileChange>> {
        let turns = self.chat.iter().flat_map(|chat| &chat.turns);
        turns.filter(|turn| !turn.is_undone).flat_map(|turn| turn.steps.clone())
    }

    /// Those of a direct chat's turn that was stopped.
    fn standing_writes(&self) -> Vec<FileChange> {
        let is_direct = self.chat.as_ref().is_some_and(|chat| chat.mode == ChatMode::Direct);
        if is_direct { self.unsettled.concat() } else { Vec::new() }
    }

    fn merged_steps(&self) -> impl Iterator<Item = Vec<FileChange>> {
        let rounds = self.history.values().map(Vec::len).max().unwrap_or(0);
        (0..rounds)
            .map(|round| self.history.values().filter_map(|pieces| pieces.get(round)).cloned().collect())
    }

    /// Files what has been changed under the latest turn. In direct chat, every write stands.
    pub(super) fn settle(&mut self) {
        let Some(mode) = self.chat.as_ref().map(|chat| chat.mode) else { return };
        let mut steps: Vec<_> = self.merged_steps().collect();
        if mode == ChatMode::Direct {
            steps.extend(self.unsettled.drain(..).filter(|step| !step.is_empty()));
        }
        (self.history, self.changes) = Default::default();
        self.latest_turn().into_iter().for_each(|turn| turn.steps.append(&mut steps));
    }

    pub(super) fn latest_turn(&mut self) -> Option<&mut Exchange> {
        self.chat.as_mut()?.turns.last_mut()
    }

    /// A new tree, of which nothing is known yet.
    pub(super) fn begin_goal(&mut self, goal: &str) {
        self.settle();
        let Self {
            session,
            started,
            seq,
            settings,
            warnings,
            usage,
            run_usage,
            granted,
            chat,
            kept,
            installs,
            attempts,
            goals,
            ..
        } = std::mem::take(self);
        let checks = chat.as_ref().map(|chat| chat.checks.clone()).unwrap_or_default();
        *self = Self {
            session,
            started,
            seq,
            settings,
            warnings,
            usage,
            run_usage,
            granted,
            chat,
            kept,
            installs,
            attempts,
            goals: goals + 1,
            ..Self::default()
        };
        goal.clone_into(&mut self.tree.node_mut(0).task.instructions);
        self.set_goal_checks(&checks);
    }

    pub(super) fn conclude(&mut self, outcome: &Outcome) {
        let is_done = matches!(outcome.status, Status::Verified | Status::Unverified);
        let dispatch = Dispatch {
            task: self.goal().to_owned(),
            status: outcome.status,
            summary: if is_done { self.tree[0].summary.clone() } else { outcome.reason.clone() },
            changed: outcome.changed.clone(),
            verdict: outcome.verdict(),
            kept: self
                .best_kept()
                .map(|kept| kept.attempt)
                .filter(|best| outcome.kept.iter().any(|own| own.attempt == *best)),
        };
        if let Some(turn) = self.latest_turn() {
            turn.work.push(dispatch);
        }
    }
}
