//! What a person's answers and amendments do to a session.

use crate::{Answer, Author, Evidence, NodeStatus, Pending, Plan, State, Status, Task, Topic, Tree};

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
        request.chain(tasks).chain(hints).map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn note_undo(&mut self, restored: &[String], skipped: &[String]) {
        self.restored.extend_from_slice(restored);
        let finished =
            self.outcome.as_mut().filter(|outcome| outcome.status.is_final() && !restored.is_empty());
        if let Some(outcome) = finished {
            let left = if skipped.is_empty() {
                String::new()
            } else {
                format!(", except in {}", skipped.join(", "))
            };
            (outcome.status, outcome.evidence, outcome.cause) = (Status::Undone, Evidence::None, None);
            (outcome.reason, outcome.changed) =
                (format!("its changes were taken back{left}"), skipped.to_vec());
            (outcome.checks, outcome.doubts) = Default::default();
        }
    }

    /// Further work starts from the files as they are.
    pub(super) fn forget_restored(&mut self) {
        for path in std::mem::take(&mut self.restored) {
            self.changes.remove(&path);
            self.history.remove(&path);
            self.standing.clone_from(&self.baseline);
            self.with_chat(|chat| {
                chat.turns.iter_mut().for_each(|turn| turn.is_undone |= turn.changed().contains(&path))
            });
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
            (Topic::Plan | Topic::Diff | Topic::TestEdits, Some(words)) => {
                node.task.constraints.push(words.to_owned())
            }
            _ => {}
        }
    }

    /// Leaves the root alone, with the user's checks. `given` takes the place of the goal and any plan file.
    pub(super) fn unplan(&mut self, given: Option<&Plan>) {
        let old = std::mem::take(&mut self.tree)[0].clone();
        let is_users = |check: &&String| self.owners.get(*check) == Some(&Evidence::User);
        let kept = Plan {
            goal: old.task.instructions,
            checks: old.task.checks.iter().filter(is_users).cloned().collect(),
            tasks: Vec::new(),
        };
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
        for leaf in leaves_under(&self.tree, index) {
            let node = self.tree.node_mut(leaf);
            (node.failures, node.gain, node.millis, node.is_redone) = (Vec::new(), None, 0, true);
            node.is_stale = false;
            self.reopen_upward(leaf);
        }
        let is_outrun = |tree: &Tree, leaf: usize| {
            tree[leaf].status == NodeStatus::Passed
                && tree.dependencies(leaf).any(|dependency| dependency.status == NodeStatus::Pending)
        };
        let leaves = leaves_under(&self.tree, 0);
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

    fn reopen_upward(&mut self, leaf: usize) {
        let mut next = Some(leaf);
        while let Some(index) = next {
            self.tree.node_mut(index).returns = 0;
            self.tree.set_status(index, NodeStatus::Pending);
            next = self.tree[index].parent;
        }
    }
}

fn leaves_under(tree: &Tree, index: usize) -> Vec<usize> {
    match &tree[index].children[..] {
        [] => vec![index],
        children => children.iter().flat_map(|&child| leaves_under(tree, child)).collect(),
    }
}
