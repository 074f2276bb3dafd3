//! What a run may still spend.

use std::sync::Arc;
use std::time::{Duration, Instant};

use divvy_task_model::{Node, NodeStatus};

use crate::config::Config;
use crate::storage::log::Log;

pub(crate) struct Budget {
    config: Arc<Config>,
    log: Arc<Log>,
    started: Instant,
}

impl Budget {
    pub(crate) fn new(config: Arc<Config>, log: Arc<Log>) -> Self {
        Self { config, log, started: Instant::now() }
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.config.max_time.map(|limit| limit.saturating_sub(self.started.elapsed()))
    }

    /// How long work that is not needed may take: one share of the time left, where each other open leaf has two.
    /// None once a budget is half spent.
    pub(crate) fn slack(&self, reserve: Duration) -> Duration {
        let (config, used) = (&self.config, self.log.read(|state| state.run_usage.total));
        let is_tight = config.budget_tokens.is_some_and(|budget| used.tokens.total() > budget / 2)
            || config.max_cost.zip(used.cost_usd).is_some_and(|(budget, cost)| cost > budget / 2.0);
        let left = self.time_left().unwrap_or(Duration::MAX);
        let is_open =
            |node: &&Node| node.is_leaf() && matches!(node.status, NodeStatus::Pending | NodeStatus::Running);
        let others =
            self.log.read(|state| state.tree.nodes().iter().filter(is_open).count()).saturating_sub(1);
        if is_tight { Duration::ZERO } else { left.saturating_sub(reserve) / (1 + 2 * others as u32) }
    }

    /// Which budget is used up, in words.
    pub(crate) fn spent(&self) -> Option<String> {
        let (config, used) = (&self.config, self.log.read(|state| state.run_usage.total));
        let tokens = config.budget_tokens.filter(|&budget| used.tokens.total() >= budget);
        let cost = config.max_cost.zip(used.cost_usd).filter(|(budget, cost)| cost >= budget);
        (tokens.map(|budget| {
            format!("it used {} of its {budget} tokens (--budget-tokens)", used.tokens.total())
        }))
        .or(cost.map(|(budget, cost)| format!("it spent ${cost:.4} of its ${budget} (--max-cost)")))
    }
}
