//! What stands after an undo.

use crate::{Evidence, NodeStatus, State, Status};

impl State {
    /// Of the whole session, all but the `skipped` files are as they were before it.
    pub(super) fn note_undo(&mut self, restored: &[String], skipped: &[String]) {
        let is_any_back =
            !restored.is_empty() || self.net_changes().iter().any(|change| !skipped.contains(&change.path));
        self.settle();
        self.with_chat(|chat| chat.turns.iter_mut().for_each(|turn| turn.take_back(skipped)));
        if !is_any_back {
            return;
        }
        self.changes.retain(|path, _| skipped.contains(path));
        self.history.retain(|path, _| skipped.contains(path));
        self.undo_tasks(skipped);
        let Some(outcome) = self.outcome.as_mut() else { return };
        outcome.changed = skipped.to_vec();
        if outcome.status.is_final() {
            let left = if skipped.is_empty() {
                String::new()
            } else {
                format!(", except in {}", skipped.join(", "))
            };
            (outcome.status, outcome.evidence, outcome.cause) = (Status::Undone, Evidence::None, None);
            outcome.reason = format!("its changes were taken back{left}");
            (outcome.checks, outcome.doubts) = Default::default();
        }
    }

    pub(super) fn note_undone_turn(&mut self, turn: usize, skipped: &[String]) {
        let Some(turns) = self.chat.as_mut().map(|chat| &mut chat.turns) else { return };
        turns.get_mut(turn).into_iter().for_each(|turn| turn.take_back(skipped));
        // The tree is that of the latest turn.
        if turn + 1 == turns.len() && turns[turn].changed() != skipped {
            self.undo_tasks(skipped);
        }
    }

    /// A task stays passed only if all that it changed stays.
    fn undo_tasks(&mut self, skipped: &[String]) {
        self.standing.clone_from(&self.baseline);
        // Children come after their parents.
        for index in (0..self.tree.nodes().len()).rev() {
            let node = &self.tree[index];
            let has_lost = match node.is_leaf() {
                true => {
                    node.merged.is_empty() || node.merged.iter().any(|change| !skipped.contains(&change.path))
                }
                false => node.children.iter().any(|&child| self.tree[child].status == NodeStatus::Undone),
            };
            if !has_lost || !(node.status == NodeStatus::Passed || node.is_stale || node.has_earlier_work()) {
                continue;
            }
            if self.chat.is_none() {
                self.keep_undone(index);
            }
            let node = self.tree.node_mut(index);
            node.merged.retain(|change| skipped.contains(&change.path));
            (node.results, node.doubts, node.unfinished, node.earlier) = Default::default();
            (node.has_passed, node.is_stale) = (false, false);
            self.tree.set_status(index, NodeStatus::Undone);
        }
    }
}
