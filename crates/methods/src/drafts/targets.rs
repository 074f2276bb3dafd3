//! Working out, without the model, what a draft is to write.

use std::collections::BTreeSet;

use divvy_agent::Brief;
use divvy_analysis::{
    CodeMap, ItemId, implied_outputs, mentions, names_function, renamed_in, speaks_of_fault,
};
use divvy_syntax::{Item, Kind, Language, outline};
use divvy_task_model::{Author, Question, SuspectLine, Task};
use divvy_workspace::Files;
use itertools::Itertools;

use super::question::Target;
use super::spares::{Spares, whole_file};
use crate::attempt::Attempt;
use crate::drafts::question::Draft;

const MAX_FILES: usize = 4;
/// A longer file is not written whole.
const MAX_WHOLE_BYTES: usize = 12 << 10;
/// In a shorter file, a change to one function is asked for as the whole file, unless it is a fix.
const SHORT_BYTES: usize = 1500;
const MAX_SUSPECTS: usize = 4;
const MAX_UNDONE: usize = 8;

const SHOWN_TYPES: usize = 2;
const MAX_TYPE_BYTES: usize = 1500;

pub(super) struct DraftTarget {
    pub(super) path: String,
    pub(super) unit: Target,
    /// There is code already, which does not do what it should.
    pub(super) has_code: bool,
    /// The source of the tests that concern it.
    pub(super) tests: String,
    /// The types in its signature that other files define, each with its path.
    pub(super) types: Vec<(String, String)>,
}

impl DraftTarget {
    pub(super) fn function(path: &str, name: String) -> Self {
        Self { unit: Target::Function(name), ..Self::file(path, false) }
    }

    fn file(path: &str, has_code: bool) -> Self {
        Self { path: path.to_owned(), unit: Target::File, has_code, tests: String::new(), types: Vec::new() }
    }

    pub(super) fn name(&self) -> &str {
        match &self.unit {
            Target::File => &self.path,
            Target::Function(name) => name,
        }
    }

    pub(super) fn draft<'a>(&'a self, brief: &'a Brief, source: &'a [u8], question: Question) -> Draft<'a> {
        Draft { brief, path: &self.path, source, target: &self.unit, question, tests: &self.tests }
    }

    /// A function, with its tests and types.
    pub(super) fn of(map: &CodeMap, task: &Task, place: ItemId) -> Self {
        let item = map.item(place);
        Self {
            path: map.path(place).to_owned(),
            unit: Target::Function(item.path()),
            has_code: !item.unfinished,
            tests: map.tests_of(place, &task.tests),
            types: Self::types_of(map, place),
        }
    }

    fn types_of(map: &CodeMap, function: ItemId) -> Vec<(String, String)> {
        let item = map.item(function);
        let names = item.uses.iter().chain(&item.owner).filter(|name| mentions(&item.signature, name));
        let is_type = |place: &ItemId| {
            matches!(map.item(*place).kind, Kind::Definition | Kind::Container)
                && !map.item(*place).signature.starts_with('#')
                && map.item(*place).span.len() <= MAX_TYPE_BYTES
        };
        let names: BTreeSet<&String> = names.collect();
        let foreign = names.into_iter().filter(|name| map.named(name).all(|place| place.0 != function.0));
        let types = foreign.filter_map(|name| map.named(name).find(is_type)).take(SHOWN_TYPES);
        types.map(|place| (map.path(place).to_owned(), map.text(place))).collect()
    }
}

impl std::fmt::Display for DraftTarget {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.unit {
            Target::File => formatter.write_str(&self.path),
            Target::Function(name) => write!(formatter, "`{name}` in {}", self.path),
        }
    }
}

/// The functions that a new file leaves unfinished, or lacks though its task gives their signatures.
pub(super) fn left_undone(path: &str, content: &[u8], task: &Task) -> Vec<DraftTarget> {
    let Some(language) = Language::of(path) else { return Vec::new() };
    let (code, items) = (String::from_utf8_lossy(content), outline(language, content));
    let stubs = items
        .iter()
        .filter(|item| item.unfinished && names_function(&task.instructions, item))
        .map(Item::path);
    let missing = lacking(&code, task).into_iter().filter(|_| task.outputs.len() == 1 && !task.integrates);
    stubs.chain(missing).take(MAX_UNDONE).map(|name| DraftTarget::function(path, name)).collect()
}

/// The names that the task writes as calls, and that the code does not have.
fn lacking(code: &str, task: &Task) -> Vec<String> {
    let words = task.instructions.split(|c: char| c.is_whitespace() || c == '`');
    let is_name = |name: &&str| name.len() > 1 && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let calls = words.filter_map(|word| Some(word.split_once('(')?.0)).filter(is_name);
    calls.filter(|name| !mentions(code, name)).dedup().map(str::to_owned).collect()
}

/// In the order of writing.
pub(super) struct Targets(pub(super) Vec<DraftTarget>);

struct Finder<'a> {
    spares: &'a Spares,
    task: &'a Task,
    map: CodeMap,
    /// The calls so far. Attempts will not do, since each spare draft is one.
    turn: usize,
}

