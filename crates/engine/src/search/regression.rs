//! Tests that a model writes for its own work. One counts as evidence only if it is seen to fail on the old code.

use std::time::Duration;

use divvy_agent::NewTest;
use divvy_analysis::{CodeMap, ItemId, is_written_as_code, mentions, revisions, with_tests_of};
use divvy_diagnostics::{Revision, report_on, root_causes, test_function};
use divvy_syntax::{Language, outline};
use divvy_task_model::{CheckResult, Event, FileChange, TestStatus, Version};
use divvy_verifier::{Checked, is_test_path, narrowed, run_check};

use crate::checks::checker::usual_limit;
use crate::error::Flow;
use crate::search::bug::{Case, ONCE};
use crate::search::feedback::is_error_of_form;
use crate::search::leaf::Leaf;
use crate::workdir::copies::between;

/// Calls for a test that shows the bug.
const TRIES: u32 = 4;
/// As if this many runs had been too slow, so that only a real hang is taken for one.
const HANG_PATIENCE: u32 = 4;
/// A longer test is a poor pattern.
const EXAMPLE_LINES: usize = 25;

impl Leaf<'_> {
    /// Writes a test from the report, and makes it the case's if it fails as a test of a bug does.
    pub(super) async fn reproduce(&self, Case { bug, check, map }: &mut Case) -> Flow<bool> {
        let is_named = |place: &ItemId| {
            bug.named.contains(&(map.path(*place).to_owned(), map.item(*place).lines.clone()))
        };
        let found =
            map.functions().filter(is_named).find_map(|subject| Some((subject, example_for(map, subject)?)));
        let Some((subject, example)) = found else { return Ok(false) };
        let (path, source) = (map.path(example), &map.sources[example.0].bytes);
        let Some(language) = Language::of(path) else { return Ok(false) };
        let new = NewTest::new(language, source, map.item(example), &map.item(subject).name);
        let contract = map.item(subject).contract(&map.sources[subject.0].bytes);
        let command = narrowed(&check.command, &[&new.name]).unwrap_or(check.command.clone());
        for round in 0..TRIES {
            let sampling = self.models.sampling(self.index, self.node.attempts + round);
            let versions = new.ask(&self.worker.model, &bug.report, &contract, sampling).await;
            for content in versions.map_err(|error| self.models.stopped_by(error))? {
                self.write(path, &content)?;
                let Checked { result, output } = self.run_alone(&command, self.config.check_timeout).await?;
                let is_new = |test: &&str| {
                    test_function(test).ends_with(&new.name) && !check.tests.contains_key(*test)
                };
                let failing: Vec<String> =
                    result.tests_with(TestStatus::Failed).filter(is_new).map(str::to_owned).collect();
                if !failing.is_empty()
                    && !is_error_of_form(&root_causes(&report_on(&output, &failing)).join("\n"))
                {
                    let test = outline(language, &content).into_iter().find(|item| item.name == new.name);
                    (bug.test, bug.failing) = (test.map(|test| (path.to_owned(), test.lines)), failing);
                    bug.reached = bug.named.iter().map(|function| (function.clone(), ONCE)).collect();
                    return Ok(true);
                }
            }
        }
        self.write(path, source).map(|()| false)
    }

    /// Where no check has turned, runs the work's tests on the old code. Gives the check, and those that show a change.
    pub(crate) async fn prove_new_tests(
        &self,
        changes: &[FileChange],
        results: &[CheckResult],
    ) -> Flow<Option<(String, Vec<String>)>> {
        let (back, has_changed_tests) = self.old_product(changes)?;
        if self.has_turned(results) || back.is_empty() || !has_changed_tests {
            return Ok(None);
        }
        let passes_tests = |now: &&CheckResult| now.tests_with(TestStatus::Passed).next().is_some();
        let earlier = self.results_before();
        for now in results.iter().filter(passes_tests) {
            let Some(before) = earlier.get(&now.command) else { continue };
            self.copy.apply(&self.files, &back)?;
            let old = self
                .run_alone(&now.command, usual_limit(self.checker, &now.command, HANG_PATIENCE))
                .await?
                .result;
            self.copy.apply(&self.files, &between(&back, &[]))?;
            // A test that hangs, or that cannot be built without the work, gets no result.
            let shows_change = |test: &&str| match old.tests.get(*test) {
                Some(status) => *status == TestStatus::Failed,
                None => !old.passed && !before.tests.contains_key(*test),
            };
            let tests =
                self.about_the_goal(now.tests_with(TestStatus::Passed).filter(shows_change).collect());
            if !tests.is_empty() {
                return Ok(Some((now.command.clone(), tests)));
            }
        }
        Ok(None)
    }

    /// What takes the product back and leaves the tests as they now are, and whether any of those were changed.
    fn old_product(&self, changes: &[FileChange]) -> Flow<(Vec<FileChange>, bool)> {
        let (tests, product): (Vec<FileChange>, Vec<_>) =
            changes.iter().cloned().partition(|change| is_test_path(&change.path));
        let (mut back, mut has_changed_tests) = (Vec::new(), !tests.is_empty());
        for (change, Revision { path, old, new, .. }) in
            product.iter().zip(revisions(&self.log.store, &product)?)
        {
            let mut version = change.before.clone();
            if let Some(mixed) = with_tests_of(&path, &old, &new) {
                let hash = self.log.store.put(mixed.as_bytes())?;
                (version, has_changed_tests) =
                    (change.after.clone().map(|file| Version { hash, ..file }), true);
            }
            back.push(FileChange { path, before: change.after.clone(), after: version });
        }
        Ok((between(&[], &back), has_changed_tests))
    }

    /// Where the task names code, a test of other code shows nothing about it.
    fn about_the_goal(&self, tests: Vec<&str>) -> Vec<String> {
        let task = &self.node.task.instructions;
        let map = self.workdir.code_map(&self.files, &format!("{task} {}", tests.join(" ")));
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

    pub(crate) fn note_reproduced(&self, (check, tests): (String, Vec<String>)) -> Flow<()> {
        self.log.emit(Event::Reproduced { node: self.node.task.id.clone(), check, tests })
    }

    fn write(&self, path: &str, content: &[u8]) -> Flow<()> {
        Ok(self.files.write(path, content).map_err(std::io::Error::other)?)
    }

    async fn run_alone(&self, command: &str, limit: Duration) -> Flow<Checked> {
        let processes = self.workdir.shell.scope(&self.copy.root);
        Ok(run_check(&processes, command, limit, true).await?)
    }
}

/// A short test that calls the function, or at least uses its class. One with parameters has a table that a new test lacks.
fn example_for(map: &CodeMap, subject: ItemId) -> Option<ItemId> {
    let subject = map.item(subject);
    let plain = map
        .tests()
        .filter(|&test| map.item(test).lines.len() <= EXAMPLE_LINES && !map.text(test).starts_with('@'));
    let fit = |&test: &ItemId| {
        let (item, text) = (map.item(test), map.text(test));
        let uses_class = subject.owner.as_ref().is_some_and(|owner| mentions(&text, owner));
        (
            item.uses.contains(&subject.name),
            uses_class,
            item.name.to_lowercase().contains(&subject.name.to_lowercase()),
        )
    };
    plain
        .filter(|test| fit(test) != Default::default())
        .max_by_key(|test| (fit(test), std::cmp::Reverse(map.item(*test).lines.len())))
}
