//! The functions that may hold a bug, by the ranking of their lines.

use std::collections::HashSet;

use divvy_analysis::{CodeMap, ItemId, Symptoms, names_function};
use divvy_verifier::Runs;
use divvy_workspace::Files;

use super::ranking::rank_unrun;
use super::{Bug, Function};

pub(crate) fn function(map: &CodeMap, place: ItemId) -> Function {
    (map.path(place).to_owned(), map.item(place).lines.clone())
}

pub(crate) fn as_reached(map: &CodeMap, reached: &[(ItemId, Runs)]) -> Vec<(Function, Runs)> {
    reached.iter().map(|(place, runs)| (function(map, *place), *runs)).collect()
}

/// All that the failing tests reach, the likeliest first. No test is run for it.
pub fn suspects(symptoms: &Symptoms, map: &CodeMap, files: &Files) -> Vec<ItemId> {
    let reached = symptoms.reached(map, &symptoms.failing);
    let places: Vec<ItemId> = reached.iter().map(|(place, _)| *place).collect();
    let named = places.iter().filter(|&&place| names_function(&symptoms.goal, map.item(place)));
    let bug = Bug {
        report: symptoms.goal.clone(),
        failing: symptoms.failing.clone(),
        test: symptoms.failing.first().and_then(|test| map.test(test)).map(|test| function(map, test)),
        reached: as_reached(map, &reached),
        named: named.map(|&place| function(map, place)).collect(),
    };
    let lines = rank_unrun(&bug, files, &symptoms.log);
    let ranked = lines.iter().filter_map(|line| map.function_at(&line.path, line.line));
    let mut left: HashSet<ItemId> = places.iter().copied().collect();
    ranked.chain(places).filter(|place| left.remove(place)).collect()
}
