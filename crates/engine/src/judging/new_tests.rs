//! Tests that a model writes for its own work. One counts as evidence only if it is seen to fail on the old code.

use divvy_analysis::{ItemId, is_written_as_code, revisions, with_tests_of};
use divvy_diagnostics::Revision;
use divvy_task_model::{CheckResult, FileChange, TestStatus, Version, between};
use divvy_verifier::{is_test_path, run_check};
use divvy_workspace::Store;

use crate::checks::checker::{Checker, usual_limit};
use crate::error::Flow;
use crate::judging::standard::Standard;
use crate::workdir::copies::WorkCopy;

/// As if this many runs had been too slow, so that only a real hang is taken for one.
const HANG_PATIENCE: u32 = 4;

/// Where no check has turned, runs the work's tests on the old code. Gives the check, and those that show a change.
pub(crate) async fn prove_new_tests(
    checker: &Checker,
    copy: &WorkCopy<'_>,
    standard: &Standard,
    changes: &[FileChange],
) -> Flow<Option<(String, Vec<String>)>> {
    let log = &copy.workdir.log;
    let results = log.read(|state| state.tree[standard.index].results.clone());
    let (back, has_changed_tests) = old_product(&log.store, changes)?;
    if standard.has_turned(log, &results) || back.is_empty() || !has_changed_tests {
        return Ok(None);
    }
    let passes_tests = |now: &&CheckResult| now.passing().next().is_some();
    let earlier = standard.results_before(log);
    for now in results.iter().filter(passes_tests) {
        let Some(before) = earlier.get(&now.command) else { continue };
        copy.apply(&back)?;
        let limit = usual_limit(checker, &now.command, HANG_PATIENCE);
        let old = run_check(&copy.processes(), &now.command, limit, true).await?.result;
        copy.apply(&between(&back, &[]))?;
        // A test that hangs, or that cannot be built without the work, gets no result.
        let shows_change = |test: &&str| match old.tests.get(*test) {
            Some(status) => *status == TestStatus::Failed,
            None => !old.passed && !before.tests.contains_key(*test),
        };
        let tests = now.passing().filter(shows_change).collect();
        let tests = about_the_goal(copy, &standard.node.task.instructions, tests);
        if !tests.is_empty() {
            return Ok(Some((now.command.clone(), tests)));
        }
    }
    Ok(None)
}

/// What takes the product back and leaves the tests as they now are, and whether any of those were changed.
fn old_product(store: &Store, changes: &[FileChange]) -> Flow<(Vec<FileChange>, bool)> {
    let (tests, product): (Vec<FileChange>, Vec<_>) =
        changes.iter().cloned().partition(|change| is_test_path(&change.path));
    let (mut back, mut has_changed_tests) = (Vec::new(), !tests.is_empty());
    for (change, Revision { path, old, new, .. }) in product.iter().zip(revisions(store, &product)?) {
        let mut version = change.before.clone();
        if let Some(mixed) = with_tests_of(&path, &old, &new) {
            let hash = store.put(mixed.as_bytes())?;
            (version, has_changed_tests) = (change.after.clone().map(|file| Version { hash, ..file }), true);
        }
        back.push(FileChange { path, before: change.after.clone(), after: version });
    }
    Ok((between(&[], &back), has_changed_tests))
}

/// Where the task names code, a test of other code shows nothing about it.
fn about_the_goal(copy: &WorkCopy<'_>, task: &str, tests: Vec<&str>) -> Vec<String> {
    let map = copy.workdir.code_map(&copy.files, &format!("{task} {}", tests.join(" ")));
    let named: Vec<ItemId> =
        map.functions().filter(|&own| is_written_as_code(task, &map.item(own).name)).collect();
    // A test of `UintSlice` may well call only `GetUintSlice`. A name of one word is in too many others.
    let names = || named.iter().map(|&own| &map.item(own).name);
    let is_akin = |own: &ItemId| {
        names().any(|name| is_written_as_code(name, name) && map.item(*own).name.contains(name))
    };
    let reaches_it = |test: ItemId| {
        named.is_empty() || map.reach(test).iter().any(|own| named.contains(own) || is_akin(own))
    };
    tests.into_iter().filter(|test| map.test(test).is_none_or(reaches_it)).map(str::to_owned).collect()
}
