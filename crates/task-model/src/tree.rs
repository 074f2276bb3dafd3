//! The task tree, and which of its nodes can be worked on.

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;

use crate::{Author, Node, NodeStatus, Plan, ROOT, Task};

#[derive(Debug, Clone, PartialEq)]
pub struct Tree {
    nodes: Vec<Node>,
    by_id: HashMap<String, usize>,
    /// Kept up as statuses change, so that a step costs the same in a tree of any size.
    ready: BTreeSet<usize>,
    failed: BTreeSet<usize>,
    omitted: BTreeSet<usize>,
}

impl Default for Tree {
    fn default() -> Self {
        let root = Node { task: Task::new(ROOT, ""), ..Node::default() };
        Self {
            nodes: vec![root],
            by_id: HashMap::from([(ROOT.to_owned(), 0)]),
            ready: BTreeSet::from([0]),
            failed: BTreeSet::new(),
            omitted: BTreeSet::new(),
        }
    }
}

impl Index<usize> for Tree {
    type Output = Node;

    fn index(&self, index: usize) -> &Node {
        &self.nodes[index]
    }
}

impl Tree {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// Every node with its level below the root, parents before their children.
    pub fn outline(&self) -> Vec<(usize, &Node)> {
        let (mut lines, mut stack) = (Vec::new(), vec![(0, 0)]);
        while let Some((level, index)) = stack.pop() {
            lines.push((level, &self[index]));
            stack.extend(self[index].children.iter().rev().map(|&child| (level + 1, child)));
        }
        lines
    }

    /// The node, then its parent, and so on to the root.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(&self[index]), |node| node.parent.map(|parent| &self[parent]))
    }

    /// The same as indices.
    pub(crate) fn upward(&self, index: usize) -> Vec<usize> {
        std::iter::successors(Some(index), |&index| self[index].parent).collect()
    }

    /// What the node and the groups above it depend on.
    pub fn dependencies(&self, index: usize) -> impl Iterator<Item = &Node> {
        self.lineage(index).flat_map(|node| &node.dependencies).map(|&dependency| &self[dependency])
    }

    /// The node, and the groups above it whose checks it answers for.
    pub fn answers_for(&self, index: usize) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(&self[index]), |node| {
            node.parent.filter(|_| node.inherits()).map(|at| &self[at])
        })
    }

    /// The leaf to which a failure of this group's checks goes back.
    pub fn integrator(&self, group: usize) -> Option<usize> {
        let child = self[group]
            .children
            .iter()
            .copied()
            .rfind(|&child| self[child].task.integrates && !self[child].status.is_omitted())?;
        if self[child].is_leaf() { Some(child) } else { self.integrator(child) }
    }

    /// The tree as a plan file.
    pub fn plan(&self) -> Plan {
        let Task { instructions, checks, tasks, .. } = self.subtree(0);
        Plan { goal: instructions, checks, tasks }
    }

    fn subtree(&self, index: usize) -> Task {
        let is_wanted = |index: usize| self[index].status != NodeStatus::Skipped;
        let tasks = self[index]
            .children
            .iter()
            .filter(|&&child| is_wanted(child))
            .map(|&child| self.subtree(child))
            .collect();
        let mut task = Task { tasks, large: false, ..self[index].task.clone() };
        task.depends_on.retain(|id| self.find(id).is_none_or(is_wanted));
        task
    }

    /// The leaves at and under a node.
    pub fn leaves_under(&self, index: usize) -> Vec<usize> {
        match &self[index].children[..] {
            [] => vec![index],
            children => children.iter().flat_map(|&child| self.leaves_under(child)).collect(),
        }
    }

    pub(crate) fn omitted(&self) -> impl Iterator<Item = usize> {
        self.omitted.iter().copied().filter(|&index| self[index].is_leaf())
    }

    /// A leaf that has failed on files that are no longer as they were.
    pub fn outdated_failure(&self) -> Option<usize> {
        self.failed.iter().copied().find(|&index| self[index].is_outdated && self[index].is_leaf())
    }

    pub(crate) fn outdate_failures(&mut self) {
        self.failed.iter().for_each(|&index| self.nodes[index].is_outdated = true);
    }

    pub(crate) fn ready(&self) -> impl Iterator<Item = usize> {
        self.ready.iter().copied()
    }

    pub(crate) fn node_mut(&mut self, index: usize) -> &mut Node {
        &mut self.nodes[index]
    }

    pub(crate) fn attach(&mut self, parent: usize, tasks: &[Task], author: Author) {
        let first = self.nodes.len();
        self.insert(parent, tasks, author);
        for index in first..self.nodes.len() {
            let found: Vec<usize> =
                self[index].task.depends_on.iter().filter_map(|id| self.find(id)).collect();
            for &dependency in &found {
                self.nodes[dependency].dependants.push(index);
            }
            self.nodes[index].dependencies = found;
        }
        self.refresh_down(parent);
    }

    fn insert(&mut self, parent: usize, tasks: &[Task], author: Author) {
        let is_cut = tasks.len() > 1 || author == Author::User;
        let depth = self[parent].depth + u32::from(is_cut);
        for task in tasks {
            let index = self.nodes.len();
            let own = Task { tasks: Vec::new(), ..task.clone() };
            self.nodes.push(Node { task: own, author, parent: Some(parent), depth, ..Node::default() });
            self.nodes[parent].children.push(index);
            self.by_id.insert(task.id.clone(), index);
            self.insert(index, &task.tasks, author);
        }
    }

    pub(crate) fn set_status(&mut self, index: usize, status: NodeStatus) {
        let was = std::mem::replace(&mut self.nodes[index].status, status);
        _ = if status == NodeStatus::Failed { self.failed.insert(index) } else { self.failed.remove(&index) };
        _ = if status.is_omitted() { self.omitted.insert(index) } else { self.omitted.remove(&index) };
        self.refresh(index);
        if was.is_settled() != status.is_settled() {
            for dependant in self[index].dependants.clone() {
                self.refresh_down(dependant);
            }
            if let Some(parent) = self[index].parent {
                self.refresh(parent);
            }
        }
    }

    fn refresh_down(&mut self, index: usize) {
        self.refresh(index);
        for child in self[index].children.clone() {
            self.refresh_down(child);
        }
    }

    fn refresh(&mut self, index: usize) {
        // From the back: work goes in order, so that is where an open task is soonest found.
        let passed = |indices: &[usize]| indices.iter().rev().all(|&at| self[at].status.is_settled());
        let ready = self[index].status == NodeStatus::Pending
            && passed(&self[index].children)
            && self.lineage(index).all(|node| passed(&node.dependencies));
        _ = if ready { self.ready.insert(index) } else { self.ready.remove(&index) };
    }
}
