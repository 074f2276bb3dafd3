//! What a person's answers and amendments do to a session.

use itertools::Itertools;

use crate::{Answer, Author, Node, NodeStatus, Pending, Plan, State, Task, Topic, Tree};

impl State {
    /// Whether the plan has been approved, or work on it has begun.
    pub fn is_under_way(&self) -> bool {
        self.is_approved || self.tree.nodes().iter().any(|node| node.attempts > 0)
    }

    /// The goal, and the tasks that the user wrote or added.
    pub fn users_tasks(&self) -> impl Iterator<Item = &Task> {
        let own = self.tree.nodes().iter().filter(|node| node.author == Author::User);
        // A foreman may have worded the root.
        own.skip(usize::from(self.chat.is_some())).map(|node| &node.task)
    }

    /// All that the user has asked for, and nothing that a model has made of it.
    pub fn users_words(&self) -> String {
        let request = self.chat.iter().flat_map(|chat| chat.turns.last()).map(|turn| &turn.request);
        let tasks =
            self.users_tasks().flat_map(|task| [&task.instructions].into_iter().chain(&task.constraints));
        let hints = self.tree.nodes().iter().flat_map(|node| &node.hints);
        request.chain(tasks).chain(hints).map(String::as_str).join("\n")
    }

    /// The tasks that a person has dropped at the review, skipped, or taken back.
    pub fn omitted_tasks(&self) -> impl Iterator<Item = &Task> {
        self.dropped.iter().chain(self.tree.omitted().map(|index| &self.tree[index].task))
    }

    /// Those among them that no other task may do.
    pub fn unwanted_tasks(&self) -> impl Iterator<Item = &Task> {
        let skipped = self
            .tree
            .omitted()
            .map(|index| &self.tree[index])
            .filter(|node| node.status == NodeStatus::Skipped);
        self.dropped.iter().chain(skipped.map(|node| &node.task))
    }

    /// Whether the plan now asks for less than the goal.
    pub fn is_cut_down(&self) -> bool {
        self.omitted_tasks().next().is_some()
    }

    /// Whether the group's checks were meant for more tasks than it has now.
    pub fn has_lost_tasks(&self, group: &Node) -> bool {
        let is_under = |index| self.tree.lineage(index).skip(1).any(|above| above.task.id == group.task.id);
        (group.parent.is_none() && !self.dropped.is_empty()) || self.tree.omitted().any(is_under)
    }

    pub fn wanted_leaves(&self) -> impl Iterator<Item = &Node> {
        self.tree.nodes().iter().filter(|node| node.is_leaf() && !node.status.is_omitted())
    }

    /// What the work is for: the goal, or what is left of its plan.
    pub fn aim(&self) -> String {
        match self.is_cut_down() {
            true => self.wanted_leaves().map(|node| &*node.task.instructions).join("\n"),
            false => self.goal().to_owned(),
        }
    }

    pub(super) fn note_answer(&mut self, request: u64, answer: &Answer) {
        let Some(pending) = self.requests.remove(&request) else { return };
        self.granted.extend(pending.scope().filter(|_| *answer == Answer::Always));
        self.is_approved |= pending.topic == Topic::Plan && answer.is_yes();
        let Pending { node, topic, subject } = pending;
        let Some(node) = self.tree.find(&node).map(|index| self.tree.node_mut(index)) else { return };
        match (topic, answer.words()) {
            (Topic::Question, words) => {
                let yes_or_no = if answer.is_yes() { "yes" } else { "no" };
                node.answers.push((subject, words.unwrap_or(yes_or_no).to_owned()));
            }
            (Topic::Plan | Topic::Diff | Topic::TestEdits | Topic::Split, Some(words)) => {
                node.task.constraints.push(words.to_owned())
            }
            _ => {}
        }
    }

    /// Leaves the root alone, with the user's checks. `given` takes the place of the goal and any plan file.
    pub(super) fn unplan(&mut self, given: Option<&Plan>) {
        self.dropped = self.unwanted_tasks().cloned().collect();
        let old = std::mem::take(&mut self.tree)[0].clone();
        let checks = old.task.checks.into_iter().filter(|check| self.is_users(check)).collect();
        let kept = Plan { goal: old.task.instructions, checks, tasks: Vec::new() };
        let Plan { goal, checks, tasks } = given.cloned().unwrap_or(kept);
        let root = self.tree.node_mut(0);
        (root.task.instructions, root.task.constraints, root.usage) = (goal, old.task.constraints, old.usage);
        self.set_goal_checks(&checks);
        self.given = tasks;
        self.warnings.clear();
    }

    pub(super) fn add(&mut self, task: &Task) {
        let index = self.tree.nodes().len();
        self.tree.attach(0, std::slice::from_ref(task), Author::User);
        self.tree.node_mut(index).is_added = true;
        self.reopen_upward(index);
    }

    /// The leaves at and under `index` start afresh, and all that was built on them is checked again.
    pub(super) fn redo(&mut self, index: usize) {
        let is_meant = self.tree[index].status == NodeStatus::Skipped;
        for leaf in self.tree.leaves_under(index) {
            if self.tree[leaf].status == NodeStatus::Skipped && !is_meant {
                continue;
            }
            let node = self.tree.node_mut(leaf);
            if node.status == NodeStatus::Passed || node.is_stale {
                node.earlier = Some(Box::new(node.clone()));
            }
            self.requests.retain(|_, pending| pending.node != node.task.id);
            (node.failures, node.gain, node.millis, node.is_redone) = (Vec::new(), None, 0, true);
            node.is_stale = false;
            self.reopen_upward(leaf);
        }
        let is_outrun = |tree: &Tree, leaf: usize| {
            tree[leaf].status == NodeStatus::Passed
                && tree.dependencies(leaf).any(|dependency| dependency.status == NodeStatus::Pending)
        };
        let leaves = self.tree.leaves_under(0);
        let mut goes_on = true;
        while std::mem::take(&mut goes_on) {
            for &leaf in &leaves {
                if is_outrun(&self.tree, leaf) {
                    self.tree.node_mut(leaf).is_stale = true;
                    self.reopen_upward(leaf);
                    goes_on = true;
                }
            }
        }
    }

    /// The leaf is again as it had passed, and knows nothing of what was said for its redo.
    pub(super) fn drop_redo(&mut self, index: usize) {
        let node = self.tree.node_mut(index);
        let Some(earlier) = node.earlier.take() else { return };
        let Node { task, hints, summary, doubts, results, unfinished, changed_tests, is_stale, .. } =
            *earlier;
        (node.task.constraints, node.hints, node.summary) = (task.constraints, hints, summary);
        (node.doubts, node.results, node.unfinished, node.changed_tests) =
            (doubts, results, unfinished, changed_tests);
        (node.failures, node.gain, node.failed_check, node.is_stale) = (Vec::new(), None, None, is_stale);
        self.settle_kept(index);
        self.tree.set_status(index, if is_stale { NodeStatus::Pending } else { NodeStatus::Passed });
    }

    pub(super) fn skip(&mut self, leaf: usize) {
        self.reopen_upward(leaf);
        for index in self.tree.upward(leaf).into_iter().filter(|&index| index != 0) {
            if self.tree[index].children.iter().all(|&child| self.tree[child].status.is_omitted()) {
                self.tree.set_status(index, NodeStatus::Skipped);
            }
        }
    }

    fn reopen_upward(&mut self, leaf: usize) {
        for index in self.tree.upward(leaf) {
            self.tree.node_mut(index).returns = 0;
            self.tree.set_status(index, NodeStatus::Pending);
        }
    }
}
