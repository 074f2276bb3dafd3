//! The functions that a leaf with tools is shown before its first call.

use std::collections::HashSet;

use divvy_agent::Brief;
use divvy_analysis::{CodeMap, ItemId, mentions, named_paths, names_function, names_in};
use divvy_diagnostics::report_on;
use divvy_llm_client::estimate_tokens;
use divvy_methods::{FailingFunction, failing_function, suspects};
use divvy_syntax::{Item, Kind, Language, Symbol, is_source, symbols_by_pattern};
use divvy_task_model::{SuspectLine, Task};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;
use itertools::Itertools;

use crate::checks::checker::Checker;

const TOKENS: u32 = 1500;
/// Of that, what the failing test may take.
const TEST_TOKENS: u32 = 300;
/// Of the comments, signature and docstring of any function.
const CONTRACT_BYTES: usize = 300;
/// Of the ranked lines, so many are listed, and the functions of so many are shown.
const LINES: usize = 5;
const HELD_LINES: usize = 10;
/// The most relevant files, and the names that are listed of each.
const OUTLINED: usize = 3;
const OUTLINED_NAMES: usize = 10;
const CANDIDATES: usize = 24;
/// A plain word of the goal that names more functions than this means none of them.
const NAMESAKES: usize = 3;

/// Path and text, the likeliest to matter first. Short files of the brief are left out; a long one may find no room there.
pub(crate) fn excerpts(
    checker: &Checker,
    index: usize,
    brief: &Brief,
    files: &Files,
    lines: &[SuspectLine],
) -> Vec<(String, String)> {
    let mut symptoms = checker.symptoms(index);
    symptoms.goal.clone_from(&brief.task.instructions);
    let wanted = lines.iter().map(|line| &line.path).chain(brief.listing.iter().take(OUTLINED));
    let map = checker.map(&symptoms, files, &wanted.cloned().collect_vec());
    // Where the task says which files it is about, a plain word such as "update" names no function elsewhere.
    let places: Vec<String> =
        named_paths(&symptoms.goal, files).into_iter().filter(|path| files.exists(path)).collect();
    let is_in_reach = |place: ItemId| places.is_empty() || places.iter().any(|path| path == map.path(place));
    let is_written_as_code = |place: &ItemId| {
        let (item, goal) = (map.item(*place), &symptoms.goal);
        let is_marked = item.name.contains('_')
            || item.name.chars().skip(1).any(char::is_uppercase)
            || is_quoted(goal, &item.name);
        brief.task.functions.iter().any(|name| item.is_called(name))
            || (is_marked && names_function(goal, item))
            || (item.path() != item.name && mentions(&goal.replace("::", "."), &item.path()))
    };
    let is_a_word = |place: &ItemId| {
        let item = map.item(*place);
        names_function(&symptoms.goal, item)
            && is_in_reach(*place)
            && map.named(&item.name).count() <= NAMESAKES
    };
    let mut named: Vec<ItemId> = map.functions().filter(is_written_as_code).take(CANDIDATES).collect();
    // Beside a name that is written as code, a plain word counts only in the same file.
    let is_beside =
        |place: &ItemId| named.is_empty() || named.iter().any(|&own| map.path(own) == map.path(*place));
    let words: Vec<ItemId> = map.functions().filter(is_a_word).filter(is_beside).take(CANDIDATES).collect();
    named.extend(words);
    let test = symptoms
        .failing
        .iter()
        .find_map(|test| map.test(test))
        .filter(|&test| estimate_tokens(&map.text(test)) <= TEST_TOKENS);
    let holder = |line: &SuspectLine| map.function_at(&line.path, line.line);
    let suspects: Vec<ItemId> = match lines {
        [] => suspects(&symptoms, &map, files),
        lines => lines.iter().take(HELD_LINES).filter_map(holder).collect(),
    };
    let whole = named
        .iter()
        .copied()
        .chain(test)
        .chain(suspects.into_iter().take(CANDIDATES))
        .map(|place| (place, true));
    let callees = named.iter().flat_map(|&place| map.used_by(place));
    let callers = map
        .functions()
        .filter(|&place| named.iter().any(|&target| map.item(place).uses.contains(&map.item(target).name)));
    let signatures = callees.take(CANDIDATES).chain(callers.take(CANDIDATES)).map(|place| (place, false));
    let unparsed = unparsed_functions(brief, files);
    let (mut left, mut seen) =
        (TOKENS.saturating_sub(unparsed.iter().map(|(_, text)| estimate_tokens(text)).sum()), HashSet::new());
    let is_shown = |place| {
        brief.files.iter().any(|(path, text)| path == map.path(place) && estimate_tokens(text) <= TOKENS / 2)
    };
    let failing = where_it_fails(checker, brief, files, &symptoms.failing);
    let is_failing = |place| {
        failing.as_ref().is_some_and(|own| own.path == map.path(place) && own.name == map.item(place).path())
    };
    let wanted = whole
        .chain(signatures)
        .filter(|(place, _)| seen.insert(*place) && !is_shown(*place) && !is_failing(*place));
    let fitting = wanted.filter_map(|(place, is_whole)| {
        let texts = is_whole.then(|| code(&map, place)).into_iter().chain(signature(&map, place));
        let text = texts.into_iter().find(|text| estimate_tokens(text) <= left)?;
        left -= estimate_tokens(&text);
        Some((map.path(place).to_owned(), text))
    });
    let listed = lines.iter().take(LINES).map(|line| {
        format!("\n{}:{}: {}", line.path, line.line, line.code.lines().next().unwrap_or_default())
    });
    let listed = (!lines.is_empty()).then(|| {
        (String::new(), format!("The likeliest lines, by what the tests run:{}", listed.collect::<String>()))
    });
    let failing = failing.iter().map(|function| (function.path.clone(), function.text.clone()));
    failing.chain(unparsed).chain(fitting).chain(listed.or_else(|| outlines(brief, &map))).collect()
}

