//! Which of the failing tests that divvy found by itself have to do with the work.

use std::collections::BTreeSet;

use divvy_diagnostics::test_function;
use divvy_syntax::Item;
use divvy_task_model::{CheckResult, FileChange, TestStatus, is_load_failure};
use divvy_workspace::Files;

use crate::code_map::{CodeMap, Place, file_name, mentions, stem};
use crate::run::Run;

/// A goal that says one of these, and names no function, is about all that fails.
const TEST_WORDS: &[&str] = &[
    "tests",
    "test suite",
    "failing",
    "stubs",
    "unfinished",
    "unimplemented",
    "todo",
    "todos",
    "bug",
    "bugs",
    "functions",
];
/// Names that are in most goals as plain words.
const COMMON_NAMES: &[&str] =
    &["a", "new", "main", "run", "get", "set", "add", "make", "write", "fix", "is", "all", "to", "from"];

pub(crate) fn is_about_tests(goal: &str) -> bool {
    let goal = goal.to_lowercase();
    TEST_WORDS.iter().any(|word| mentions(&goal, word))
}

/// A name that is also a common word counts only where it is marked as code, or follows a word that points at code.
pub(crate) fn names_function(text: &str, item: &Item) -> bool {
    if !mentions(text, &item.name) {
        return false;
    }
    // The `__init__` of `a/__init__.py` is a file.
    let is_file =
        |word: &&str| divvy_syntax::is_source(word.trim_end_matches(|c: char| !c.is_alphanumeric()));
    let (name, text) = (
        &item.name,
        text.split_inclusive(char::is_whitespace).filter(|word| !is_file(word)).collect::<String>(),
    );
    let text = text.as_str();
    let marks = [format!("`{name}"), format!("{name}("), format!("{name} function"), format!("{name} in ")];
    let leads = ["implement", "fix", "function", "finish", "write", "and"];
    let is_marked = || {
        marks.iter().any(|mark| text.contains(mark))
            || leads.iter().any(|lead| mentions(&text.to_lowercase(), &format!("{lead} {name}")))
    };
    mentions(text, name) && (!COMMON_NAMES.contains(&name.as_str()) || is_marked())
}

/// A test concerns the work if the task names it or a function that it reaches, or if such a function changed.
pub(crate) fn concerning(
    result: &CheckResult,
    task: &str,
    changes: &[FileChange],
    files: &Files,
    run: &Run,
) -> BTreeSet<String> {
    let failing: Vec<&str> = result.tests_with(TestStatus::Failed).collect();
    if failing.is_empty() {
        return BTreeSet::new();
    }
    let changed_paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let map = CodeMap::read(run, files, &[task, &failing.join(" "), &changed_paths.join(" ")].join(" "));
    let is_all = is_about_tests(task) && !map.functions().any(|place| names_function(task, map.item(place)));
    let has_changed = |place: Place| {
        changes.iter().find(|change| change.path == map.path(place)).is_some_and(|change| {
            let before = change
                .before
                .as_ref()
                .and_then(|before| run.store.get(&before.hash).ok())
                .unwrap_or_default();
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
