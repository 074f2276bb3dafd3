//! A project's functions and tests, and which of the former each test reaches, judged by names.

use std::collections::{BTreeSet, HashMap};

use divvy_diagnostics::{places_in, test_function};
use divvy_syntax::{Item, Kind, Language};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;
use itertools::Itertools;

use crate::goal::{mentions, stem};
use crate::index::Index;
use crate::selection::{Source, select};

/// A file's number, and an item's in it.
pub type ItemId = (usize, usize);

/// By failing test: the functions that it ran before any work. Both are a file and a function's path in it.
pub type Traces = HashMap<(String, String), Vec<(String, String)>>;

const SHOWN_TESTS: usize = 4;

pub struct CodeMap {
    pub sources: Vec<Source>,
    by_name: HashMap<String, Vec<ItemId>>,
    traces: HashMap<ItemId, Vec<ItemId>>,
}

impl CodeMap {
    /// In a project too large to read whole, what `hints` lead to.
    pub fn read(index: &Index, files: &Files, hints: &str) -> Self {
        let sources = select(index, files, hints);
        let mut map = Self { sources, by_name: HashMap::new(), traces: HashMap::new() };
        for place in map.places().collect::<Vec<_>>() {
            map.by_name.entry(map.item(place).name.clone()).or_default().push(place);
        }
        map
    }

    pub fn with_traces(mut self, traces: &Traces) -> Self {
        let places: HashMap<(String, String), ItemId> = self
            .places()
            .filter(|_| !traces.is_empty())
            .map(|place| ((self.path(place).to_owned(), self.item(place).path()), place))
            .collect();
        for (test, functions) in traces {
            let ran = functions.iter().filter_map(|name| places.get(name).copied());
            let ran = ran.filter(|&place| self.is_function(place)).unique().collect_vec();
            self.traces.extend(places.get(test).filter(|_| !ran.is_empty()).map(|test| (*test, ran)));
        }
        self
    }

    /// What a test was seen to run; else what it may run.
    pub fn ran(&self, test: ItemId) -> Vec<ItemId> {
        self.traces.get(&test).cloned().unwrap_or_else(|| self.reach(test))
    }

    /// The source of a few tests that concern the function, the `named` ones first.
    pub fn tests_of(&self, function: ItemId, named: &[String]) -> String {
        let named = named.iter().filter_map(|test| self.test(test)).filter(|&test| test != function);
        let callers = self.tests().filter(|&test| self.item(test).uses.contains(&self.item(function).name));
        named.chain(callers).unique().take(SHOWN_TESTS).map(|test| self.dedented(test) + "\n").collect()
    }

    /// An item's text starts at its first word, so its other lines lose as much indent as that line did.
    fn dedented(&self, place: ItemId) -> String {
        let indent = self.item(place).indent(&self.sources[place.0].bytes).len();
        let own_indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        self.text(place).lines().map(|line| &line[indent.min(own_indent(line))..]).join("\n")
    }

    pub fn item(&self, (file, item): ItemId) -> &Item {
        &self.sources[file].items[item]
    }

    pub fn path(&self, (file, _): ItemId) -> &str {
        &self.sources[file].path
    }

    pub fn text(&self, place: ItemId) -> String {
        self.item(place).text(&self.sources[place.0].bytes)
    }

    fn places(&self) -> impl Iterator<Item = ItemId> {
        self.sources
            .iter()
            .enumerate()
            .flat_map(|(file, source)| (0..source.items.len()).map(move |item| (file, item)))
    }

    /// The functions that are no part of a test.
    pub fn functions(&self) -> impl Iterator<Item = ItemId> {
        self.places().filter(|&place| self.is_function(place))
    }

    pub fn function_at(&self, path: &str, line: usize) -> Option<ItemId> {
        self.functions().find(|&place| self.path(place) == path && self.item(place).lines.contains(&line))
    }

    pub fn tests(&self) -> impl Iterator<Item = ItemId> {
        self.places().filter(|&place| self.item(place).kind == Kind::Test)
    }

