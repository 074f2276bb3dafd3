//! The functions that may hold a bug, by the ranking of their lines.

use std::collections::HashSet;

use divvy_analysis::{CodeMap, ItemId, Symptoms, names_function};
use divvy_repair::{Bug, Function, rank_unrun};
use divvy_verifier::Runs;
use divvy_workspace::Files;

pub(crate) fn function(map: &CodeMap, place: ItemId) -> Function {
    (map.path(place).to_owned(), map.item(place).lines.clone())
}

pub(crate) fn as_reached(map: &CodeMap, reached: &[(ItemId, Runs)]) -> Vec<(Function, Runs)> {
    reached.iter().map(|(place, runs)| (function(map, *place), *runs)).collect()
}

/// All that the failing tests reach, the likeliest first. No test is run for it.
pub(crate) fn suspects(symptoms: &Symptoms, map: &CodeMap, files: &Files) -> Vec<ItemId> {
    let (reached, mut bug) = (symptoms.reached(map, &symptoms.failing), Bug::default());
    let places: Vec<ItemId> = reached.iter().map(|(place, _)| *place).collect();
    let named = places.iter().filter(|&&place| names_function(&symptoms.goal, map.item(place)));
    bug.named = named.map(|&place| function(map, place)).collect();
    bug.test = symptoms.failing.first().and_then(|test| map.test(test)).map(|test| function(map, test));
    (bug.report, bug.failing, bug.reached) =
        (symptoms.goal.clone(), symptoms.failing.clone(), as_reached(map, &reached));
    let lines = rank_unrun(&bug, files, &symptoms.log);
    let ranked = lines.iter().filter_map(|line| map.function_at(&line.path, line.line));
    let mut left: HashSet<ItemId> = places.iter().copied().collect();
    ranked.chain(places).filter(|place| left.remove(place)).collect()
}
