//! Which of the failing tests that divvy found by itself have to do with the work.

use std::collections::BTreeSet;

use divvy_diagnostics::test_function;
use divvy_task_model::{CheckResult, FileChange, is_load_failure};
use divvy_verifier::is_test_path;
use divvy_workspace::{Files, Store};

use crate::code_map::{CodeMap, ItemId};
use crate::goal::{
    file_name, is_about_tests, is_written_as_code, marks_function, mentions, names_function, stem,
};
use crate::index::Index;
use crate::paths::named_paths;

/// They widen the scope, whatever else the task names.
const EVERY_TEST: &[&str] =
    &["all tests", "all the tests", "every test", "all failing", "所有测试", "全部测试"];

#[derive(Default)]
pub struct Scope {
    /// The failing tests that the task may mean.
    pub tests: BTreeSet<String>,
    /// Those among them that it names.
    pub named: BTreeSet<String>,
    /// Those among them that reach a function which the work has changed.
    pub touched: BTreeSet<String>,
}

/// A check's failing tests, and the code around them.
struct Failures<'a> {
    result: &'a CheckResult,
    task: &'a str,
    map: CodeMap,
    named_sources: Vec<String>,
}

/// Every failing test, unless the task names code that exists. A plain word names only a function that the work changes.
pub fn scope(
    result: &CheckResult,
    task: &str,
    changes: &[FileChange],
    (files, index): (&Files, &Index),
    store: &Store,
) -> Scope {
    let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let Some(failures) = Failures::of(result, task, &paths, (files, index)) else { return Scope::default() };
    let map = &failures.map;
    let mut changed = BTreeSet::new();
    for change in changes {
        let old = change.before.as_ref().and_then(|before| store.get(&before.hash).ok()).unwrap_or_default();
        let old = String::from_utf8_lossy(&old);
        changed.extend(
            map.functions().filter(|&own| map.path(own) == change.path && !old.contains(&map.text(own))),
        );
    }
    let is_named = |place: ItemId| {
        let name = &map.item(place).name;
        is_written_as_code(task, name) || (changed.contains(&place) && mentions(task, name))
    };
    let touched = failures.all(|test| failures.reaches(test, |place| changed.contains(&place)));
    let causes = result.causes.join("\n");
    let may_be_meant = |test: &str| match is_load_failure(test) {
        true => paths.iter().any(|path| mentions(&causes, stem(path))),
        false => touched.contains(test) || map.test(test).is_none(),
    };
    let tests = match failures.narrowed(is_named) {
        Some(named) => &named | &failures.all(may_be_meant),
        None => failures.all(|_| true),
    };
    Scope { tests, named: failures.all(|test| is_written_as_code(task, test_function(test))), touched }
}

/// Before any work: the failing tests that a search should aim at. Here words may guess.
pub fn likely_tests(result: &CheckResult, task: &str, project: (&Files, &Index)) -> BTreeSet<String> {
    let Some(failures) = Failures::of(result, task, &[], project) else { return BTreeSet::new() };
    let item = |place| failures.map.item(place);
    let marked = failures.narrowed(|place| marks_function(task, item(place)));
    let all = || (is_about_tests(task) || failures.says_all()).then(|| failures.all(|_| true));
    marked
        .or_else(all)
        .or_else(|| failures.narrowed(|place| names_function(task, item(place))))
        .unwrap_or_default()
}

impl<'a> Failures<'a> {
    /// `None` if no test fails.
    fn of(
        result: &'a CheckResult,
        task: &'a str,
        paths: &[&str],
        (files, index): (&Files, &Index),
    ) -> Option<Self> {
        let failing: Vec<&str> = result.failing().collect();
        failing.first()?;
        let map = CodeMap::read(index, files, &[task, &failing.join(" "), &paths.join(" ")].join(" "));
        let is_there = |path: &str| {
            files.exists(path) || map.sources.iter().any(|source| file_name(&source.path) == path)
        };
        let mut named_sources = named_paths(task, files);
        named_sources.retain(|path| divvy_syntax::is_source(path) && is_there(path));
        Some(Self { result, task, map, named_sources })
    }

    fn all(&self, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
        self.result.failing().filter(|test| is_wanted(test)).map(str::to_owned).collect()
    }

    /// Whether the test is such an item, or may call one.
    fn reaches(&self, test: &str, is_it: impl Fn(ItemId) -> bool) -> bool {
        self.map.test(test).is_some_and(|test| is_it(test) || self.map.reach(test).into_iter().any(is_it))
    }

    fn says_all(&self) -> bool {
        EVERY_TEST.iter().any(|words| self.task.to_lowercase().contains(words))
            && !self.named_sources.iter().any(|path| is_test_path(path))
    }

    /// The tests of the code that the task names. `None` if it names none.
    fn narrowed(&self, is_named: impl Fn(ItemId) -> bool) -> Option<BTreeSet<String>> {
        let Self { map, task, named_sources, .. } = self;
        let names_code = !named_sources.is_empty() || map.functions().chain(map.tests()).any(&is_named);
        let is_meant = |place: ItemId| mentions(task, file_name(map.path(place))) || is_named(place);
        let concerns = |test: &str| {
            self.reaches(test, is_meant)
                || (is_load_failure(test) && mentions(task, stem(test.trim_start_matches("(load) "))))
        };
        (names_code && !self.says_all()).then(|| self.all(concerns))
    }
}