/// By a traceback in the task's own words, or else in what a failing check has printed.
fn where_it_fails(
    checker: &Checker,
    brief: &Brief,
    files: &Files,
    tests: &[String],
) -> Option<FailingFunction> {
    let logs: Vec<String> =
        brief.checks.iter().filter_map(|check| checker.baseline_logs.lock().get(check).cloned()).collect();
    let reports = logs.into_iter().map(|log| if tests.is_empty() { log } else { report_on(&log, tests) });
    let mut texts = [brief.task.instructions.clone()].into_iter().chain(reports);
    texts.find_map(|text| failing_function(&checker.workdir.path, checker.workdir.index(), files, &text))
}

/// As in `` `read` `` or `read()`, and not in `thread()`.
fn is_quoted(goal: &str, name: &str) -> bool {
    goal.match_indices(name).any(|(at, _)| {
        let (before, after) = (&goal[..at], &goal[at + name.len()..]);
        after.starts_with(['`', '(']) && !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
    })
}

/// Ranked lines say where to look, so their files lead the list, and a long one need not be read whole.
pub(crate) fn focused(mut brief: Brief, lines: &[SuspectLine]) -> Brief {
    let is_suspect = |path: &String| lines.iter().take(LINES).any(|line| line.path == *path);
    let Task { inputs, outputs, instructions, .. } = &brief.task;
    let is_named =
        |path: &String| inputs.contains(path) || outputs.contains(path) || mentions(instructions, path);
    brief
        .files
        .retain(|(path, text)| !is_suspect(path) || is_named(path) || estimate_tokens(text) <= TOKENS / 2);
    brief.listing.sort_by_key(|path| !is_suspect(path));
    brief
}

/// The functions that the task names, in the most relevant sources for which there is no grammar.
fn unparsed_functions(brief: &Brief, files: &Files) -> Vec<(String, String)> {
    let (names, mut left, mut found) = (names_in(&brief.task.instructions), TOKENS, Vec::new());
    for path in
        brief.listing.iter().take(OUTLINED).filter(|path| is_source(path) && Language::of(path).is_none())
    {
        let text = files.read_text(path).unwrap_or_default();
        for Symbol { lines, .. } in
            symbols_by_pattern(&text).iter().filter(|symbol| names.contains(symbol.name.as_str()))
        {
            let code: Vec<&str> = text.lines().skip(lines.start - 1).take(lines.len()).collect();
            let shown = format!("{path}:{}-{}\n```\n{}\n```", lines.start, lines.end - 1, code.join("\n"));
            if let Some(rest) = left.checked_sub(estimate_tokens(&shown)) {
                left = rest;
                found.push((path.clone(), shown));
            }
        }
    }
    found
}

/// What the most relevant sources define, where they are not shown. It vouches for no edit, so it has no path.
fn outlines(brief: &Brief, map: &CodeMap) -> Option<(String, String)> {
    let goal = brief.task.instructions.to_lowercase();
    let unshown = brief
        .listing
        .iter()
        .take(OUTLINED)
        .filter(|path| brief.files.iter().all(|(shown, _)| shown != *path));
    let sources = unshown
        .filter(|path| !is_test_path(path))
        .filter_map(|path| map.sources.iter().find(|source| source.path == *path));
    let lines = sources.filter_map(|source| {
        let mut items: Vec<&Item> = source
            .items
            .iter()
            .filter(|item| matches!(item.kind, Kind::Function | Kind::Container))
            .collect();
        let is_wanted = |item: &Item| {
            item.name.to_lowercase().split('_').any(|word| {
                word.len() > 3 && goal.split(|c: char| !c.is_alphanumeric()).any(|own| own.starts_with(word))
            })
        };
        items.sort_by_key(|item| (!is_wanted(item), item.owner.is_some(), item.name.starts_with('_')));
        let names: Vec<String> = items.iter().take(OUTLINED_NAMES).map(|item| item.path()).collect();
        let more = if items.len() > names.len() { ", …" } else { "" };
        (!names.is_empty()).then(|| format!("{} defines {}{more}", source.path, names.join(", ")))
    });
    lines.reduce(|all, line| all + "\n" + &line).map(|text| (String::new(), text))
}

fn code(map: &CodeMap, place: ItemId) -> String {
    let (item, text) = (map.item(place), map.text(place));
    let contract = item.contract(&map.sources[place.0].bytes);
    // A long docstring would crowd out the next suspect.
    let after_signature = contract.find(&item.signature).map_or(0, |at| at + item.signature.len());
    let text = match contract.len() > after_signature + CONTRACT_BYTES {
        true => format!(
            "{} [...]{}",
            &contract[..contract.floor_char_boundary(after_signature + CONTRACT_BYTES / 2)],
            &text[contract.len()..]
        ),
        false => text,
    };
    let (indent, lines) = (item.indent(&map.sources[place.0].bytes), &item.lines);
    let code = text.replace("\r\n", "\n");
    format!("{}:{}-{}\n```\n{indent}{code}\n```", map.path(place), lines.start, lines.end - 1)
}

fn signature(map: &CodeMap, place: ItemId) -> Option<String> {
    let symbol = map.item(place).symbol(&map.sources[place.0].bytes)?;
    Some(format!("{}:{}: {}", map.path(place), symbol.lines.start, symbol.signature))
}
