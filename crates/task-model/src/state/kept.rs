//! Changes that were not delivered, and are kept aside for the user.

use crate::{Evidence, FileChange, KeptSummary, State, Status};

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeptAttempt {
    /// Among all attempts of the session, from 1.
    pub attempt: u32,
    pub task: String,
    pub changes: Vec<FileChange>,
    /// A later attempt at its task has passed.
    pub is_settled: bool,
    /// Which of a chat's goals it was for.
    goal: u32,
    /// How many checks passed with it, and how many tests.
    score: (usize, usize),
}

impl KeptAttempt {
    pub fn summary(&self) -> KeptSummary {
        let paths = self.changes.iter().map(|change| change.path.clone()).collect();
        KeptSummary { attempt: self.attempt, task: self.task.clone(), paths }
    }
}

impl State {
    /// For the latest goal that has any: the one that the checks like best, and of equal ones the latest.
    pub fn best_kept(&self) -> Option<&KeptAttempt> {
        self.kept
            .iter()
            .filter(|kept| !kept.is_settled)
            .max_by_key(|kept| (kept.goal, kept.score, kept.attempt))
    }

    /// Those of the present goal.
    pub(super) fn kept_summaries(&self) -> Vec<KeptSummary> {
        self.kept.iter().filter(|kept| kept.goal == self.goals).map(KeptAttempt::summary).collect()
    }

    /// An attempt that goes on after a pause keeps its number.
    pub(super) fn number_attempt(&mut self, index: usize, attempt: u32) {
        let node = self.tree.node_mut(index);
        if node.attempts != attempt {
            self.attempts += 1;
            node.attempt_in_session = self.attempts;
        }
        self.kept.retain(|kept| kept.attempt != node.attempt_in_session);
    }

    pub(super) fn keep_aside(&mut self, index: usize, changes: &[FileChange]) {
        let node = &self.tree[index];
        let tests = node.results.iter().flat_map(|result| result.passing()).count();
        let kept = KeptAttempt {
            attempt: node.attempt_in_session,
            task: node.task.id.clone(),
            changes: changes.to_vec(),
            is_settled: false,
            goal: self.goals,
            score: (node.results.iter().filter(|result| result.passed).count(), tests),
        };
        self.kept.extend(Some(kept).filter(|_| !changes.is_empty()));
    }

    /// So that work which was taken back can still be read and applied.
    pub(super) fn keep_undone(&mut self, index: usize) {
        let attempt = self.tree[index].attempt_in_session;
        self.kept.retain(|kept| kept.attempt != attempt);
        self.keep_aside(index, &self.tree[index].changes());
        self.settle_kept(index);
    }

    pub(super) fn settle_kept(&mut self, index: usize) {
        let (task, goal) = (&self.tree[index].task.id, self.goals);
        self.kept.iter_mut().for_each(|kept| kept.is_settled |= kept.task == *task && kept.goal == goal);
    }

    /// In a chat it is a turn of its own, which can be taken back alone.
    pub(super) fn note_applied(&mut self, attempt: u32, changes: &[FileChange]) {
        self.settle();
        self.begin_turn(format!("Apply attempt {attempt}"));
        changes.iter().for_each(|change| self.note_change(change.clone()));
        let changed = self.changes.keys().cloned().collect();
        self.settle();
        if let Some(outcome) = self.outcome.as_mut() {
            outcome.changed = changed;
            if outcome.status.is_final() {
                (outcome.status, outcome.evidence, outcome.cause) = (Status::Applied, Evidence::None, None);
                outcome.reason =
                    format!("you have applied attempt {attempt}, which divvy does not vouch for");
                (outcome.checks, outcome.doubts, outcome.answer) = Default::default();
            }
        }
    }
}
