//! Making leaves from failing tests and unfinished functions, where the code shows the cut.

use std::collections::BTreeSet;

use divvy_analysis::{CodeMap, ItemId, file_name, is_about_tests, mentions, names_function};
use divvy_methods::suspects;
use divvy_task_model::Task;
use divvy_workspace::Files;
use itertools::Itertools;

use crate::checks::checker::Checker;

const MAX_SUSPECTS: usize = 4;

/// Functions to write or suspects to mend, and the tests that then pass.
#[derive(Default)]
struct Leaf {
    functions: Vec<ItemId>,
    tests: Vec<String>,
    /// All that those tests reach.
    reach: BTreeSet<ItemId>,
}

/// Empty unless every failing test that matters can be put down to some functions.
pub(super) fn leaves_from_tests(checker: &Checker, index: usize, files: &Files) -> Vec<Task> {
    let symptoms = checker.symptoms(index);
    if symptoms.failing.is_empty() || symptoms.unexplained {
        return Vec::new();
    }
    let map = checker.map(&symptoms, files, &[]);
    let names_any = map.functions().any(|place| names_function(&symptoms.goal, map.item(place)));
    let is_meant = |place: ItemId| match names_any {
        true => names_function(&symptoms.goal, map.item(place)),
        false => is_about_tests(&symptoms.goal) || mentions(&symptoms.goal, file_name(map.path(place))),
    };
    let reaches = symptoms
        .failing
        .iter()
        .map(|test| (test, map.test(test).map(|place| map.ran(place)).unwrap_or_default()));
    let mut owed: Vec<_> = reaches
        .filter(|(_, reach)| symptoms.owes_all || reach.iter().any(|&place| is_meant(place)))
        .collect();
    if owed.is_empty() || owed.iter().any(|(_, reach)| reach.is_empty()) {
        return Vec::new();
    }
    let is_stub = |place: &ItemId| symptoms.is_stub(&map, *place);
    owed.sort_by_key(|(_, reach)| {
        (reach.iter().filter(|place| is_stub(place)).count(), reach.len(), reach.first().copied())
    });
    let ranked = suspects(&symptoms, &map, files);
    let likeliest = |reach: &BTreeSet<ItemId>| -> Vec<ItemId> {
        ranked.iter().copied().filter(|place| reach.contains(place)).take(MAX_SUSPECTS).collect()
    };
    let mut leaves: Vec<Leaf> = Vec::new();
    for (test, reach) in owed {
        let stubs: Vec<ItemId> = reach.iter().copied().filter(is_stub).collect();
        let is_taken = |place: &ItemId| leaves.iter().any(|leaf| leaf.functions.contains(place));
        let functions: Vec<ItemId> = if stubs.is_empty() {
            likeliest(&reach.iter().copied().collect())
        } else {
            stubs.iter().copied().filter(|stub| !is_taken(stub)).collect()
        };
        if stubs.is_empty() && functions.is_empty() {
            return Vec::new();
        }
        // Among many suspects, one bug gives each test a slightly different list.
        let is_guess = stubs.is_empty() && reach.len() > MAX_SUSPECTS;
        let joins = |leaf: &&mut Leaf| {
            leaf.functions == functions
                || (is_guess && leaf.functions.iter().any(|own| functions.contains(own)))
                || (functions.is_empty() && leaf.functions.iter().any(|own| stubs.contains(own)))
        };
        match leaves.iter_mut().rfind(joins) {
            Some(leaf) => {
                leaf.tests.push(test.clone());
                leaf.reach.extend(reach);
                if is_guess {
                    leaf.functions = likeliest(&leaf.reach);
                }
            }
            None => {
                leaves.push(Leaf { functions, tests: vec![test.clone()], reach: reach.into_iter().collect() })
            }
        }
    }
    let is_beside = |place: &ItemId| {
        leaves.iter().any(|leaf| leaf.functions.iter().any(|own| own.0 == place.0 && is_stub(own)))
    };
    let is_left = |place: &ItemId| {
        is_stub(place) && is_meant(*place) && is_beside(place) && !map.item(*place).name.starts_with("__")
    };
    let is_untested = |place: &ItemId| !leaves.iter().any(|leaf| leaf.reach.contains(place));
    let untested = map.functions().filter(is_left).filter(is_untested).collect_vec();
    leaves.extend(untested.into_iter().map(|place| Leaf { functions: vec![place], ..Leaf::default() }));
    tasks(&map, &leaves)
}

fn tasks(map: &CodeMap, leaves: &[Leaf]) -> Vec<Task> {
    let mut tasks: Vec<Task> = Vec::new();
    for leaf in leaves {
        let first = map.item(leaf.functions[0]);
        let names = leaf.functions.iter().map(|&place| map.item(place).path()).collect_vec();
        let mut ids = std::iter::successors(Some(first.name.clone()), |id| Some(format!("{id}'")));
        let id = ids.find(|id| tasks.iter().all(|task| task.id != *id)).unwrap_or_default();
        let instructions = match first.unfinished {
            true => format!("Implement `{}`.", names.join("` and `")),
            false => format!("Fix the bug in `{}`.", names.join("` or `")),
        };
        let mut task = Task::new(id, instructions);
        task.outputs =
            leaf.functions.iter().map(|&place| map.path(place).to_owned()).sorted().dedup().collect();
        let earlier = leaves.iter().zip(&tasks).filter(|(other, _)| leaf.reach.contains(&other.functions[0]));
        task.depends_on = earlier.map(|(_, task)| task.id.clone()).collect();
        (task.functions, task.tests) = (names, leaf.tests.clone());
        tasks.push(task);
    }
    tasks
}

/// The goal as one leaf, with what the survey found out about it.
pub(super) fn as_whole(surveyed: Vec<Task>, mut whole: Task) -> Task {
    for task in surveyed {
        (whole.id, whole.outputs, whole.functions, whole.tests) =
            (task.id, task.outputs, task.functions, task.tests);
    }
    whole
}
