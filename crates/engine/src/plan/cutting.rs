//! Cutting the goal, and leaves that stall, into tasks.

use std::collections::HashMap;

use divvy_agent::propose_plan;
use divvy_analysis::named_paths;
use divvy_methods::Technique;
use divvy_syntax::Language;
use divvy_task_model::{Author, Event, Plan, State, Task, Topic, plan_warnings};
use divvy_verifier::{Projects, Toolchain};
use divvy_workspace::Files;
use itertools::Itertools;

use crate::checks::contract::draw_up;
use crate::checks::required::has_goal_check;
use crate::config::Split;
use crate::context::briefing::brief;
use crate::context::excerpts::excerpts;
use crate::error::Flow;
use crate::plan::skeleton::{leaves_from_new_files, new_files};
use crate::plan::survey::{as_whole, leaves_from_tests};
use crate::plan::vetting::take_baseline;
use crate::tool_use::worker::Workers;

/// A goal over this length is worth a planning call.
const LONG_GOAL: usize = 600;
const ONLY_TASK: &str = "task";

/// Plans the goal unless it has tasks, and warns of the plan's weaknesses. `eager`: a person will read the plan.
pub(crate) async fn plan_goal(workers: &Workers, eager: bool) -> Flow<()> {
    // They see the contract with it. No check of the model's is there yet to be run.
    if eager && workers.log.read(|state| state.tree[0].is_leaf()) {
        take_baseline(workers).await?;
    }
    let files = workers.workdir.own_files()?;
    match workers.log.read(|state| state.tree[0].is_leaf().then(|| state.given.clone())) {
        Some(tasks) if tasks.is_empty() => cut_goal(workers, &files, eager).await?,
        Some(tasks) => planned(workers, 0, Author::User, tasks, Vec::new())?,
        None => {}
    }
    let is_due = |state: &State, index: usize| {
        state.tree[index].task.large && workers.config.limits.may_split(&state.tree[index])
    };
    let mut index = 0;
    while index < workers.log.read(|state| state.tree.nodes().len()) && workers.config.split != Split::Never {
        if workers.log.read(|state| is_due(state, index)) {
            let (author, tasks) = cut_task(workers, index, &files).await?;
            planned(workers, index, author, tasks, Vec::new())?;
        }
        index += 1;
    }
    if eager {
        draw_up(&workers.workdir, &[])?;
    }
    let plan = workers.log.read(|state| state.tree.plan());
    let has_defaults =
        plan.checks.is_empty() && !Projects::of(&files, &workers.workdir.shell).default_checks().is_empty();
    plan_warnings(&plan, has_defaults).into_iter().try_for_each(|warning| workers.log.warn(warning))
}

/// One who has approved the plan is asked before it grows.
pub(crate) async fn split(workers: &Workers, index: usize) -> Flow<()> {
    let (author, mut tasks) = cut_task(workers, index, &workers.workdir.own_files()?).await?;
    if !tasks.is_empty() && workers.config.guided && workers.log.read(|state| state.is_approved) {
        let line = |task: &Task| {
            let checks: String = task.checks.iter().map(|check| format!("; check: `{check}`")).collect();
            format!("{}: {}{checks}\n", task.id, task.label())
        };
        let node = workers.log.id(index);
        match workers.person.request(&node, Topic::Split, tasks.iter().map(line).collect()).await? {
            // They are now among the task's constraints, and it is tried again as it is.
            answer if answer.words().is_some() => return workers.log.emit(Event::Redone { node }),
            answer if answer.is_yes() => {}
            _ => tasks.clear(),
        }
    }
    planned(workers, index, author, tasks, Vec::new())?;
    take_baseline(workers).await
}

async fn cut_goal(workers: &Workers, files: &Files, eager: bool) -> Flow<()> {
    let (goal, split) = (workers.log.read(|state| state.goal().to_owned()), workers.config.split);
    let may_cut = split != Split::Never && workers.config.limits.max_depth > 0;
    let mut whole = Task::new(ONLY_TASK, &goal);
    whole.integrates = true;
    if workers.models.prefers_drafts(&*workers.models.roles.main).await
        && workers.config.uses(Technique::Survey)
    {
        take_baseline(workers).await?;
        match leaves_from_tests(&workers.checker, 0, files) {
            tasks if tasks.len() == 1 => {
                return planned(workers, 0, Author::Code, vec![as_whole(tasks, whole)], Vec::new());
            }
            tasks if tasks.len() > 1 && may_cut => {
                return planned(workers, 0, Author::Code, tasks, Vec::new());
            }
            _ => {}
        }
        if let Some(tasks) =
            Some(leaves_from_new_files(&goal, files)).filter(|tasks| may_cut && !tasks.is_empty())
        {
            return planned(workers, 0, Author::Code, tasks, Vec::new());
        }
    }
    let wants_model = may_cut && (eager || split == Split::Always || is_large(&goal, files));
    match if wants_model { ask_planner(workers, 0, files).await? } else { None } {
        Some(mut plan) => {
            if let [only] = &mut plan.tasks[..] {
                // The user's words lose nothing; the model's retelling may.
                only.instructions = goal;
            }
            adopt(workers, plan)
        }
        None => planned(workers, 0, Author::Code, vec![whole], Vec::new()),
    }
}

