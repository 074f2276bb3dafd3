//! Making leaves from failing tests and unfinished functions, where the code shows the cut.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use divvy_task_model::{State, Task, TestStatus};
use divvy_workspace::Files;

use crate::checks::{duties, is_about_tests, names_function};
use crate::code_map::{CodeMap, Place, file_name, mentions};

const MAX_SUSPECTS: usize = 4;
const RANKING_TESTS: usize = 200;

/// What the state says about a node that is to be cut.
pub(super) struct Facts {
    goal: String,
    failing: Vec<String>,
    passing: Vec<String>,
    /// What the failing checks printed.
    log: String,
    /// All of the failing tests must pass, whatever the goal speaks of.
    owes_all: bool,
    /// A check fails without naming a test.
    unexplained: bool,
}

/// Functions to write or suspects to mend, and the tests that then pass.
struct Leaf {
    functions: Vec<Place>,
    tests: Vec<String>,
    /// All that those tests reach.
    reach: BTreeSet<Place>,
}

impl Facts {
    pub(super) fn of(state: &State, index: usize) -> Self {
        let (task, duties) = (&state.tree[index].task, duties(state, index, &state.defaults));
        let results: Vec<_> = duties.iter().filter_map(|duty| state.standing.get(&duty.command)).collect();
        let with =
            |status| results.iter().flat_map(move |result| result.tests_with(status)).map(str::to_owned);
        Self {
            goal: task.instructions.clone(),
            failing: with(TestStatus::Failed)
                .filter(|test| task.tests.is_empty() || task.tests.contains(test))
                .collect(),
            passing: with(TestStatus::Passed).collect(),
            log: results.iter().map(|result| result.log.as_str()).collect(),
            owes_all: duties.iter().any(|duty| duty.whole) || !task.tests.is_empty(),
            unexplained: results.iter().any(|result| !result.passed && result.tests.is_empty()),
        }
    }

    /// Empty unless every failing test that matters can be put down to some functions.
    pub(super) fn cut(&self, files: &Files) -> Vec<Task> {
        if self.failing.is_empty() || self.unexplained {
            return Vec::new();
        }
        let map = CodeMap::read(files, &format!("{} {}", self.goal, self.failing.join(" ")));
        let names_any = map.functions().any(|place| names_function(&self.goal, map.item(place)));
        let is_meant = |place: Place| match names_any {
            true => names_function(&self.goal, map.item(place)),
            false => is_about_tests(&self.goal) || mentions(&self.goal, file_name(map.path(place))),
        };
        let reaches = self
            .failing
            .iter()
            .map(|test| (test, map.test(test).map(|place| map.reach(place)).unwrap_or_default()));
        let mut owed: Vec<_> = reaches
            .filter(|(_, reach)| self.owes_all || reach.iter().any(|&place| is_meant(place)))
            .collect();
        if owed.is_empty() || owed.iter().any(|(_, reach)| reach.is_empty()) {
            return Vec::new();
        }
        let is_stub = |place: &Place| map.item(*place).unfinished && !map.is_overridden(*place);
        owed.sort_by_key(|(_, reach)| {
            (reach.iter().filter(|place| is_stub(place)).count(), reach.len(), reach.first().copied())
        });
        let mut leaves: Vec<Leaf> = Vec::new();
        for (test, reach) in owed {
            let stubs: Vec<Place> = reach.iter().copied().filter(is_stub).collect();
            let is_taken = |place: &Place| leaves.iter().any(|leaf| leaf.functions.contains(place));
            let functions: Vec<Place> = if stubs.is_empty() {
                self.suspects(&map, &reach)
            } else {
                stubs.iter().copied().filter(|stub| !is_taken(stub)).collect()
            };
            let joins = |leaf: &&mut Leaf| {
                leaf.functions == functions
                    || (functions.is_empty() && leaf.functions.iter().any(|own| stubs.contains(own)))
            };
            match leaves.iter_mut().rfind(joins) {
                Some(leaf) => {
                    leaf.tests.push(test.clone());
                    leaf.reach.extend(reach);
                }
                None => leaves.push(Leaf {
                    functions,
                    tests: vec![test.clone()],
                    reach: reach.into_iter().collect(),
                }),
            }
        }
        let is_beside = |place: &Place| {
            leaves.iter().any(|leaf| leaf.functions.iter().any(|own| own.0 == place.0 && is_stub(own)))
        };
        let is_left = |place: &Place| {
            is_stub(place) && is_meant(*place) && is_beside(place) && !map.item(*place).name.starts_with("__")
        };
        let untested: Vec<Place> = map
            .functions()
            .filter(is_left)
            .filter(|place| !leaves.iter().any(|leaf| leaf.reach.contains(place)))
            .collect();
        leaves.extend(untested.into_iter().map(|place| Leaf {
            functions: vec![place],
            tests: Vec::new(),
            reach: BTreeSet::new(),
        }));
        tasks(&map, &leaves)
    }

    /// First those that the goal names, then those in a trace, then by their share of failing tests, then callees.
    fn suspects(&self, map: &CodeMap, reach: &[Place]) -> Vec<Place> {
        let reaches = |tests: &[String]| -> Vec<Vec<Place>> {
            tests
                .iter()
                .filter_map(|test| map.test(test))
                .take(RANKING_TESTS)
                .map(|test| map.reach(test))
                .collect()
        };
        let (failing, passing) = (reaches(&self.failing), reaches(&self.passing));
        let mut suspects = reach.to_vec();
        suspects.sort_by_cached_key(|place| {
            let [fail, pass] =
                [&failing, &passing].map(|tests| tests.iter().filter(|reach| reach.contains(place)).count());
            let is_traced = traced_lines(&self.log, file_name(map.path(*place)))
                .any(|line| map.item(*place).lines.contains(&line));
            // The square of the Ochiai score, but for a constant factor.
            let score = 1000 * fail * fail / (fail + pass).max(1);
            (
                Reverse((names_function(&self.goal, map.item(*place)), is_traced, score)),
                map.reach(*place).len(),
            )
        });
        suspects.truncate(MAX_SUSPECTS);
        suspects
    }
}

/// The lines of a file that a log points at, as `file:12` or `file", line 12`.
fn traced_lines<'a>(log: &'a str, file: &'a str) -> impl Iterator<Item = usize> + 'a {
    log.match_indices(file).filter_map(move |(at, _)| {
        let rest = Some(&log[at + file.len()..])
            .filter(|_| !log[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))?;
        let number = rest.strip_prefix(':').or(rest.strip_prefix("\", line "))?;
        number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}

fn tasks(map: &CodeMap, leaves: &[Leaf]) -> Vec<Task> {
    let mut tasks: Vec<Task> = Vec::new();
    for leaf in leaves {
        let (first, names): (_, Vec<String>) = (
            map.item(leaf.functions[0]),
            leaf.functions.iter().map(|&place| map.item(place).path()).collect(),
        );
        let mut ids = std::iter::successors(Some(first.name.clone()), |id| Some(format!("{id}'")));
        let id = ids.find(|id| tasks.iter().all(|task| task.id != *id)).unwrap_or_default();
        let instructions = match first.unfinished {
            true => format!("Implement `{}`.", names.join("` and `")),
            false => format!("Fix the bug in `{}`.", names.join("` or `")),
        };
        let mut task = Task::new(id, instructions);
        task.outputs = leaf
            .functions
            .iter()
            .map(|&place| map.path(place).to_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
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
