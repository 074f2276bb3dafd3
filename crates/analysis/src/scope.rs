//! Which of the failing tests that divvy found by itself have to do with the work.

use std::collections::BTreeSet;

use divvy_diagnostics::test_function;
use divvy_task_model::{CheckResult, FileChange, TestStatus, is_load_failure};
use divvy_verifier::is_test_path;
use divvy_workspace::{Files, Store};

use crate::code_map::{CodeMap, ItemId};
use crate::goal::{file_name, is_about_tests, marks_function, mentions, names_function, stem};
use crate::index::Index;
use crate::paths::named_paths;

/// They widen the scope, whatever else the task names.
const EVERY_TEST: &[&str] =
    &["all tests", "all the tests", "every test", "all failing", "所有测试", "全部测试"];

#[derive(Default)]
pub struct Scope {
    /// The task names some code, so the tests of other code are not its concern.
    pub is_known: bool,
    pub tests: BTreeSet<String>,
}

/// A test concerns the work if the task names it or a function that it reaches, or if such a function changed.
pub fn scope(
    result: &CheckResult,
    task: &str,
    changes: &[FileChange],
    files: &Files,
    index: &Index,
    store: &Store,
) -> Scope {
    let failing: Vec<&str> = result.tests_with(TestStatus::Failed).collect();
    if failing.is_empty() {
        return Scope { is_known: true, ..Scope::default() };
    }
    let changed_paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let map = CodeMap::read(index, files, &[task, &failing.join(" "), &changed_paths.join(" ")].join(" "));
    let named = named_paths(task, files);
    let reach = |test: &str| map.test(test).map(|place| map.reach(place)).unwrap_or_default();
    let is_named =
        |place: ItemId| mentions(task, file_name(map.path(place))) || names_function(task, map.item(place));
    let names_test = |test: &&str| {
        mentions(task, test_function(test))
            || map.test(test).is_some_and(|place| mentions(task, file_name(map.path(place))))
            || reach(test).into_iter().any(is_named)
    };
    let has_changed = |place: ItemId| {
        changes.iter().find(|change| change.path == map.path(place)).is_some_and(|change| {
            let before =
                change.before.as_ref().and_then(|before| store.get(&before.hash).ok()).unwrap_or_default();
            !String::from_utf8_lossy(&before).contains(&map.text(place))
        })
    };
    // A plain word, as in "Get the build green", may be a function's name by chance.
    let is_known = map.functions().any(|place| marks_function(task, map.item(place)))
        || map.tests().any(|place| marks_function(task, map.item(place)))
        || named.iter().any(|path| divvy_syntax::is_source(path) && files.exists(path));
    let says_all = EVERY_TEST.iter().any(|words| task.to_lowercase().contains(words));
    let is_all =
        (!is_known && is_about_tests(task)) || (says_all && !named.iter().any(|path| is_test_path(path)));
    let concerns = |test: &&str| match () {
        () if is_all || names_test(test) => true,
        () if is_load_failure(test) => {
            let causes = result.causes.join("\n");
            changed_paths.iter().any(|path| mentions(&causes, stem(path)))
                || mentions(task, stem(test.trim_start_matches("(load) ")))
        }
        () => reach(test).into_iter().any(has_changed),
    };
    Scope { is_known, tests: failing.iter().copied().filter(concerns).map(str::to_owned).collect() }
}
