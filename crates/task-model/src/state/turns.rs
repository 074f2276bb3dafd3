//! A chat's turns. The tree, its checks and its changes are those of the latest task alone.

use crate::change::net;
use crate::{ChatMode, Dispatch, EarlierRun, Exchange, FileChange, Outcome, State, Status};

impl State {
    /// All changes that still stand, in the order of their making. A run that died may have left some half done.
    pub fn steps(&self) -> Vec<Vec<FileChange>> {
        let merging = self.merging.iter().map(|(_, changes, _)| changes.clone());
        self.settled_steps().chain(self.merged_steps()).chain(merging).chain(self.unsettled.clone()).collect()
    }

    /// The net change to each file over the whole session.
    pub fn net_changes(&self) -> Vec<FileChange> {
        net(self.settled_steps().flatten().chain(self.open_changes()))
    }

    /// The same for one turn of a chat, counted from 0. The latest may be under way, or have been stopped.
    pub fn changes_of_turn(&self, turn: usize) -> Vec<FileChange> {
        let turns = self.chat.as_ref().map_or(&[][..], |chat| &chat.turns);
        let open = self.open_changes().filter(|_| turn + 1 == turns.len());
        net(turns.get(turn).into_iter().flat_map(|turn| turn.standing_steps().concat()).chain(open))
    }

    /// Those that are not filed under a turn yet.
    fn open_changes(&self) -> impl Iterator<Item = FileChange> {
        self.changes.values().cloned().chain(self.standing_writes())
    }

    fn settled_steps(&self) -> impl Iterator<Item = Vec<FileChange>> {
        self.chat.iter().flat_map(|chat| &chat.turns).flat_map(Exchange::standing_steps)
    }

    /// Those of a direct chat's turn that was stopped.
    fn standing_writes(&self) -> Vec<FileChange> {
        if self.is_direct() { self.unsettled.concat() } else { Vec::new() }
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

    pub(super) fn begin_turn(&mut self, request: String) {
        self.with_chat(|chat| chat.turns.push(Exchange { request, ..Exchange::default() }));
    }

    pub(super) fn latest_turn(&mut self) -> Option<&mut Exchange> {
        self.chat.as_mut()?.turns.last_mut()
    }

    /// A new tree, of which nothing is known yet.
    pub(super) fn begin_goal(&mut self, goal: &str) {
        self.settle();
        let old = std::mem::take(self);
        (self.session, self.started, self.seq, self.settings) =
            (old.session, old.started, old.seq, old.settings);
        (self.warnings, self.usage, self.run_usage) = (old.warnings, old.usage, old.run_usage);
        (self.granted, self.chat, self.kept, self.installs) = (old.granted, old.chat, old.kept, old.installs);
        (self.attempts, self.goals) = (old.attempts, old.goals + 1);
        let checks = self.chat.as_ref().map(|chat| chat.checks.clone()).unwrap_or_default();
        goal.clone_into(&mut self.tree.node_mut(0).task.instructions);
        self.set_goal_checks(&checks);
    }

    /// A run, as a later chat is to know it. `None` for a chat, and for a run that has not ended.
    pub fn as_earlier_run(&self, verdict: String, patch: String) -> Option<EarlierRun> {
        let outcome =
            self.outcome.as_ref().filter(|outcome| outcome.status.is_final() && self.chat.is_none())?;
        let work = Dispatch { verdict, kept: None, ..self.dispatch(outcome) };
        Some(EarlierRun { session: self.session.clone(), work, changes: self.net_changes(), patch })
    }

    pub(super) fn conclude(&mut self, outcome: &Outcome) {
        let dispatch = self.dispatch(outcome);
        self.latest_turn().into_iter().for_each(|turn| turn.work.push(dispatch.clone()));
    }

    fn dispatch(&self, outcome: &Outcome) -> Dispatch {
        let is_done = matches!(outcome.status, Status::Verified | Status::Unverified);
        Dispatch {
            task: self.goal().to_owned(),
            status: outcome.status,
            summary: if is_done { self.tree[0].summary.clone() } else { outcome.reason.clone() },
            changed: outcome.changed.clone(),
            verdict: outcome.verdict(),
            kept: self
                .best_kept()
                .map(|kept| kept.attempt)
                .filter(|best| outcome.kept.iter().any(|own| own.attempt == *best)),
        }
    }
}