impl Targets {
    /// `None` where only the model can tell.
    pub(super) fn of(attempt: &Attempt<'_>, spares: &Spares, task: &Task) -> Option<Self> {
        let (files, node) = (attempt.project.files, attempt.task.node());
        let suspects: Vec<&str> = node.suspects.iter().map(|line| line.path.as_str()).collect();
        let hints =
            [task.outputs.join(" "), suspects.join(" "), task.tests.join(" "), task.instructions.clone()]
                .join(" ");
        // An attempt that was cut short must ask the same again, to get its recorded reply.
        let turn = (node.hasty_calls() as usize).saturating_sub(node.open_calls.len());
        let finder = Finder { spares, task, map: attempt.task.code_map(&hints), turn };
        let renamed = renamed_in(&task.instructions, &finder.map);
        let outputs = [task.outputs.clone(), renamed.clone()].into_iter().find(|paths| !paths.is_empty());
        let outputs = outputs.unwrap_or_else(|| implied_outputs(&task.instructions, &finder.map, files));
        let is_guessed = node.author == Author::Code && (!task.functions.is_empty() || outputs.is_empty());
        let ranked = Some(finder.holders(&node.suspects)).filter(|ranked| is_guessed && !ranked.is_empty());
        let targets = match ranked.unwrap_or_else(|| finder.listed_functions()) {
            listed if !listed.is_empty() => finder.functions(&listed),
            _ if outputs.len() > MAX_FILES
                || outputs.iter().any(|path| files.is_dir(path) || path.contains('*')) =>
            {
                return None;
            }
            _ => {
                let each = outputs.iter().map(|path| finder.in_file(path, files, renamed.contains(path)));
                each.collect::<Option<Vec<_>>>()?.into_iter().concat()
            }
        };
        (!targets.is_empty()).then_some(Self(targets))
    }
}

impl Finder<'_> {
    /// The functions in which a repair has found its likeliest lines.
    fn holders(&self, lines: &[SuspectLine]) -> Vec<ItemId> {
        let holders = lines.iter().filter_map(|line| self.map.function_at(&line.path, line.line));
        holders.unique().take(MAX_SUSPECTS).collect()
    }

    fn listed_functions(&self) -> Vec<ItemId> {
        let Self { task, map, .. } = self;
        let is_output = |place: ItemId| {
            task.outputs.is_empty() || task.outputs.iter().any(|path| path == map.path(place))
        };
        let find = |name: &String| {
            let called = map.functions().filter(|&place| is_output(place) && map.item(place).is_called(name));
            called.min_by_key(|&place| map.item(place).path() != *name)
        };
        task.functions.iter().filter_map(find).collect()
    }

    fn in_file(&self, path: &str, files: &Files, has_rename: bool) -> Option<Vec<DraftTarget>> {
        let Self { task, map, .. } = self;
        let text = format!("{}\n{}", task.instructions, task.interface);
        let own = || map.functions().filter(|&place| map.path(place) == path);
        let named: Vec<ItemId> = own().filter(|&place| names_function(&text, map.item(place))).collect();
        let unfinished = |places: Vec<ItemId>| -> Vec<ItemId> {
            places
                .into_iter()
                .filter(|&place| map.item(place).unfinished && !map.is_overridden(place))
                .collect()
        };
        let stubs = unfinished(if named.is_empty() { own().collect() } else { named.clone() });
        let source = if files.exists(path) { files.read(path).ok()? } else { Vec::new() };
        let size = source.len();
        // Beside a function that is to be added, those that exist are only named for its use.
        let mut new = lacking(&String::from_utf8_lossy(&source), task);
        new.retain(|name| map.named(name).next().is_none() && !speaks_of_fault(&task.instructions));
        let wants_whole = has_rename
            || self.spares.holds(path, whole_file(&task.id, &source))
            || (size <= SHORT_BYTES && !speaks_of_fault(&task.instructions))
            || (size <= MAX_WHOLE_BYTES && self.turn % 3 == 2 && self.waiting(&named).is_none());
        match () {
            () if !stubs.is_empty() && !has_rename => Some(self.functions(&stubs)),
            () if !new.is_empty() && !wants_whole && Language::of(path).is_some() => {
                Some(new.into_iter().take(MAX_UNDONE).map(|name| DraftTarget::function(path, name)).collect())
            }
            () if !named.is_empty() && !wants_whole => Some(self.functions(&named)),
            () => (size <= MAX_WHOLE_BYTES).then(|| vec![DraftTarget::file(path, size > 0)]),
        }
    }

    /// All that are unfinished; or if none is, one suspect in turn.
    fn functions(&self, places: &[ItemId]) -> Vec<DraftTarget> {
        let target = |place: ItemId| DraftTarget::of(&self.map, self.task, place);
        let stubs =
            places.iter().copied().filter(|&place| self.map.item(place).unfinished).map(target).collect_vec();
        if !stubs.is_empty() {
            return stubs;
        }
        vec![target(self.waiting(places).unwrap_or(places[self.turn % places.len()]))]
    }

    /// The first with drafts that are paid for and not tried yet.
    fn waiting(&self, places: &[ItemId]) -> Option<ItemId> {
        let Self { spares, map, .. } = self;
        places.iter().copied().find(|&place| spares.holds(map.path(place), map.item(place).path()))
    }
}
