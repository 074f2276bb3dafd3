//! The checks that a node answers for.

use std::collections::HashSet;

use divvy_diagnostics::test_function;
use divvy_task_model::{Author, Evidence, Node, State};
use itertools::Itertools;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct RequiredCheck {
    pub(crate) command: String,
    /// If not, it must only get no worse, and pass where it concerns the work.
    pub(crate) whole: bool,
    /// divvy found it by itself.
    pub(crate) default: bool,
    /// The user's own check is the goal, so none of this one's tests need turn.
    pub(crate) only_guards: bool,
    /// It also judges work that a person has left out, so it need only get no worse.
    pub(crate) is_relaxed: bool,
}

fn listed<'a>(
    commands: impl IntoIterator<Item = &'a String>,
    whole: bool,
    default: bool,
) -> impl Iterator<Item = RequiredCheck> {
    commands.into_iter().map(move |command| RequiredCheck {
        command: command.clone(),
        whole,
        default,
        only_guards: false,
        is_relaxed: false,
    })
}

pub(crate) fn is_linter(state: &State, command: &String) -> bool {
    state.contract.as_ref().is_some_and(|contract| contract.linters.contains(command))
}

/// A check of the model's that passed before any work. It proves nothing, but must go on passing.
pub(crate) fn is_guard(state: &State, command: &str) -> bool {
    state.owner(command) == Some(Evidence::Model)
        && state.baseline.get(command).is_some_and(|before| before.passed)
}

/// A check that a model wrote counts only if it can run at all.
fn is_usable(state: &State, command: &str) -> bool {
    state.is_users(command)
        || state.baseline.get(command).is_none_or(|result| divvy_verifier::cannot_run(result).is_none())
}

/// Those that say what the work is to achieve.
pub(crate) fn goal_checks(state: &State, index: usize) -> Vec<RequiredCheck> {
    required_checks(state, index, &state.defaults).into_iter().filter(|check| !check.only_guards).collect()
}

/// Whether the `given` checks ran every test of the `found` one before the work. Runners differ in how they name a test.
fn is_covered(state: &State, found: &str, given: &[&String]) -> bool {
    let tests = |command: &str| {
        let result = state.baseline.get(command);
        result.into_iter().flat_map(|result| result.tests.keys()).map(|test| test_function(test))
    };
    let covered: Vec<&str> = given.iter().flat_map(|command| tests(command)).collect();
    // Its runner was told to leave their tests out, and has no others.
    let has_none =
        state.baseline.get(found).is_some_and(|before| !before.passed && before.tests_run == Some(0));
    let (own, names): (Vec<&str>, HashSet<&&str>) = (tests(found).collect(), covered.iter().collect());
    (!own.is_empty() || (has_none && !covered.is_empty()))
        && own.len() <= covered.len()
        && own.iter().all(|test| names.contains(test))
}

/// `defaults` are the project's own. Beside a check of the user's, they only guard.
pub(crate) fn required_checks(state: &State, index: usize, defaults: &[String]) -> Vec<RequiredCheck> {
    let node = &state.tree[index];
    let own = state.tree.answers_for(index).flat_map(|node| &node.task.checks).chain(&node.returned_checks);
    let (defaults_back, own): (Vec<_>, Vec<_>) =
        own.partition(|check| state.owners.get(*check).is_none_or(|owner| *owner == Evidence::Existing));
    let mut required: Vec<RequiredCheck> = listed(own, true, false).collect();
    if required.iter().all(|check| is_guard(state, &check.command))
        && (node.author == Author::Code || !node.task.tests.is_empty())
    {
        let above = state.tree.lineage(index).map(|node| &node.task.checks).find(|checks| !checks.is_empty());
        required.extend(listed(above.into_iter().flatten(), false, false));
    }
    let users: Vec<&String> =
        required.iter().map(|check| &check.command).filter(|command| state.is_users(command)).collect();
    let defaults_back = defaults_back.into_iter().filter(|check| !is_linter(state, check));
    let found = defaults.iter().filter(|found| !is_covered(state, found, &users)).chain(defaults_back);
    let found: Vec<RequiredCheck> = listed(found, false, true)
        .map(|check| RequiredCheck { only_guards: !users.is_empty(), ..check })
        .collect();
    required.extend(found);
    // One that fails without pointing at any code is not set up after all.
    let works = |check: &&String| {
        state
            .baseline
            .get(*check)
            .is_some_and(|before| before.passed || (!before.complaints.is_empty() && !before.timed_out))
    };
    let linters = state.contract.iter().flat_map(|contract| &contract.linters).filter(works);
    required.extend(listed(linters, false, true).map(|check| RequiredCheck { only_guards: true, ..check }));
    distinct(state, required)
}

/// All that must hold of the workspace as delivered. Each list runs in order, and shares its processes.
pub(crate) fn final_checks(state: &State, defaults: &[String]) -> Vec<Vec<RequiredCheck>> {
    let has_users = has_goal_check(state);
    let below = state
        .tree
        .nodes()
        .iter()
        .skip(1)
        .filter(|node| (node.author == Author::User || !has_users) && !node.status.is_omitted());
    let lists = below.map(|node| distinct(state, listed(&node.task.checks, true, false).collect()));
    let all = [required_checks(state, 0, defaults)].into_iter().chain(lists).filter(|list| !list.is_empty());
    all.unique_by(|list| list.iter().map(|check| check.command.clone()).collect_vec()).collect()
}

fn distinct(state: &State, mut required: Vec<RequiredCheck>) -> Vec<RequiredCheck> {
    let mut seen = HashSet::new();
    required.retain(|check| is_usable(state, &check.command) && seen.insert(check.command.clone()));
    for check in required.iter_mut().filter(|check| is_relaxed(state, &check.command)) {
        (check.whole, check.is_relaxed) = (false, true);
    }
    required
}

/// Once a person has left tasks out: the project's checks, those of a group that has lost one, and an integrator's suite.
pub(crate) fn is_relaxed(state: &State, check: &String) -> bool {
    let is_suite = || state.baseline.get(check).is_some_and(|before| !before.tests.is_empty());
    let covers_more = |node: &Node| state.has_lost_tasks(node) || (node.task.integrates && is_suite());
    state.is_cut_down()
        && !is_linter(state, check)
        && state
            .tree
            .nodes()
            .iter()
            .filter(|node| node.task.checks.contains(check) && !node.status.is_omitted())
            .all(covers_more)
}

/// Whether the user has given a check for the whole goal.
pub(crate) fn has_goal_check(state: &State) -> bool {
    state.tree[0].task.checks.iter().any(|check| state.is_users(check))
}
