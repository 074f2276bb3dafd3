//! Which sources of a project are read to understand a task.

use std::collections::{HashSet, VecDeque};

use divvy_syntax::{Item, Kind, Language};
use divvy_workspace::Files;

use crate::goal::{mentions, stem};
use crate::index::{Index, Indexed};

const MAX_FILES: usize = 300;
const MAX_BYTES: usize = 2 << 20;
/// Of the files that define one name, so many are followed: the nearest to where it is used.
const MAX_DEFINERS: usize = 3;
const MAX_NAMES: usize = 2_000;

#[non_exhaustive]
pub struct Source {
    pub path: String,
    pub bytes: Vec<u8>,
    pub items: std::sync::Arc<[Item]>,
}

struct Selection<'a> {
    index: &'a Index,
    files: &'a Files,
    sources: Vec<Source>,
    bytes: usize,
}

/// All of a small project. Of a large one: the files that `hints` name, those that define its words, and then those
/// that define what those use.
pub(crate) fn select(index: &Index, files: &Files, hints: &str) -> Vec<Source> {
    let mut all = index.sources(files);
    all.retain(|source| Language::of(&source.path).is_some());
    let mut selection = Selection { index, files, sources: Vec::new(), bytes: 0 };
    if all.len() <= MAX_FILES && all.iter().map(|source| source.bytes).sum::<usize>() <= MAX_BYTES {
        all.iter().for_each(|source| _ = selection.take(source));
        return selection.sources;
    }
    let paths: HashSet<&str> = hints.split(|c: char| c.is_whitespace() || "`'\"(),:".contains(c)).collect();
    all.iter()
        .filter(|source| paths.contains(source.path.as_str()))
        .for_each(|source| _ = selection.take(source));
    let words = hints.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let (mut names, mut seen): (VecDeque<_>, _) =
        (words.map(|word| (word.to_owned(), String::new())).collect(), HashSet::new());
    while let Some((name, user)) = names.pop_front().filter(|_| seen.len() < MAX_NAMES) {
        if !seen.insert(name.clone()) {
            continue;
        }
        let mut definers: Vec<&Indexed> = all.iter().filter(|source| source.may_define(&name)).collect();
        definers.sort_by_cached_key(|source| {
            let shared =
                source.path.bytes().zip(user.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
            std::cmp::Reverse((source.path == user, mentions(hints, stem(&source.path)), shared))
        });
        for definer in definers.into_iter().take(MAX_DEFINERS) {
            let items = selection.take(definer).into_iter().flat_map(|source| source.items.iter());
            let used = items
                .filter(|item| item.name == name && item.kind != Kind::Container)
                .flat_map(|item| &item.uses);
            names.extend(used.map(|used| (used.clone(), definer.path.clone())));
        }
    }
    selection.sources
}

impl Selection<'_> {
    /// `None` if there is no room for it.
    fn take(&mut self, source: &Indexed) -> Option<&Source> {
        if let Some(at) = self.sources.iter().position(|taken| taken.path == source.path) {
            return self.sources.get(at);
        }
        (self.sources.len() < MAX_FILES && self.bytes + source.bytes <= MAX_BYTES).then_some(())?;
        let bytes = self.files.read(&source.path).ok()?;
        let items = self.index.outline(Language::of(&source.path)?, &bytes);
        self.bytes += bytes.len();
        self.sources.push(Source { path: source.path.clone(), bytes, items });
        self.sources.last()
    }
}
