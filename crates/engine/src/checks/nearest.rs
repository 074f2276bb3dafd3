//! Of a suite that is too long to run after each edit, the tests that a change can reach.

use std::collections::HashSet;

use divvy_analysis::{CodeMap, ItemId, stem};
use divvy_diagnostics::test_function;
use divvy_syntax::Kind;
use divvy_task_model::{CheckResult, FileChange, shortfall};
use divvy_verifier::{Checked, is_test_path, narrowed_in};
use itertools::Itertools;

use crate::checks::checker::timed_check;
use crate::checks::judge::{Judge, explain};
use crate::checks::required::RequiredCheck;
use crate::error::Flow;
use crate::hurdle::Hurdle;
use crate::workdir::copies::WorkCopy;

/// For a check that is slow, and for one that only has many tests.
const MAX_TESTS: (usize, usize) = (30, 300);

impl Judge<'_> {
    /// `None` if no test is near, or the check cannot be cut down.
    pub(crate) async fn run_nearest(&self, check: &RequiredCheck) -> Flow<Option<(CheckResult, Hurdle)>> {
        let (root, before) = (self.copy.files.root(), self.latest_results.get(&check.command));
        let (map, mut tests) = nearest_tests(self.copy, self.changes, before)?;
        tests.truncate(if self.checker.is_quick(&check.command) { MAX_TESTS.1 } else { MAX_TESTS.0 });
        let (names, paths): (Vec<&str>, Vec<&str>) =
            tests.iter().map(|&test| (&*map.item(test).name, map.path(test))).unzip();
        let Some(alone) = narrowed_in(root, &check.command, &names, &paths) else { return Ok(None) };
        let Checked { mut result, output } =
            timed_check(self.checker, &self.copy.processes(), &alone, self.limit, false).await?;
        result.command.clone_from(&check.command);
        // pytest and unittest have an exit code for a choice of tests that finds none.
        if result.tests.is_empty() && !result.timed_out && matches!(result.exit_code, Some(0 | 5)) {
            return Ok(None);
        }
        let before = before.map(|before| before.only_those_of(&result));
        let hurdle =
            match shortfall(before.as_ref(), &result, &self.demand(check, &result), self.may_drop_tests) {
                Some(short) => Hurdle::Failed(explain(before.as_ref(), &result, &output, short)),
                None => Hurdle::Passed,
            };
        Ok(Some((result, hurdle)))
    }
}

/// Those that failed, those that are changed or reach a changed item by its name, and those in a changed file's namesake.
pub(crate) fn nearest_tests(
    WorkCopy { workdir, files, .. }: &WorkCopy<'_>,
    changes: &[FileChange],
    before: Option<&CheckResult>,
) -> Flow<(CodeMap, Vec<ItemId>)> {
    let mut changed = HashSet::new();
    for FileChange { path, before, .. } in changes {
        let (Some(language), Ok(new)) = (divvy_syntax::Language::of(path), files.read(path)) else {
            continue;
        };
        let old = workdir.log.store.content(before.as_ref())?;
        let old: HashSet<String> =
            workdir.index().outline(language, &old).iter().map(|item| item.text(&old)).collect();
        let items = workdir.index().outline(language, &new);
        let items = items.iter().filter(|item| item.kind != Kind::Import && !old.contains(&item.text(&new)));
        changed.extend(items.map(|item| (path.as_str(), item.name.clone())));
    }
    let is_namesake = |test: &str| changes.iter().any(|change| stem(test).contains(stem(&change.path)));
    let failing: Vec<&str> = before.into_iter().flat_map(|before| before.failing()).collect();
    // Of a large project, only the files that are named here are read.
    let sources = workdir.index().sources(files);
    let near = sources.iter().filter(|source| {
        is_test_path(&source.path)
            && (is_namesake(&source.path) || changed.iter().any(|(_, name)| source.holds(name)))
    });
    let hints = changes.iter().map(|change| &*change.path).chain(near.map(|source| &*source.path));
    let map = workdir.code_map(files, &hints.chain(failing.iter().copied()).join(" "));
    let mut items: Vec<ItemId> = changed
        .iter()
        .flat_map(|(path, name)| map.named(name).filter(|&item| map.path(item) == *path))
        .collect();
    items.sort();
    let mut tests = map.tests_reaching(&items);
    tests.extend(map.tests().filter(|&test| is_namesake(map.path(test))));
    // A test that the check did not run before is none of its own, unless it is new.
    let known: HashSet<&str> =
        before.iter().flat_map(|before| before.tests.keys()).map(|test| test_function(test)).collect();
    let is_whole = before.is_some_and(|before| before.names_all && !before.timed_out && !known.is_empty());
    tests.retain(|test| {
        !is_whole || known.contains(&*map.item(*test).name) || items.binary_search(test).is_ok()
    });
    let tests = failing.iter().filter_map(|test| map.test(test)).take(MAX_TESTS.0 / 2).chain(tests);
    let tests = tests.unique().collect();
    Ok((map, tests))
}
