//! A project's files in the order of their relevance to a task.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use divvy_syntax::is_source;
use divvy_verifier::is_test_path;
use divvy_workspace::{Files, is_foreign};

use crate::goal::{file_name, mentions, names_in, stem};
use crate::index::Index;

/// A word that one file defines says so many times more than one that it merely holds.
const DEFINED: f64 = 4.0;

/// First the files that `text` names, then those that define or hold its rarer words, then the other sources, and
/// then all else, the topmost first. What is not the project's own comes last.
pub fn by_relevance(mut paths: Vec<String>, text: &str, index: &Index, files: &Files) -> Vec<String> {
    let (sources, mut scores) = (index.sources(files), HashMap::<String, f64>::new());
    for name in names_in(text) {
        let holders: Vec<_> = sources.iter().filter(|source| source.holds(name)).collect();
        for source in &holders {
            let weight = if source.may_define(name) || stem(&source.path) == name { DEFINED } else { 1.0 };
            *scores.entry(source.path.clone()).or_default() += weight / holders.len() as f64;
        }
    }
    // The listing of a large project ends somewhere, and these may lie beyond that.
    let known: BTreeSet<String> = paths.iter().cloned().collect();
    paths.extend(scores.keys().filter(|path| !known.contains(*path)).cloned());
    paths.sort_by_cached_key(|path| {
        let score = scores.get(path).copied().unwrap_or(0.0) / if is_test_path(path) { 2.0 } else { 1.0 };
        let kind = (!is_source(path), is_test_path(path));
        let (is_named, depth) = (mentions(text, file_name(path)), path.matches('/').count());
        (!is_named, is_foreign(path, &[]), Reverse((score * 4.0) as u32), kind, depth, path.clone())
    });
    paths
}
