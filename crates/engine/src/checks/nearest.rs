//! Of a suite that is too slow to run after each edit, the tests that are nearest to a change.

use std::collections::HashSet;

use divvy_analysis::{ItemId, stem};
use divvy_diagnostics::test_function;
use divvy_task_model::{CheckResult, Shortfall, TestStatus};
use divvy_verifier::{Checked, narrowed_in};

use crate::checks::checker::timed_check;
use crate::checks::judge::{Judge, explain};
use crate::error::Flow;
use crate::verdict::Verdict;

const MAX_TESTS: usize = 30;

impl Judge<'_> {
    /// `None` if no test is near, or the check cannot be cut down.
    pub(crate) async fn run_nearest(&self, command: &str) -> Flow<Option<(CheckResult, Verdict)>> {
        let (before, root) = (self.latest_results.get(command), self.files.root());
        let names = self.nearest_tests(before)?;
        let Some(alone) = narrowed_in(root, command, &names.iter().map(String::as_str).collect::<Vec<_>>())
        else {
            return Ok(None);
        };
        let processes = self.checker.workdir.shell.scope(root);
        let Checked { mut result, output } =
            timed_check(self.checker, &processes, &alone, self.limit, false).await?;
        command.clone_into(&mut result.command);
        let failing: Vec<String> = result.tests_with(TestStatus::Failed).map(str::to_owned).collect();
        // pytest and unittest have an exit code for a choice of tests that finds none.
        if result.tests.is_empty() && !result.timed_out && matches!(result.exit_code, Some(0 | 5)) {
            return Ok(None);
        }
        let verdict = match result.passed {
            true => Verdict::Passed,
            false => Verdict::Failed(explain(before, &result, &output, Shortfall::Fails(failing))),
        };
        Ok(Some((result, verdict)))
    }

    /// By name: the changed tests, those that call a changed function, those that failed, and those in a changed file's namesake.
    fn nearest_tests(&self, before: Option<&CheckResult>) -> Flow<Vec<String>> {
        let paths: Vec<&str> = self.changes.iter().map(|change| change.path.as_str()).collect();
        let map = self.checker.workdir.code_map(self.files, &paths.join(" "));
        let mut changed: Vec<ItemId> = Vec::new();
        for change in self.changes {
            let old = change
                .before
                .as_ref()
                .map(|old| self.checker.workdir.log.store.get(&old.hash))
                .transpose()?;
            let old = String::from_utf8_lossy(old.as_deref().unwrap_or_default());
            let is_changed =
                |place: &ItemId| map.path(*place) == change.path && !old.contains(&map.text(*place));
            changed.extend(map.functions().chain(map.tests()).filter(is_changed));
        }
        let calls_changed =
            |test: &ItemId| changed.iter().any(|&place| map.item(*test).uses.contains(&map.item(place).name));
        let is_namesake = |test: &ItemId| paths.iter().any(|path| stem(map.path(*test)).contains(stem(path)));
        let name = |test: ItemId| map.item(test).name.clone();
        let direct =
            map.tests().filter(|test| changed.contains(test)).chain(map.tests().filter(calls_changed));
        let failing = before.into_iter().flat_map(|before| before.tests_with(TestStatus::Failed));
        let mut names: Vec<String> = direct.map(name).collect();
        names.extend(
            failing.filter(|test| map.test(test).is_some()).map(|test| test_function(test).to_owned()),
        );
        if names.is_empty() {
            names.extend(map.tests().filter(is_namesake).map(name));
        }
        let mut seen = HashSet::new();
        Ok(names.into_iter().filter(|name| seen.insert(name.clone())).take(MAX_TESTS).collect())
    }
}
