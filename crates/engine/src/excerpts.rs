//! The functions that a leaf with tools is shown before its first call.

use std::collections::HashSet;

use divvy_agent::Brief;
use divvy_llm_client::estimate_tokens;
use divvy_task_model::SuspectLine;
use divvy_workspace::Files;

use crate::checks::names_function;
use crate::code_map::{CodeMap, Place};
use crate::run::Run;
use crate::suspects::Clues;

const TOKENS: u32 = 1500;
/// Of that, what the failing test may take.
const TEST_TOKENS: u32 = 300;
/// Of the comments, signature and docstring of any function.
const CONTRACT_BYTES: usize = 300;
const LINES: usize = 5;
const CANDIDATES: usize = 24;
/// A plain word of the goal that names more functions than this means none of them.
const NAMESAKES: usize = 3;

/// Path and text, the likeliest to matter first. Short files of the brief are left out; a long one may find no room there.
pub(crate) fn excerpts(
    run: &Run,
    index: usize,
    brief: &Brief,
    files: &Files,
    lines: &[SuspectLine],
) -> Vec<(String, String)> {
    let mut clues = run.read(|state| Clues::of(state, index));
    clues.goal.clone_from(&brief.task.instructions);
    let map = clues.map(run, files);
    let is_named = |place: &Place| {
        let item = map.item(*place);
        let is_distinct = item.name.contains('_') || item.name.chars().skip(1).any(char::is_uppercase);
        let is_marked = [format!("`{}", item.name), format!("{}(", item.name), item.path() + "`"]
            .iter()
            .any(|mark| clues.goal.contains(mark));
        brief.task.functions.iter().any(|name| item.is_called(name))
            || (names_function(&clues.goal, item)
                && (is_marked || is_distinct || map.named(&item.name).count() <= NAMESAKES))
    };
    let named: Vec<Place> = map.functions().filter(is_named).take(CANDIDATES).collect();
    let test = clues
        .failing
        .iter()
        .find_map(|test| map.test(test))
        .filter(|&test| estimate_tokens(&map.text(test)) <= TEST_TOKENS);
    let holder = |line: &SuspectLine| {
        map.functions()
            .find(|&place| map.path(place) == line.path && map.item(place).lines.contains(&line.line))
    };
    let suspects: Vec<Place> =
        lines.iter().filter_map(holder).chain(clues.suspects(&map, &clues.failing)).collect();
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
    let (mut left, mut seen) = (TOKENS, HashSet::new());
    let is_shown = |place| {
        brief.files.iter().any(|(path, text)| path == map.path(place) && estimate_tokens(text) <= TOKENS / 2)
    };
    let wanted = whole.chain(signatures).filter(|(place, _)| seen.insert(*place) && !is_shown(*place));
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
    fitting.chain(listed).collect()
}

fn code(map: &CodeMap, place: Place) -> String {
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
    let source = &map.sources[place.0].bytes[..item.span.start];
    let indent: String =
        source.iter().rev().take_while(|byte| b" \t".contains(byte)).map(|&byte| char::from(byte)).collect();
    format!(
        "{}:{}-{}\n```\n{indent}{}\n```",
        map.path(place),
        item.lines.start,
        item.lines.end - 1,
        text.replace("\r\n", "\n")
    )
}

fn signature(map: &CodeMap, place: Place) -> Option<String> {
    let symbol = map.item(place).symbol(&map.sources[place.0].bytes)?;
    Some(format!("{}:{}: {}", map.path(place), symbol.lines.start, symbol.signature))
}