/// Asks for another plan, since the root has a new constraint. Without one, the tasks still hear of that.
pub(crate) async fn replan(workers: &Workers) -> Flow<()> {
    let Some(plan) = ask_planner(workers, 0, &workers.workdir.own_files()?).await? else {
        return Ok(());
    };
    workers.log.emit(Event::Unplanned { given: None })?;
    adopt(workers, plan)?;
    plan_goal(workers, true).await
}

/// Makes a model's plan the goal's.
fn adopt(workers: &Workers, Plan { mut tasks, checks, .. }: Plan) -> Flow<()> {
    let has_users = workers.log.read(has_goal_check);
    if has_users {
        tasks.iter_mut().filter(|task| task.integrates).for_each(|task| task.checks.clear());
    }
    planned(workers, 0, Author::Model, tasks, if has_users { Vec::new() } else { checks })
}

/// A long goal, one for several new files, or one in an empty project that does not say which file to write.
fn is_large(goal: &str, files: &Files) -> bool {
    let is_empty = files
        .walk("", Some(3))
        .into_iter()
        .flatten()
        .take(200)
        .all(|path| Language::of(&path).is_none() || divvy_verifier::is_test_path(&path));
    let names_a_file = named_paths(goal, files).iter().any(|path| {
        path.rsplit('.')
            .next()
            .is_some_and(|ending| ending.starts_with(char::is_alphabetic) && path.len() > 4)
    });
    goal.len() > LONG_GOAL || new_files(goal, files).len() > 2 || (is_empty && !names_a_file)
}

/// A task that cannot be cut in two or more gets no children.
async fn cut_task(workers: &Workers, index: usize, files: &Files) -> Flow<(Author, Vec<Task>)> {
    let surveyed = leaves_from_tests(&workers.checker, index, files);
    if surveyed.len() > 1 {
        return Ok((Author::Code, surveyed));
    }
    let tasks = ask_planner(workers, index, files).await?.map(|plan| plan.tasks);
    Ok((Author::Model, tasks.filter(|tasks| tasks.len() > 1).unwrap_or_default()))
}

async fn ask_planner(workers: &Workers, index: usize, files: &Files) -> Flow<Option<Plan>> {
    let mut brief = brief(&workers.checker, index, files);
    brief.excerpts = excerpts(&workers.checker, index, &brief, files, &[]);
    let programs = Toolchain::all().iter().map(|toolchain| toolchain.program);
    let installed = programs.filter(|program| workers.workdir.shell.find(program).is_some()).join(", ");
    brief.setting += &format!(" Installed: {installed}.");
    let earlier: Vec<String> = workers.log.read(|state| {
        let wanted =
            state.tree[index].children.iter().filter(|&&child| !state.tree[child].status.is_omitted());
        let tasks = wanted.map(|&child| &state.tree[child].task);
        tasks.map(|task| format!("{}: {}", task.id, task.label())).collect()
    });
    if !earlier.is_empty() {
        brief.failure = format!(
            "The user turned this plan down, for the last of the constraints:\n{}",
            earlier.join("\n")
        );
    }
    let (turned_down, model) =
        (brief.task.constraints.len().min(earlier.len()) as u32, workers.planner_for(index));
    let proposed = propose_plan(&model, &brief, workers.models.sampling(index, turned_down)).await;
    let proposed = proposed.map_err(|error| workers.models.stopped_by(error))?;
    let no_plan = "the model gave no usable plan";
    match &proposed {
        Ok(_) => {}
        Err(why) if !earlier.is_empty() => {
            let text = format!("{no_plan}, so this one stays, and each task is told your words: {why}");
            workers.log.emit(Event::Warning { text })?
        }
        Err(why) => {
            workers.log.warn(format!("{no_plan} for `{}`, so it stays one leaf: {why}", model.node))?
        }
    }
    Ok(proposed.ok())
}

/// Gives the tasks ids that are new in the tree.
fn planned(
    workers: &Workers,
    index: usize,
    author: Author,
    mut tasks: Vec<Task>,
    checks: Vec<String>,
) -> Flow<()> {
    let node = workers.log.id(index);
    let fresh = |id: &str| {
        let id = if index == 0 { id.to_owned() } else { format!("{node}.{id}") };
        let mut tries = std::iter::successors(Some(id), |id| Some(format!("{id}'")));
        tries.find(|id| workers.log.read(|state| state.tree.find(id).is_none())).unwrap_or_default()
    };
    let renamed: HashMap<String, String> =
        tasks.iter().map(|task| (task.id.clone(), fresh(&task.id))).collect();
    for id in tasks.iter_mut().flat_map(|task| task.depends_on.iter_mut().chain([&mut task.id])) {
        *id = renamed.get(id).unwrap_or(id).clone();
    }
    workers.log.emit(Event::Planned { node, author, tasks, checks })
}
