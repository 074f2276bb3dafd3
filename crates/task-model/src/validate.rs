//! What makes a plan runnable.

use std::collections::HashMap;

use itertools::Itertools;

use crate::plan::flatten;
use crate::{Plan, ROOT, Task, normalise_path};

const MAX_TASKS: usize = 10_000;
const MAX_LEVELS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    #[error(
        "{0}; a plan is JSON such as {{\"goal\": \"…\", \"tasks\": [{{\"id\": \"a\", \"instructions\": \"…\"}}]}}"
    )]
    Syntax(String),
    #[error("the plan is over the limit of 8 MiB or {MAX_TASKS} tasks; cut it into several plans")]
    TooLarge,
    #[error("the plan's tasks are nested over the limit of {MAX_LEVELS} levels; flatten it")]
    TooDeep,
    #[error("the goal is empty; say what is to be done")]
    NoGoal,
    #[error("task `{0}` has an empty id or empty instructions; give it both")]
    Empty(String),
    #[error("the id `{0}` is taken, by another task or by the goal itself; give each task its own")]
    DuplicateId(String),
    #[error("task `{task}` depends on `{unknown}`, which is no task's id; correct or remove it")]
    UnknownId { task: String, unknown: String },
    #[error("the dependencies form a cycle, in which {0} wait for each other; remove one of them")]
    Cycle(String),
    #[error("task `{task}` names `{path}`, which is outside the workspace; use a path relative to its root")]
    Outside { task: String, path: String },
}

impl Plan {
    /// Reads and validates a plan file's text.
    pub fn parse(text: &str) -> Result<Self, PlanError> {
        if text.len() > Self::MAX_BYTES {
            return Err(PlanError::TooLarge);
        }
        let plan: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| PlanError::Syntax(error.to_string()))?;
        plan.validated()
    }

    /// Normalises paths and ids, puts integrating tasks last, and refuses a plan that cannot run.
    pub fn validated(mut self) -> Result<Self, PlanError> {
        if self.goal.trim().is_empty() {
            return Err(PlanError::NoGoal);
        }
        let top: Vec<&Task> = self.tasks.iter().collect();
        if !(0..MAX_LEVELS)
            .fold(top, |level, _| level.into_iter().flat_map(|task| &task.tasks).collect())
            .is_empty()
        {
            return Err(PlanError::TooDeep);
        }
        if flatten(&self.tasks).len() > MAX_TASKS {
            return Err(PlanError::TooLarge);
        }
        drop_blank(&mut self.checks);
        tidy(&mut self.tasks)?;
        check_order(&self.tasks)?;
        Ok(self)
    }
}

fn drop_blank(texts: &mut Vec<String>) {
    texts.retain(|text| !text.trim().is_empty());
}

fn tidy(siblings: &mut [Task]) -> Result<(), PlanError> {
    for task in siblings.iter_mut() {
        for id in task.depends_on.iter_mut().chain([&mut task.id]) {
            *id = id.trim().to_owned();
        }
        if task.id.is_empty() || task.instructions.trim().is_empty() {
            return Err(PlanError::Empty(task.id.clone()));
        }
        for path in task.inputs.iter_mut().chain(&mut task.outputs) {
            *path = normalise_path(path)
                .map_err(|error| PlanError::Outside { task: task.id.clone(), path: error.0 })?;
        }
        for list in [&mut task.inputs, &mut task.outputs, &mut task.checks, &mut task.depends_on] {
            drop_blank(list);
        }
        tidy(&mut task.tasks)?;
    }
    put_integrator_last(siblings);
    Ok(())
}

/// Makes the last integrating task depend on each sibling that does not itself wait for it.
fn put_integrator_last(siblings: &mut [Task]) {
    let Some(last) = siblings.iter().rposition(|task| task.integrates) else { return };
    let mut later = vec![siblings[last].id.as_str()];
    let mut earlier: Vec<&Task> = siblings.iter().filter(|task| task.id != later[0]).collect();
    while let Some(at) =
        earlier.iter().position(|task| task.depends_on.iter().any(|id| later.contains(&id.as_str())))
    {
        later.push(&earlier.remove(at).id);
    }
    let missing: Vec<String> = earlier
        .iter()
        .map(|task| task.id.clone())
        .filter(|id| !siblings[last].depends_on.contains(id))
        .collect();
    siblings[last].depends_on.extend(missing);
}

