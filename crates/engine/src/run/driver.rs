//! Takes ready nodes, one step each, until none is left.

use std::sync::Arc;

use divvy_task_model::{NodeStatus, Outcome, State, Step};
use tokio::task::JoinSet;

use crate::attempt::ahead::read_ahead;
use crate::attempt::steps::{attempt, next_step};
use crate::checks::group::{check_failed_leaf, check_group};
use crate::error::{Flow, Stop};
use crate::models::roles::Roles;
use crate::plan::cutting::{plan_goal, split};
use crate::plan::vetting::{reconsider, take_baseline};
use crate::run::conclusion::conclusion;
use crate::run::parts::Run;
use crate::run::plan_review::review_plan;
use crate::run::steering::{amend, fail_or_ask};
use crate::workdir::confinement::warn_of_gaps;
use crate::workdir::in_place::take_back;
use crate::workdir::merge::complete_merge;

pub(crate) async fn drive(run: &Arc<Run>) -> Flow<Outcome> {
    complete_merge(&run.workdir).await?;
    take_back(&run.workdir).await?;
    run.log.control.guard(prepare(run)).await?;
    let in_place = run.workdir.is_in_place();
    let (mut steps, mut busy) = (JoinSet::new(), Vec::new());
    loop {
        amend(run, &busy).await.err().iter().for_each(|stop| run.log.control.halt_for(stop));
        while let Some(index) = run
            .log
            .read(|state| state.tree.next_ready(&busy).filter(|_| has_room(run, state, &busy, in_place)))
            .filter(|_| run.log.control.reason().is_none())
        {
            busy.push(index);
            run.log.control.begin_step(run.log.id(index));
            let run = run.clone();
            steps.spawn(async move { (index, step(&run, index).await) });
        }
        let joined = tokio::select! {
            biased;
            () = run.log.control.stirred() => continue,
            joined = steps.join_next() => joined,
        };
        let Some(joined) = joined else {
            let Some(index) = run.log.read(|state| state.tree.outdated_failure()) else { break };
            run.log.control.guard(check_failed_leaf(&run.checker, index)).await?;
            continue;
        };
        let (index, result) = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        busy.retain(|&other| other != index);
        if let Err(stop) = &result {
            run.log.control.halt_for(stop);
        }
    }
    if run.log.control.reason().is_some()
        && run.log.read(|state| state.tree.next_ready(&[]).is_some() || is_running(state))
    {
        return Err(Stop::Halted);
    }
    conclusion(&run.workdir)
}

/// A leaf that waits for a person leaves its place to another, unless they share the workspace.
fn has_room(run: &Run, state: &State, busy: &[usize], in_place: bool) -> bool {
    let waits =
        |index: usize| state.requests.values().any(|pending| pending.node == state.tree[index].task.id);
    match in_place {
        true => busy.is_empty(),
        false => busy.iter().filter(|&&index| !waits(index)).count() < run.config.parallel.max(1),
    }
}

fn is_running(state: &State) -> bool {
    state.tree.nodes().iter().any(|node| node.status == NodeStatus::Running)
}

async fn prepare(run: &Run) -> Flow<()> {
    let (Roles { main, planner, strong, .. }, config) = (&run.models.roles, &run.config);
    let mut unpriced =
        [main, planner].into_iter().chain(strong).filter(|model| config.prices.find(model.name()).is_none());
    if let Some(model) = unpriced.next().filter(|_| config.max_cost.is_some()) {
        run.log.warn(format!(
            "`{}` has no price, so --max-cost cannot hold it; give one with --pricing",
            model.name()
        ))?;
    }
    warn_of_gaps(&run.workdir)?;
    let is_reviewed = config.guided && run.log.read(|state| state.chat.is_none());
    plan_goal(run, is_reviewed).await?;
    if is_reviewed {
        review_plan(run).await?;
    }
    tokio::select! {
        taken = take_baseline(run) => taken,
        Err(stop) = read_ahead(run) => Err(stop),
    }
}

async fn step(run: &Arc<Run>, index: usize) -> Flow<()> {
    let (step, method) = next_step(run, &run.methods, index).await;
    let (id, control) = (&run.log.id(index), &run.log.control);
    tracing::debug!(node = id, ?step, ?method, "next step");
    match step {
        Step::Attempt { stuck } => {
            attempt(run, &run.methods, index, method, stuck).await?;
            // Replies that are paid for are tried before another leaf gets its turn.
            while run.log.read(|state| state.tree[index].status == NodeStatus::Pending)
                && run.methods.has_spares(id)
                && next_step(run, &run.methods, index).await == (step.clone(), method)
            {
                attempt(run, &run.methods, index, method, stuck).await?;
            }
            Ok(())
        }
        Step::Split | Step::Fail(_) if control.guard_step(id, reconsider(run, index)).await? => Ok(()),
        Step::Split => control.guard_step(id, split(run, index)).await,
        Step::Verify => {
            let checked = control.guard_step(id, check_group(&run.checker, index)).await;
            // In place, the old test side may have been in the workspace for a while.
            take_back(&run.workdir).await.and(checked)
        }
        Step::Fail(reason) => control.guard_step(id, fail_or_ask(run, index, reason)).await,
    }
}
