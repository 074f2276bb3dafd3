//! The order in which the methods are tried on a leaf. The model's size gives the first guess, and then results decide.

use divvy_task_model::Method::{self, *};
use divvy_task_model::{NodeStatus, Step};

use crate::attempt::attempts::Attempts;
use crate::config::{Split, Strategy, Technique};
use crate::sync::lock;

/// The node's next step, and the method if that is an attempt.
pub(crate) async fn next_step(attempts: &Attempts, index: usize) -> (Step, Method) {
    let workers = &attempts.workers;
    let mut order = match workers.config.strategy {
        _ if !workers.log.images().is_empty() => return step_by(attempts, index, &[Tools]),
        Strategy::Tools => vec![Tools],
        _ if workers.models.prefers_drafts(&*workers.models.roles.main).await => {
            vec![Repair, Draft, Tools]
        }
        _ => vec![Tools, Repair, Draft],
    };
    let is_unfit = |method| lock(&attempts.unfit).contains(&(index, method));
    let is_too_large = workers.log.read(|state| {
        state.tree[index]
            .failures
            .iter()
            .any(|failure| failure.kind == divvy_task_model::FailureKind::TooLarge)
    });
    order.retain(|&method| match method {
        Repair if !workers.config.uses(Technique::Repair) => false,
        // One who asks for drafts gets tools only where nothing can be drafted.
        Tools if workers.config.strategy == Strategy::Draft => is_unfit(Draft) || is_too_large,
        method => !is_unfit(method),
    });
    step_by(attempts, index, &order)
}

fn step_by(Attempts { workers, .. }: &Attempts, index: usize, order: &[Method]) -> (Step, Method) {
    let mut limits = workers.config.limits.clone();
    if workers.config.split == Split::Never {
        limits.max_depth = 0;
    }
    workers.log.read(|state| limits.step_by(&state.tree[index], workers.models.roles.strong.is_some(), order))
}

/// Whether the leaf's last attempt has failed, and left drafts that are not tried yet.
pub(crate) fn has_spares(attempts: &Attempts, index: usize) -> bool {
    let has_failed = attempts.workers.log.read(|state| state.tree[index].status == NodeStatus::Pending);
    has_failed && attempts.spares.are_left_by(index)
}
