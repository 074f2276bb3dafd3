//! A person's review of the plan. What they approve is the contract.

use divvy_task_model::{Answer, Event, Plan, ROOT, State, Status, Task, Topic};

use crate::error::Flow;
use crate::plan::cutting::{plan_goal, replan};
use crate::run::parts::Run;
use crate::run::steering::{added, amend};

/// Returns once the plan is approved. No check that a model wrote has run by then.
pub(super) async fn review_plan(run: &Run) -> Flow<()> {
    while !run.log.read(State::is_under_way) {
        let answer = answer_to_plan(run).await?;
        let (wanted, unwanted, own) = run.log.read(|state| {
            let own =
                state.wanted_leaves().filter(|node| node.is_added).map(|node| node.task.instructions.clone());
            (leaves(state), Vec::from_iter(state.unwanted_tasks().cloned()), own.collect::<Vec<_>>())
        });
        let is_edit = matches!(answer, Answer::Plan(_));
        match answer {
            Answer::Plan(edited) => take_edit(run, edited).await?,
            answer if answer.words().is_some() => {
                replan(run).await?;
                for text in own {
                    let is_there =
                        run.log.read(|state| leaves(state).iter().any(|task| task.instructions == text));
                    run.log
                        .read(|state| added(state, &text))
                        .into_iter()
                        .filter(|_| !is_there)
                        .try_for_each(|event| run.log.emit(event))?;
                }
            }
            answer if answer.is_yes() => continue,
            _ => return Err(run.log.control.halt(Ok((Status::Failed, "its plan was turned down".into())))),
        }
        let now = run.log.read(leaves);
        let still_unwanted = unwanted.into_iter().filter(|old| !now.iter().any(|new| is_same(old, new)));
        let mut tasks: Vec<Task> = still_unwanted.chain(dropped(&wanted, &now, is_edit)).collect();
        // One that is skipped is still in the tree, where a redo can bring it back.
        run.log.read(|state| tasks.retain(|task| state.tree.nodes().iter().all(|node| node.task != *task)));
        if !tasks.is_empty() || run.log.read(State::is_cut_down) {
            run.log.emit(Event::Dropped { tasks })?;
            plan_goal(run, true).await?;
        }
    }
    Ok(())
}

/// Meanwhile tasks can be added, skipped and given hints.
async fn answer_to_plan(run: &Run) -> Flow<Answer> {
    let goal = run.log.read(|state| state.goal().to_owned());
    let mut asking = std::pin::pin!(run.person.request(ROOT, Topic::Plan, goal));
    loop {
        tokio::select! {
            biased;
            () = run.log.control.stirred() => amend(run, &[]).await?,
            answer = &mut asking => return answer,
        }
    }
}

async fn take_edit(run: &Run, edited: Plan) -> Flow<()> {
    match edited.validated() {
        Ok(given) => {
            run.log.emit(Event::Unplanned { given: Some(given) })?;
            plan_goal(run, true).await
        }
        Err(error) => run.log.emit(Event::Warning { text: format!("the plan stays as it was: {error}") }),
    }
}

fn leaves(state: &State) -> Vec<Task> {
    state.wanted_leaves().map(|node| node.task.clone()).collect()
}

/// A model numbers its tasks anew in each plan, so an id alone says little.
fn is_same(old: &Task, new: &Task) -> bool {
    let shares = |list: fn(&Task) -> &Vec<String>| list(old).iter().any(|item| list(new).contains(item));
    old.instructions == new.instructions
        || shares(|task| &task.tests)
        || shares(|task| &task.functions)
        || (old.id == new.id && (shares(|task| &task.outputs) || shares(|task| &task.checks)))
}

/// The tasks that have no successor. A model may only have cut the same work in another way, so there it takes more.
fn dropped(old: &[Task], new: &[Task], is_edit: bool) -> Vec<Task> {
    let is_kept = |old: &Task| new.iter().any(|new| is_same(old, new) || (is_edit && old.id == new.id));
    let has_nothing_new = new
        .iter()
        .all(|new| old.iter().any(|old| is_same(old, new) || old.id == new.id && old.outputs == new.outputs));
    let is_unclaimed = |old: &Task| {
        !old.outputs.is_empty()
            && !new.iter().any(|new| new.outputs.iter().any(|path| old.outputs.contains(path)))
    };
    let is_gone = |task: &&Task| {
        is_edit
            || is_unclaimed(task)
            || (has_nothing_new && new.len() < old.len() && new.iter().all(|new| new.id != task.id))
    };
    old.iter().filter(|task| !is_kept(task)).filter(is_gone).cloned().collect()
}
