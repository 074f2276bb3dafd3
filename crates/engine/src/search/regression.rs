//! Tests that a model writes for its own work. One counts as evidence only if it is seen to fail on the old code.

use divvy_agent::NewTest;
use divvy_analysis::{CodeMap, ItemId, mentions};
use divvy_diagnostics::{report_on, root_causes, test_function};
use divvy_syntax::{Language, outline};
use divvy_task_model::{CheckResult, Event, FileChange, TestStatus};
use divvy_verifier::{Checked, is_test_path, narrowed, run_check};

use crate::error::Flow;
use crate::search::bug::Case;
use crate::search::feedback::is_error_of_form;
use crate::search::leaf::Leaf;

/// Calls for a test that shows the bug.
const TRIES: u32 = 4;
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
                let Checked { result, output } = self.run_alone(&command).await?;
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
                    bug.reached.clone_from(&bug.named);
                    return Ok(true);
                }
            }
        }
        self.write(path, source).map(|()| false)
    }

    /// Where no check has turned, runs the work's new tests on the old code. Gives the check, and those that do not pass there.
    pub(crate) async fn prove_new_tests(
        &self,
        changes: &[FileChange],
        results: &[CheckResult],
    ) -> Flow<Option<(String, Vec<String>)>> {
        let with_before =
            || results.iter().filter_map(|result| Some((self.latest_results.get(&result.command)?, result)));
        let product: Vec<&FileChange> =
            changes.iter().filter(|change| !is_test_path(&change.path) && change.after.is_some()).collect();
        if self.has_turned(results) || product.is_empty() || product.len() == changes.len() {
            return Ok(None);
        }
        let new_tests = |(before, now): (&CheckResult, &CheckResult)| {
            let new = now.tests_with(TestStatus::Passed).filter(|test| !before.tests.contains_key(*test));
            Some((now.command.clone(), new.map(str::to_owned).collect::<Vec<_>>()))
                .filter(|(_, new)| !new.is_empty())
        };
        let Some((command, mut tests)) = with_before().find_map(new_tests) else { return Ok(None) };
        let put = |side: fn(&FileChange) -> &Option<divvy_task_model::Version>| {
            product.iter().try_for_each(|change| {
                let content =
                    side(change).as_ref().map(|version| self.log.store.get(&version.hash)).transpose()?;
                self.write(&change.path, &content.unwrap_or_default())
            })
        };
        put(|change| &change.before)?;
        let old = self.run_alone(&command).await?.result;
        put(|change| &change.after)?;
        tests.retain(|test| {
            !old.passed && old.exit_code.is_some() && old.tests.get(test) != Some(&TestStatus::Passed)
        });
        Ok((!tests.is_empty()).then_some((command, tests)))
    }

    pub(crate) fn note_reproduced(&self, (check, tests): (String, Vec<String>)) -> Flow<()> {
        self.log.emit(Event::Reproduced { node: self.node.task.id.clone(), check, tests })
    }

    fn write(&self, path: &str, content: &[u8]) -> Flow<()> {
        Ok(self.files.write(path, content).map_err(std::io::Error::other)?)
    }

    async fn run_alone(&self, command: &str) -> Flow<Checked> {
        let processes = self.workdir.shell.scope(&self.copy.root);
        Ok(run_check(&processes, command, self.config.check_timeout, true).await?)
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
