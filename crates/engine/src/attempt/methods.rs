//! The order in which the methods are tried on a leaf. The model's size gives the first guess, and then results decide.

use std::collections::HashSet;

use divvy_task_model::Method::{self, *};
use divvy_task_model::Step;

use crate::run::{Run, lock};
use crate::{Split, Strategy, Technique};

/// What a run has learnt about its methods.
#[derive(Default)]
pub(crate) struct Methods {
    /// By leaf: those that have nothing to work on there.
    pub(super) unfit: HashSet<(usize, Method)>,
    /// The model's calls could not be read, or the last leaf to pass did so without tools.
    pub(crate) does_better_without_tools: bool,
}

/// The node's next step, and the method if that is an attempt.
pub(crate) async fn next_step(run: &Run, index: usize) -> (Step, Method) {
    let mut order = match run.config().strategy {
        Strategy::Tools => vec![Tools],
        _ if run.prefers_drafts(run.engine.model.info().await) => vec![Repair, Draft, Tools],
        _ => vec![Tools, Repair, Draft],
    };
    let is_unfit = |method| lock(&run.methods).unfit.contains(&(index, method));
    let is_too_large = run.read(|state| {
        state.tree[index]
            .failures
            .iter()
            .any(|failure| failure.kind == divvy_task_model::FailureKind::TooLarge)
    });
    order.retain(|&method| match method {
        Repair if !run.uses(Technique::Repair) => false,
        // One who asks for drafts gets tools only where nothing can be drafted.
        Tools if run.config().strategy == Strategy::Draft => is_unfit(Draft) || is_too_large,
        method => !is_unfit(method),
    });
    let mut limits = run.config().limits.clone();
    if run.config().split == Split::Never {
        limits.max_depth = 0;
    }
    run.read(|state| limits.step_by(&state.tree[index], run.engine.strong.is_some(), &order))
}
