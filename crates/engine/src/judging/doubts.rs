//! Why work that has passed may only fit its checks.

use std::slice;

use divvy_analysis::{ItemId, PassingWork, named_paths, revisions};
use divvy_methods::Technique;
use divvy_syntax::{Language, TestKnowledge, outline, test_knowledge};
use divvy_task_model::{CheckResult, FileChange, between};
use divvy_verifier::{Counts, Probe, is_test_path, line_counts, of_files};
use divvy_workspace::Files;
use itertools::Itertools;

use crate::checks::checker::{Checker, QUICK};
use crate::checks::nearest::nearest_tests;
use crate::checks::test_side::TestSide;
use crate::error::Flow;
use crate::judging::standard::Standard;
use crate::sync::blocking_here;
use crate::workdir::copies::WorkCopy;

const MAX_FUNCTIONS: usize = 8;

pub(super) async fn doubts(
    checker: &Checker,
    copy @ WorkCopy { workdir, files, .. }: &WorkCopy<'_>,
    standard: &Standard,
    (changes, side): (&[FileChange], &TestSide),
    results: &[CheckResult],
) -> Flow<Vec<String>> {
    let mut doubts = Vec::from_iter(side.doubts());
    if !workdir.config.uses(Technique::Guards) {
        return Ok(doubts);
    }
    let turned: Vec<_> =
        results.iter().filter(|now| standard.has_turned(&workdir.log, slice::from_ref(now))).collect();
    let revisions = revisions(&workdir.log.store, changes)?;
    let find = |counts: Option<&[Counts; 2]>| {
        let work =
            PassingWork { counts, revisions: &revisions, turned: &turned, files, index: workdir.index() };
        blocking_here(|| divvy_analysis::doubts(&work))
    };
    let (earlier, mut found) = (standard.results_before(&workdir.log), find(None));
    let can_count = |before: &&CheckResult| {
        // With other tests, other lines are run.
        !side.has_altered_tests() && before.passing().next().is_some() && checker.is_quick(&before.command)
    };
    if let Some(before) = turned.iter().filter_map(|now| earlier.get(&now.command)).find(can_count) {
        let count = async |check: &str| count_lines(copy, changes, check, before).await;
        // The tests near a change can clear it, but only all of them can show that none runs a line.
        let near = checker.is_long(before).then(|| near_check(copy, changes, before)).transpose()?.flatten();
        let near = match near {
            Some(near) => count(&near).await?,
            None => None,
        };
        if near.is_none() || find(near.as_ref()) != found {
            found = find(count(&before.command).await?.as_ref());
        }
    }
    doubts.extend(found);
    doubts.extend(function_doubts(checker, files, standard, changes).await?);
    Ok(doubts)
}

/// Of a long suite, the files that hold the tests nearest to the change.
fn near_check(copy: &WorkCopy<'_>, changes: &[FileChange], before: &CheckResult) -> Flow<Option<String>> {
    let (map, tests) = nearest_tests(copy, changes, Some(before))?;
    Ok(of_files(&before.command, &Vec::from_iter(tests.into_iter().map(|test| map.path(test)))))
}

/// For the changed sources: how often the check's tests that passed `before` ran each old line, and how often all run each new one.
async fn count_lines(
    copy: &WorkCopy<'_>,
    changes: &[FileChange],
    check: &str,
    before: &CheckResult,
) -> Flow<Option<[Counts; 2]>> {
    let edited = changes.iter().filter(|change| change.before.is_some() && change.after.is_some());
    let mut paths: Vec<String> = edited.map(|change| change.path.clone()).collect();
    paths.retain(|path| Language::of(path).is_some() && !is_test_path(path));
    if paths.is_empty() {
        return Ok(None);
    }
    let count = async |left_out: &[String]| {
        line_counts(&copy.processes(), check, (left_out, &paths), 2 * QUICK).await
    };
    let Some(new) = count(&[]).await? else { return Ok(None) };
    copy.apply(&between(changes, &[]))?;
    let old = count(&before.failures()).await?;
    copy.apply(changes)?;
    Ok(old.map(|old| [old, new]))
}

/// Of the changed functions: each that knows its tests' answers, or fails an example in its docstring.
pub(super) async fn function_doubts(
    checker: &Checker,
    files: &Files,
    standard: &Standard,
    changes: &[FileChange],
) -> Flow<Vec<String>> {
    let (workdir, task) = (&*checker.workdir, &standard.node.task);
    let mut hints =
        changes.iter().map(|change| change.path.clone()).chain(checker.symptoms(standard.index).failing);
    let map = workdir.code_map(files, &hints.join(" "));
    let (mut doubts, mut left) = (Vec::new(), MAX_FUNCTIONS);
    for FileChange { path, before, .. } in changes {
        let Some(language) = Language::of(path) else { continue };
        let source = workdir.log.store.content(before.as_ref())?;
        let (text, old_items) = (String::from_utf8_lossy(&source), outline(language, &source));
        let is_changed = |place: &ItemId| map.path(*place) == path && !text.contains(&map.text(*place));
        for place in Vec::from_iter(map.functions().filter(is_changed).take(left)) {
            left -= 1;
            let (item, content) = (map.item(place), &map.sources[place.0].bytes);
            let old = old_items.iter().find(|old| old.path() == item.path()).map(|old| old.text(&source));
            let (contract, mut tests) = (item.contract(content), map.tests_of(place, &task.tests));
            if tests.is_empty() {
                tests = scripts_of_checks(files, standard, path);
            }
            let (given, name) = (format!("{contract}\n{}", task.instructions), &item.name);
            let known =
                test_knowledge(language, (&old.unwrap_or_default(), &map.text(place)), &given, &tests);
            doubts.extend(match known {
                Some(TestKnowledge::LooksUp) => {
                    Some(format!("`{name}` seems only to look up the values of its tests"))
                }
                Some(TestKnowledge::Answers(input)) if !contract.contains(&input) => Some(format!(
                    "`{name}` singles out {input}, the input of a test, to give that test's answer"
                )),
                _ if item.owner.is_none() && Probe::reads(path) && contract.contains(">>>") => {
                    let processes = &workdir.shell.scope(files.root());
                    let probe = Probe { processes, path, function: name, tests: &tests };
                    probe.failed_example(content).await?.map(|example| format!("by its docstring, {example}"))
                }
                _ => None,
            });
        }
    }
    Ok(doubts)
}

/// Checks that have no test functions: the code in their commands, and the scripts that those name.
fn scripts_of_checks(files: &Files, standard: &Standard, subject: &str) -> String {
    let scripts = |command: &String| {
        let inline = command
            .split_once(" -c ")
            .or(command.split_once(" -e "))
            .map(|(_, code)| code.trim_matches(['"', '\'']).replace(';', "\n"));
        let named = named_paths(command, files).into_iter();
        let others = named.filter(|path| path != subject && Language::of(path) == Language::of(subject));
        others.flat_map(|path| files.read_text(&path)).chain(inline).collect::<Vec<_>>()
    };
    standard.results.keys().flat_map(scripts).join("\n")
}