    fn is_function(&self, place: ItemId) -> bool {
        let item = self.item(place);
        item.kind == Kind::Function
            && item.owner.as_deref() != Some("tests")
            && !is_test_path(self.path(place))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = ItemId> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    /// A test by its runner's name for it. A documentation test stands for its function.
    pub fn test(&self, name: &str) -> Option<ItemId> {
        let classes: Vec<ItemId> = name
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .flat_map(|part| self.named(part))
            .filter(|&place| self.item(place).kind == Kind::Container)
            .collect();
        let inherits =
            |owner: &String| classes.iter().any(|&class| mentions(&self.item(class).signature, owner));
        self.named(test_function(name)).max_by_key(|&place| {
            let item = self.item(place);
            (
                item.kind == Kind::Test,
                mentions(name, stem(self.path(place))),
                item.owner.as_ref().is_some_and(|owner| mentions(name, owner)),
                item.owner.as_ref().is_some_and(inherits),
            )
        })
    }

    /// The test's code that a log first points at. In C a runner knows only whole programs, or none is used.
    pub fn test_in_log(&self, log: &str) -> Option<ItemId> {
        places_in(log).into_iter().filter(|(path, _)| is_test_path(path)).find_map(|(path, line)| {
            let has_code = |place: &ItemId| matches!(self.item(*place).kind, Kind::Test | Kind::Function);
            let mut functions = self.places().filter(has_code);
            functions.find(|&place| self.path(place) == path && self.item(place).lines.contains(&line))
        })
    }

    /// Whether another function of the same name is written, as where a base class leaves one to its heirs.
    pub fn is_overridden(&self, place: ItemId) -> bool {
        let own = self.item(place);
        own.owner.as_ref().is_some_and(|owner| {
            self.named(&own.name).any(|other| {
                let heir = self.item(other).owner.iter().flat_map(|class| self.named(class));
                other != place
                    && self.item(other).owner != own.owner
                    && heir.into_iter().any(|class| mentions(&self.item(class).signature, owner))
            })
        })
    }

    /// The functions that may run when `start` does, the nearest first.
    pub fn reach(&self, start: ItemId) -> Vec<ItemId> {
        nearest_first(&[start], |place| self.used_by(place))
            .filter(|&place| self.is_function(place))
            .collect()
    }

    /// The tests that may run one of these items, the nearest first.
    pub fn tests_reaching(&self, items: &[ItemId]) -> Vec<ItemId> {
        let uses =
            self.places().flat_map(|user| self.used_by(user).into_iter().map(move |used| (used, user)));
        let mut users = uses.into_group_map();
        let reaching = nearest_first(items, |place| users.remove(&place).unwrap_or_default());
        reaching.filter(|&place| self.item(place).kind == Kind::Test).collect()
    }

    pub fn used_by(&self, place: ItemId) -> Vec<ItemId> {
        let item = self.item(place);
        let class = if item.kind == Kind::Container {
            Some(&item.name)
        } else {
            item.owner.as_ref().filter(|_| item.kind == Kind::Test)
        };
        let implicit =
            Language::of(self.path(place)).map_or(&[][..], |language| language.conventions().implicit_calls);
        let beside = if class.is_some() { &self.sources[place.0].items[..] } else { &[] };
        let members = beside.iter().enumerate().filter(|(_, member)| {
            member.owner.as_ref() == class
                && (member.name.starts_with("__") || implicit.contains(&member.name.as_str()))
        });
        let named =
            item.uses.iter().filter(|name| item.kind != Kind::Container && **name != item.name).flat_map(
                |name| {
                    // A name that its own file defines means that one.
                    let is_local =
                        self.named(name).any(|other| other.0 == place.0 && self.item(other).owner.is_none());
                    self.named(name).filter(move |&other| {
                        self.item(other).kind != Kind::Test && (!is_local || other.0 == place.0)
                    })
                },
            );
        named.chain(members.map(|(number, _)| (place.0, number))).collect()
    }
}

/// The `starts`, and all that `next` leads to from them.
fn nearest_first(
    starts: &[ItemId],
    mut next: impl FnMut(ItemId) -> Vec<ItemId>,
) -> impl Iterator<Item = ItemId> {
    let (mut seen, mut order, mut at) = (BTreeSet::from_iter(starts.iter().copied()), starts.to_vec(), 0);
    while let Some(&place) = order.get(at) {
        at += 1;
        order.extend(next(place).into_iter().filter(|&other| seen.insert(other)));
    }
    order.into_iter()
}
