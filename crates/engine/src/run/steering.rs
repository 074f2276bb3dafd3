//! A person's hand on a run: adding, redoing, skipping and stopping tasks.

use divvy_methods::without_flags;
use divvy_task_model::{Answer, Command, Event, Node, NodeStatus, Plan, State, Task, Topic};

use crate::checks::contract::draw_up;
use crate::error::Flow;
use crate::plan::vetting::take_baseline;
use crate::run::parts::Run;

const STOPPED: &str = "you have stopped it";

/// A group that is being checked would pass over new work, so amendments wait for it.
pub(super) async fn amend(run: &Run, busy: &[usize]) -> Flow<()> {
    if !run.log.control.has_amendments()
        || run.log.read(|state| busy.iter().any(|&index| !state.tree[index].is_leaf()))
    {
        return Ok(());
    }
    let (mut later, mut is_revived) = (Vec::new(), false);
    for command in run.log.control.take_amendments() {
        let leaves = run
            .log
            .read(|state| Some(state.tree.leaves_under(state.tree.find(command.task()?)?)))
            .unwrap_or_default();
        let working: Vec<usize> = leaves.iter().copied().filter(|leaf| busy.contains(leaf)).collect();
        let revives = matches!(command, Command::Redo { .. } | Command::Hint { .. })
            && run
                .log
                .read(|state| leaves.iter().all(|&leaf| state.tree[leaf].status == NodeStatus::Skipped));
        match &command {
            Command::Hint { text, .. }
                if leaves.len() == 1 && working == leaves && can_listen(run, leaves[0]) =>
            {
                hint(run, &leaves, text)?
            }
            // Its checks have never been run, and that takes the workspace.
            _ if !working.is_empty() || (revives && !busy.is_empty() && run.workdir.is_in_place()) => {
                working.iter().for_each(|&leaf| run.log.control.stop_step(&run.log.id(leaf)));
                later.push(command);
            }
            _ => {
                obey(run, &command, &leaves)?;
                is_revived |= revives;
            }
        }
    }
    run.log.control.put_off(later);
    match run.log.read(|state| (state.contract.is_some(), state.is_under_way())) {
        (true, true) if is_revived => run.log.control.guard(take_baseline(run)).await,
        (true, _) => draw_up(&run.workdir, &[]),
        _ => Ok(()),
    }
}

/// A model with tools hears a hint with its next call's answer, and need not start again.
fn can_listen(run: &Run, leaf: usize) -> bool {
    run.log.read(|state| {
        let Node { status, method, task, .. } = &state.tree[leaf];
        *status == NodeStatus::Running
            && method.is_some_and(|method| !method.habits().is_blind)
            && state.requests.values().all(|pending| pending.node != task.id)
    })
}

/// `leaves` are those at and under the command's task. None is being worked on.
fn obey(run: &Run, command: &Command, leaves: &[usize]) -> Flow<()> {
    let refuse = |why: String| run.log.emit(Event::Warning { text: format!("nothing was changed: {why}") });
    let id = command.task().unwrap_or_default().to_owned();
    let is_open = |node: &Node| !node.status.is_settled() && !node.is_stale;
    let open: Vec<usize> =
        run.log.read(|state| leaves.iter().copied().filter(|&leaf| is_open(&state.tree[leaf])).collect());
    match command {
        Command::Add { text } => {
            run.log.read(|state| added(state, text)).map_or_else(refuse, |event| run.log.emit(event))
        }
        _ if leaves.is_empty() => refuse(format!("there is no task `{id}`")),
        Command::Skip { .. } | Command::Stop { .. } if open.is_empty() => {
            refuse(format!("`{id}` has ended already"))
        }
        Command::Skip { .. } => {
            open.into_iter().try_for_each(|leaf| give_up(run, leaf, "you have skipped it", true))
        }
        Command::Stop { .. } => open.into_iter().try_for_each(|leaf| give_up(run, leaf, STOPPED, false)),
        Command::Hint { text, .. } => {
            run.log.emit(Event::Redone { node: id }).and_then(|()| hint(run, leaves, text))
        }
        _ => run.log.emit(Event::Redone { node: id }),
    }
}

/// One who guides the run is asked before a task is given up.
pub(super) async fn fail_or_ask(run: &Run, index: usize, reason: String) -> Flow<()> {
    let node = run.log.id(index);
    let answer = match run.config.guided && run.config.attended {
        true => run.person.request(&node, Topic::Stall, without_flags(&reason)).await?,
        false => Answer::No,
    };
    match answer.words() {
        None if !answer.is_yes() => give_up(run, index, &reason, false),
        words => {
            run.log.emit(Event::Redone { node }).and_then(|()| hint(run, &[index], words.unwrap_or_default()))
        }
    }
}

/// Work that the leaf had delivered before a redo stands.
fn give_up(run: &Run, leaf: usize, reason: &str, skips: bool) -> Flow<()> {
    let (node, reason) = (run.log.id(leaf), reason.to_owned());
    run.log.emit(match run.log.read(|state| state.tree[leaf].has_earlier_work()) {
        true => Event::RedoDropped { node, reason },
        false if skips => Event::Skipped { node },
        false => Event::NodeFailed { node, reason },
    })
}

fn hint(run: &Run, leaves: &[usize], text: &str) -> Flow<()> {
    for &leaf in leaves.iter().filter(|_| !text.trim().is_empty()) {
        // What was drafted before cannot have heeded it.
        run.methods.forget(None);
        run.log.emit(Event::Hinted { node: run.log.id(leaf), text: text.trim().to_owned() })?;
    }
    Ok(())
}

pub(super) fn added(state: &State, text: &str) -> Result<Event, String> {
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