/// Sorts the starts and ends of all tasks, so that a wait for one's own parent or child shows as a cycle too.
fn check_order(tasks: &[Task]) -> Result<(), PlanError> {
    let all = flatten(tasks);
    let mut starts = HashMap::new();
    for (number, task) in all.iter().enumerate() {
        if task.id == ROOT || starts.insert(task.id.as_str(), 2 * number).is_some() {
            return Err(PlanError::DuplicateId(task.id.clone()));
        }
    }
    let mut edges = Vec::new();
    for task in &all {
        let start = starts[task.id.as_str()];
        edges.push((start, start + 1));
        for child in task.tasks.iter().map(|child| starts[child.id.as_str()]) {
            edges.extend([(start, child), (child + 1, start + 1)]);
        }
        for id in &task.depends_on {
            let unknown = || PlanError::UnknownId { task: task.id.clone(), unknown: id.clone() };
            edges.push((starts.get(id.as_str()).ok_or_else(unknown)? + 1, start));
        }
    }
    let stuck = unsortable(2 * all.len(), &edges).map(|point| format!("`{}`", all[point / 2].id));
    let stuck = stuck.dedup().take(8).join(", ");
    if stuck.is_empty() { Ok(()) } else { Err(PlanError::Cycle(stuck)) }
}

fn unsortable(points: usize, edges: &[(usize, usize)]) -> impl Iterator<Item = usize> {
    let mut waits = vec![0_usize; points];
    let mut followers = vec![Vec::new(); points];
    for &(from, to) in edges {
        waits[to] += 1;
        followers[from].push(to);
    }
    let mut free: Vec<usize> = (0..points).filter(|&point| waits[point] == 0).collect();
    while let Some(point) = free.pop() {
        for &next in &followers[point] {
            waits[next] -= 1;
            if waits[next] == 0 {
                free.push(next);
            }
        }
    }
    (0..points).filter(move |&point| waits[point] > 0)
}

#[cfg(test)]
mod tests {
    use crate::Plan;

    fn parse(tasks: &str) -> Result<Plan, String> {
        Plan::parse(&format!(
            r#"{{"goal": "g", "tasks": [{}]}}"#,
            tasks.replace('$', r#""instructions": "i""#)
        ))
        .map_err(|error| error.to_string())
    }

    #[test]
    fn plans_that_cannot_run_are_refused_with_the_cause() {
        for (tasks, cause) in [
            (r#"{"id": "a", $, "depends_on": ["b"]}, {"id": "b", $, "depends_on": ["a"]}"#, "`a`, `b` wait"),
            (r#"{"id": "a", $, "depends_on": ["a"]}"#, "cycle"),
            (r#"{"id": "a", $, "tasks": [{"id": "b", $, "depends_on": ["a"]}]}"#, "cycle"),
            (r#"{"id": "a", $, "depends_on": ["b"], "tasks": [{"id": "b", $}]}"#, "cycle"),
            (r#"{"id": "a", $, "depends_on": ["z"]}"#, "depends on `z`"),
            (r#"{"id": "a", $}, {"id": " a", $}"#, "`a` is taken"),
            (r#"{"id": "root", $}"#, "`root` is taken"),
            (r#"{"id": "a", $, "outputs": ["../x"]}"#, "outside the workspace"),
            (r#"{"id": "a", $, "inputs": ["/etc/passwd"]}"#, "outside the workspace"),
            (r#"{"id": "a", "instructions": " "}"#, "empty instructions"),
            (r#"{"id": "a"}"#, "missing field `instructions`"),
            (r#"{"id": "a", $, "check": []}"#, "unknown field `check`"),
            (r#"{"id": "a", $, "checks": 3}"#, "a list of strings at line 1"),
        ] {
            let error = parse(tasks).unwrap_err();
            assert!(error.contains(cause), "{tasks}: {error}");
        }
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let saved = "\u{feff}{\r\n\"goal\": \"g\", \"checks\": null,\r\n\"tasks\": [{\"id\": \"a \", \"instructions\": \"i\", \"outputs\": \".\\\\src\\\\a.py\"}]}\r\n";
        assert_eq!(Plan::parse(saved).unwrap(), parse(r#"{"id": "a", $, "outputs": ["src/a.py"]}"#).unwrap());
    }

    #[test]
    fn an_integrating_task_waits_for_all_that_do_not_wait_for_it() {
        let plan = parse(
            r#"{"id": "main", $, "integrates": true}, {"id": "a", $}, {"id": "docs", $, "depends_on": ["main"]}"#,
        );
        assert_eq!(plan.unwrap().tasks[0].depends_on, ["a"]);
    }
}
