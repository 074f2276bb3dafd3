//! Scheduling and retry policy: pure functions of the tree.

use std::time::Duration;

use crate::method::Habits;
use crate::{Failure, FailureKind, Method, Node, Tree};

/// Different drafts that fail are a search. It gets this many times the stall limit.
const SEARCH_FACTOR: usize = 16;
/// Calls that a leaf with a hasty method gets before one that has had fewer takes its turn.
const TURN: u64 = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Attempts after a leaf's first. 0: no count.
    pub max_retries: u32,
    /// Equal failures in a row. 0: off.
    pub max_stall: u32,
    pub max_depth: u32,
    /// For all attempts of one leaf.
    pub max_elapsed: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_retries: 0, max_stall: 3, max_depth: 2, max_elapsed: Some(Duration::from_secs(45 * 60)) }
    }
}

/// The next thing to do for a node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// `stuck`: the usual model has stalled, so the strong one tries.
    Attempt {
        stuck: bool,
    },
    Split,
    /// Run the checks of a group whose children have passed, or of a stale leaf.
    Verify,
    Fail(String),
}

impl Limits {
    pub fn time_left(&self, node: &Node) -> Option<Duration> {
        self.max_elapsed.map(|limit| limit.saturating_sub(Duration::from_millis(node.millis)))
    }

    /// Whether it has time and retries left.
    pub fn may_go_on(&self, node: &Node) -> bool {
        self.time_left(node) != Some(Duration::ZERO) && !self.is_out_of_retries(node)
    }

    fn is_out_of_retries(&self, node: &Node) -> bool {
        self.max_retries > 0 && node.failures.len() > self.max_retries as usize
    }

    pub fn may_split(&self, node: &Node) -> bool {
        let mut tried = node.failures.iter().flat_map(|failure| failure.method).chain(node.method);
        let one_function = node.task.functions.len() == 1 && tried.any(|method| method.habits().is_hasty);
        node.is_leaf()
            && !node.planned
            && !node.has_earlier_work()
            && node.depth < self.max_depth
            && !one_function
    }

    /// `has_strong`: there is a stronger model for stuck leaves. The preferred of the `methods` comes first.
    /// A leaf stalls only when each of them has.
    pub fn step_by(&self, node: &Node, has_strong: bool, methods: &[Method]) -> (Step, Method) {
        let own = |method: Method| -> Vec<Failure> {
            node.failures.iter().filter(|failure| failure.method == Some(method)).cloned().collect()
        };
        let mut methods = methods.to_vec();
        methods.sort_by_key(|&method| self.gives_way(method, &own(method)));
        let steps: Vec<_> =
            methods.iter().map(|&method| (self.step_after(node, &own(method), has_strong), method)).collect();
        let attempt = steps.iter().find(|(step, _)| matches!(step, Step::Attempt { .. }));
        attempt
            .or(steps.last())
            .cloned()
            .unwrap_or((self.step_after(node, &node.failures, has_strong), Method::Tools))
    }

    /// Whether the other methods should have their turn before this one has stalled.
    fn gives_way(&self, method: Method, failures: &[Failure]) -> bool {
        let Habits { is_blind, gives_way_at, .. } = method.habits();
        let has_had_its_tries = !is_blind && self.max_stall > 0 && failures.len() >= self.max_stall as usize;
        has_had_its_tries || failures.iter().any(|failure| gives_way_at.contains(&failure.kind))
    }

    /// Only `failures` count towards a stall.
    fn step_after(&self, node: &Node, failures: &[Failure], has_strong: bool) -> Step {
        if !node.is_leaf() || node.is_stale {
            return Step::Verify;
        }
        let Some(last) = node.failures.last() else { return Step::Attempt { stuck: false } };
        let fail = |why: String| Step::Fail(format!("{why}: {}", telling(node).unwrap_or(last).summary));
        if last.kind == FailureKind::OutOfTime || self.time_left(node) == Some(Duration::ZERO) {
            return fail("its time is up (--max-elapsed)".to_owned());
        }
        let stall = self.first_stall(failures);
        let stalled = stall.is_some_and(|at| !has_strong || self.first_stall(&failures[at..]).is_some());
        match (stalled, self.is_out_of_retries(node)) {
            (_, true) => fail(format!("{} attempts failed (--max-retries)", node.failures.len())),
            (true, _) if self.may_split(node) => Step::Split,
            (true, _) => fail(format!("it stalled after {} attempts (--max-stall)", node.failures.len())),
            (false, _) => Step::Attempt { stuck: stall.is_some() },
        }
    }

    /// How many failures it took to stall.
    fn first_stall(&self, failures: &[Failure]) -> Option<usize> {
        let limit = Some(self.max_stall as usize).filter(|&limit| limit > 0)?;
        let (mut drafts, mut stale, mut repeats) = (0, 0, 0);
        for (at, failure) in failures.iter().enumerate() {
            let drafted = failure.candidate.is_some();
            let repeated =
                drafted && failures[..at].iter().any(|earlier| earlier.candidate == failure.candidate);
            let same = at > 0 && failures[at - 1].fingerprint == failure.fingerprint;
            drafts += usize::from(drafted);
            stale = if same && (repeated || !drafted) { stale + 1 } else { 1 };
            repeats = if repeated { repeats + 1 } else { 0 };
            if failure.kind == FailureKind::Exhausted
                || stale >= limit
                || repeats >= 2 * limit
                || drafts >= SEARCH_FACTOR * limit
            {
                return Some(at + 1);
            }
        }
        None
    }
}

/// The last failure that says something about the work, and not only that a method has come to its end.
fn telling(node: &Node) -> Option<&Failure> {
    let silent = [FailureKind::OutOfTime, FailureKind::Exhausted, FailureKind::Unreadable];
    let latest =
        |left_out: &[FailureKind]| node.failures.iter().rfind(|failure| !left_out.contains(&failure.kind));
    latest(&silent).or(latest(&silent[..1]))
}

impl Tree {
    /// Of the ready nodes that are not `busy` and share no output with one that is: the first with the fewest turns.
    pub fn next_ready(&self, busy: &[usize]) -> Option<usize> {
        let free = || {
            self.ready().filter(|&index| {
                busy.iter().all(|&other| other != index && !share_output(&self[index], &self[other]))
            })
        };
        let turns = |&index: &usize| self[index].hasty_calls() / TURN;
        free().find(|index| turns(index) == 0).or_else(|| free().min_by_key(turns))
    }
}

/// Without regard to case, as on macOS and Windows. A folder holds all that is under it.
fn share_output(one: &Node, other: &Node) -> bool {
    let folded =
        |node: &Node| node.task.outputs.iter().map(|path| path.to_lowercase() + "/").collect::<Vec<_>>();
    let theirs = folded(other);
    folded(one).iter().any(|ours| theirs.iter().any(|path| ours.starts_with(path) || path.starts_with(ours)))
}

#[cfg(test)]
mod tests;
