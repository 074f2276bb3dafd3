//! The checks that a node answers for.

use divvy_task_model::{Author, Evidence, State};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Duty {
    pub(crate) command: String,
    /// If not, it must only get no worse, and pass where it concerns the work.
    pub(crate) whole: bool,
    /// divvy found it by itself.
    pub(crate) default: bool,
}

fn listed<'a>(
    commands: impl IntoIterator<Item = &'a String>,
    whole: bool,
    default: bool,
) -> impl Iterator<Item = Duty> {
    commands.into_iter().map(move |command| Duty { command: command.clone(), whole, default })
}

fn is_users(state: &State, command: &str) -> bool {
    state.owners.get(command) == Some(&Evidence::User)
}

/// A check that a model wrote counts only if it can run at all.
fn is_usable(state: &State, command: &str) -> bool {
    is_users(state, command)
        || state.baseline.get(command).is_none_or(|result| divvy_verifier::cannot_run(result).is_none())
}

/// `defaults` apply unless the user has given a check.
pub(crate) fn duties(state: &State, index: usize, defaults: &[String]) -> Vec<Duty> {
    let node = &state.tree[index];
    let own = state.tree.answers_for(index).flat_map(|node| &node.task.checks).chain(&node.returned_checks);
    let (defaults_back, own): (Vec<_>, Vec<_>) =
        own.partition(|check| state.owners.get(*check).is_none_or(|owner| *owner == Evidence::Existing));
    let mut duties: Vec<Duty> = listed(own, true, false).collect();
    if duties.is_empty() && (node.author == Author::Code || !node.task.tests.is_empty()) {
        let above = state.tree.lineage(index).map(|node| &node.task.checks).find(|checks| !checks.is_empty());
        duties.extend(listed(above.into_iter().flatten(), false, false));
    }
    let has_users = duties.iter().any(|duty| is_users(state, &duty.command));
    duties.extend(listed(defaults.iter().filter(|_| !has_users).chain(defaults_back), false, true));
    distinct(state, duties)
}

/// All that must hold of the workspace as delivered. Each list runs in order, and shares its processes.
pub(crate) fn final_duties(state: &State, defaults: &[String]) -> Vec<Vec<Duty>> {
    let has_users = state.tree[0].task.checks.iter().any(|check| is_users(state, check));
    let below = state.tree.nodes().iter().skip(1).filter(|node| node.author == Author::User || !has_users);
    let lists = below.map(|node| distinct(state, listed(&node.task.checks, true, false).collect()));
    let mut seen = std::collections::HashSet::new();
    let all = [duties(state, 0, defaults)].into_iter().chain(lists);
    all.filter(|list| {
        !list.is_empty() && seen.insert(list.iter().map(|duty| duty.command.clone()).collect::<Vec<_>>())
    })
    .collect()
}

fn distinct(state: &State, mut duties: Vec<Duty>) -> Vec<Duty> {
    let mut seen = std::collections::HashSet::new();
    duties.retain(|duty| is_usable(state, &duty.command) && seen.insert(duty.command.clone()));
    duties
}
