//! Which of the failing tests that divvy found by itself have to do with the work.

use std::collections::BTreeSet;

use divvy_diagnostics::test_function;
use divvy_task_model::{CheckResult, FileChange, TestStatus, is_load_failure};
use divvy_workspace::{Files, Store};

use crate::code_map::{CodeMap, ItemId};
use crate::goal::{file_name, is_about_tests, mentions, names_function, stem};
use crate::index::Index;

/// A test concerns the work if the task names it or a function that it reaches, or if such a function changed.
pub fn tests_in_scope(
    result: &CheckResult,
    task: &str,
    changes: &[FileChange],
    files: &Files,
    index: &Index,
    store: &Store,
) -> BTreeSet<String> {
    let failing: Vec<&str> = result.tests_with(TestStatus::Failed).collect();
    if failing.is_empty() {
        return BTreeSet::new();
    }
    let changed_paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let map = CodeMap::read(index, files, &[task, &failing.join(" "), &changed_paths.join(" ")].join(" "));
    let is_all = is_about_tests(task) && !map.functions().any(|place| names_function(task, map.item(place)));
    let has_changed = |place: ItemId| {
        changes.iter().find(|change| change.path == map.path(place)).is_some_and(|change| {
            let before =
                change.before.as_ref().and_then(|before| store.get(&before.hash).ok()).unwrap_or_default();
            !String::from_utf8_lossy(&before).contains(&map.text(place))
        })
    };
    let concerns = |test: &&str| match map.test(test) {
        _ if is_all || mentions(task, test_function(test)) => true,
        _ if is_load_failure(test) => {
            let causes = result.causes.join("\n");
            changed_paths.iter().any(|path| mentions(&causes, stem(path)))
                || mentions(task, stem(test.trim_start_matches("(load) ")))
        }
        Some(place) => {
            mentions(task, file_name(map.path(place)))
                || map
                    .reach(place)
                    .into_iter()
                    .any(|place| has_changed(place) || names_function(task, map.item(place)))
        }
        None => false,
    };
    failing.into_iter().filter(concerns).map(str::to_owned).collect()
}
