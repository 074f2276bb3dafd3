//! Getting a failing test for a bug that is only reported.

use divvy_analysis::{CodeMap, ItemId, mentions};
use divvy_diagnostics::{report_on, root_causes, test_function};
use divvy_syntax::{Language, outline};
use divvy_verifier::{Checked, narrowed, run_check};

use super::test_writer::NewTest;
use crate::attempt::{Attempt, Flow};
use crate::locate::case::{Case, ONCE};

/// Calls for a test that shows the bug.
const TRIES: u32 = 4;
/// A longer test is a poor pattern.
const EXAMPLE_LINES: usize = 25;

/// Writes a test from the report, and makes it the case's if it fails as a test of a bug does.
pub(super) async fn reproduce(
    Attempt { task, project, asking, .. }: &Attempt<'_>,
    Case { bug, check, map }: &mut Case,
) -> Flow<bool> {
    let is_named =
        |place: &ItemId| bug.named.contains(&(map.path(*place).to_owned(), map.item(*place).lines.clone()));
    let found =
        map.functions().filter(is_named).find_map(|subject| Some((subject, example_for(map, subject)?)));
    let Some((subject, example)) = found else { return Ok(false) };
    let (path, source) = (map.path(example), &map.sources[example.0].bytes);
    let Some(language) = Language::of(path) else { return Ok(false) };
    let new = NewTest::new(language, source, map.item(example), &map.item(subject).name);
    let contract = map.item(subject).contract(&map.sources[subject.0].bytes);
    let command = narrowed(&check.command, &[&new.name]).unwrap_or(check.command.clone());
    for round in 0..TRIES {
        let sampling = asking.sampling(task.node().attempts + round);
        for content in new.ask(asking.model(), &bug.report, &contract, sampling).await? {
            project.files.write(path, &content)?;
            let Checked { result, output } =
                run_check(&project.processes(), &command, project.check_timeout, true).await?;
            let is_new =
                |test: &&str| test_function(test).ends_with(&new.name) && !check.tests.contains_key(*test);
            let failing: Vec<String> = result.failing().filter(is_new).map(str::to_owned).collect();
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
    project.files.write(path, source)?;
    Ok(false)
}

/// An error of syntax, a name or a type.
fn is_error_of_form(causes: &str) -> bool {
    let mut errors = Language::all().flat_map(|language| language.conventions().errors_of_form);
    errors.any(|error| causes.contains(error))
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
