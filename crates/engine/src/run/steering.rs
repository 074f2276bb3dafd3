//! A person's hand on a run: reviewing its plan, and adding or redoing tasks.

use divvy_task_model::{Answer, Command, Event, NodeStatus, Plan, ROOT, State, Status, Task, Topic};

use crate::context::briefing::without_flags;
use crate::error::Flow;
use crate::plan::cutting::{plan_goal, replan};
use crate::run::parts::Run;

/// Returns once the plan is approved. No check that a model wrote has run by then.
pub(crate) async fn review_plan(run: &Run) -> Flow<()> {
    while !run.log.read(State::is_under_way) {
        let goal = run.log.read(|state| state.goal().to_owned());
        match run.person.request(ROOT, Topic::Plan, goal).await? {
            Answer::Plan(edited) => match edited.validated() {
                Ok(given) => {
                    run.log.emit(Event::Unplanned { given: Some(given) })?;
                    plan_goal(&run.planner, true).await?;
                }
                Err(error) => {
                    run.log.emit(Event::Warning { text: format!("the plan stays as it was: {error}") })?
                }
            },
            answer if answer.words().is_some() => replan(&run.planner).await?,
            answer if answer.is_yes() => {}
            _ => return Err(run.log.control.halt(Ok((Status::Failed, "its plan was turned down".into())))),
        }
    }
    Ok(())
}

/// A group that is being checked would pass over new work, so amendments wait for it.
pub(crate) fn amend(run: &Run, busy: &[usize]) -> Flow<()> {
    if run.log.read(|state| busy.iter().any(|&index| !state.tree[index].is_leaf())) {
        return Ok(());
    }
    for command in run.log.control.take_amendments() {
        let event = run.log.read(|state| match &command {
            Command::Add { text } => added(state, text),
            Command::Redo { node } | Command::Hint { node, .. } => redone(state, node.trim(), busy),
            _ => Err("it is no amendment".to_owned()),
        });
        match (event, command) {
            (Ok(Event::Redone { node }), Command::Hint { text, .. }) => try_again(run, node, &text)?,
            (Ok(event), _) => run.log.emit(event)?,
            (Err(why), _) => run.log.emit(Event::Warning { text: format!("nothing was changed: {why}") })?,
        }
    }
    Ok(())
}

/// One who guides the run is asked before a task is given up.
pub(crate) async fn fail_or_ask(run: &Run, index: usize, reason: String) -> Flow<()> {
    let node = run.log.id(index);
    let answer = match run.config.guided && run.config.attended {
        true => run.person.request(&node, Topic::Stall, without_flags(&reason)).await?,
        false => Answer::No,
    };
    match answer.words() {
        None if !answer.is_yes() => run.log.emit(Event::NodeFailed { node, reason }),
        hint => try_again(run, node, hint.unwrap_or_default()),
    }
}

fn try_again(run: &Run, node: String, hint: &str) -> Flow<()> {
    if !hint.trim().is_empty() {
        // What was drafted before cannot have heeded it.
        run.attempts.spares.clear();
        run.log.emit(Event::Hinted { node: node.clone(), text: hint.trim().to_owned() })?;
    }
    run.log.emit(Event::Redone { node })
}

fn added(state: &State, text: &str) -> Result<Event, String> {
    let Plan { goal, .. } = Plan::new(text).validated().map_err(|error| error.to_string())?;
    let id = (1..).map(|number| format!("added-{number}")).find(|id| state.tree.find(id).is_none());
    let mut task = Task::new(id.unwrap_or_default(), goal);
    // What has failed would hold it up for ever, and may keep the goal's checks from passing.
    task.integrates = state.tree.nodes().iter().skip(1).all(|node| node.status != NodeStatus::Failed);
    let earlier = state.tree[0].children.iter().map(|&child| &state.tree[child]);
    let awaited = earlier.filter(|node| task.integrates || node.status == NodeStatus::Passed);
    task.depends_on = awaited.map(|node| node.task.id.clone()).collect();
    Ok(Event::Added { task })
}

fn redone(state: &State, id: &str, busy: &[usize]) -> Result<Event, String> {
    state.tree.find(id).ok_or(format!("there is no task `{id}`"))?;
    match busy.iter().any(|&index| state.tree.lineage(index).any(|node| node.task.id == id)) {
        true => Err(format!("`{id}` is being worked on; redo it once that has ended")),
        false => Ok(Event::Redone { node: id.to_owned() }),
    }
}
