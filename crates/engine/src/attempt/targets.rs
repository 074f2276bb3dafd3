//! Working out, without the model, what a draft is to write.

use divvy_agent::{Brief, Target};
use divvy_syntax::{Item, Language, outline};
use divvy_task_model::Task;
use divvy_verifier::is_test_path;
use divvy_workspace::Files;

use crate::briefing::named_paths;
use crate::checks::names_function;
use crate::code_map::{CodeMap, Place, mentions};

use crate::run::Run;

const MAX_FILES: usize = 4;
/// A longer file is not written whole.
const MAX_WHOLE_BYTES: usize = 12 << 10;
/// In a shorter file, a change to one function is asked for as the whole file.
const SHORT_BYTES: usize = 1500;
const MAX_UNDONE: usize = 8;

const SHOWN_TESTS: usize = 4;
const FIRST_FILES: &[(&str, &str)] = &[
    ("Python", "main.py"),
    ("python", "main.py"),
    ("Rust", "src/main.rs"),
    ("in Go", "main.go"),
    ("TypeScript", "main.ts"),
    ("JavaScript", "main.js"),
];
const TEXT_ENDINGS: &[&str] = &[
    "md", "txt", "json", "toml", "yaml", "yml", "html", "css", "sh", "c", "h", "cpp", "java", "rb", "sql",
    "csv",
];

pub(super) struct Aim {
    pub(super) path: String,
    pub(super) target: Target,
    /// There is code already, which does not do what it should.
    pub(super) has_code: bool,
    /// The source of the tests that concern it.
    pub(super) tests: String,
}

impl Aim {
    pub(super) fn function(path: &str, name: String) -> Self {
        Self { path: path.to_owned(), target: Target::Function(name), has_code: false, tests: String::new() }
    }

    fn file(path: &str, has_code: bool) -> Self {
        Self { path: path.to_owned(), target: Target::File, has_code, tests: String::new() }
    }

    pub(super) fn name(&self) -> &str {
        match &self.target {
            Target::File => &self.path,
            Target::Function(name) => name,
        }
    }
}

impl std::fmt::Display for Aim {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.target {
            Target::File => formatter.write_str(&self.path),
            Target::Function(name) => write!(formatter, "`{name}` in {}", self.path),
        }
    }
}

/// The functions that a new file leaves unfinished, or lacks though its task gives their signatures.
pub(super) fn left_undone(path: &str, content: &[u8], task: &Task) -> Vec<Aim> {
    let Some(language) = Language::of(path) else { return Vec::new() };
    let (code, items) = (String::from_utf8_lossy(content), outline(language, content));
    let stubs = items
        .iter()
        .filter(|item| item.unfinished && names_function(&task.instructions, item))
        .map(Item::path);
    let calls = task
        .instructions
        .split(|c: char| c.is_whitespace() || c == '`')
        .filter_map(|word| Some(word.split_once('(')?.0));
    let is_name = |name: &&str| name.len() > 1 && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let mut missing: Vec<String> = calls
        .filter(is_name)
        .filter(|name| task.outputs.len() == 1 && !task.integrates && !mentions(&code, name))
        .map(str::to_owned)
        .collect();
    missing.dedup();
    stubs.chain(missing).take(MAX_UNDONE).map(|name| Aim::function(path, name)).collect()
}

/// In the order of writing.
pub(super) struct Targets(pub(super) Vec<Aim>);

struct Finder<'a> {
    task: &'a Task,
    map: CodeMap,
    attempt: usize,
}

impl Targets {
    /// `None` where only the model can tell.
    pub(super) fn of(run: &Run, brief: &Brief, files: &Files, attempt: u32) -> Option<Self> {
        let task = &brief.task;
        let hints = [task.outputs.join(" "), task.tests.join(" "), task.instructions.clone()].join(" ");
        let finder = Finder { task, map: CodeMap::read(run, files, &hints), attempt: attempt as usize };
        let outputs = if task.outputs.is_empty() { finder.implied_outputs() } else { task.outputs.clone() };
        let aims = match finder.listed_functions() {
            listed if !listed.is_empty() => finder.functions(&listed),
            _ if outputs.len() > MAX_FILES
                || outputs.iter().any(|path| files.is_dir(path) || path.contains('*')) =>
            {
                return None;
            }
            _ => outputs
                .iter()
                .map(|path| finder.in_file(path, files))
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
        };
        (!aims.is_empty()).then_some(Self(aims))
    }
}

impl Finder<'_> {
    fn listed_functions(&self) -> Vec<Place> {
        let Self { task, map, .. } = self;
        let is_output =
            |place: Place| task.outputs.is_empty() || task.outputs.iter().any(|path| path == map.path(place));
        let find = |name: &String| {
            let called = map.functions().filter(|&place| is_output(place) && map.item(place).is_called(name));
            called.min_by_key(|&place| map.item(place).path() != *name)
        };
        task.functions.iter().filter_map(find).collect()
    }

    /// The files that the instructions name; else those of the functions that they name; else the only source;
    /// else the usual first file of the language that they name.
    fn implied_outputs(&self) -> Vec<String> {
        let Self { task, map, .. } = self;
        let sources =
            || map.sources.iter().map(|source| source.path.clone()).filter(|path| !is_test_path(path));
        let is_text =
            |path: &str| path.rsplit_once('.').is_some_and(|(_, ending)| TEXT_ENDINGS.contains(&ending));
        let named: Vec<String> = named_paths(&task.instructions)
            .filter(|path| !is_test_path(path) && !path.eq_ignore_ascii_case("node.js"))
            .collect();
        let placed = |name: &String| {
            sources()
                .find(|path| path == name)
                .or_else(|| sources().find(|path| path.ends_with(&format!("/{name}"))))
                .unwrap_or(name.clone())
        };
        let choices: [Vec<String>; 5] = [
            named.iter().filter(|path| Language::of(path).is_some()).map(placed).collect(),
            named.iter().filter(|path| is_text(path)).take(1).cloned().collect(),
            map.functions()
                .filter(|&place| names_function(&task.instructions, map.item(place)))
                .map(|place| map.path(place).to_owned())
                .collect(),
            sources().filter(|_| sources().count() == 1).collect(),
            FIRST_FILES
                .iter()
                .filter(|(language, _)| map.sources.is_empty() && mentions(&task.instructions, language))
                .take(1)
                .map(|(_, path)| path.to_string())
                .collect(),
        ];
        let mut outputs = choices.into_iter().find(|paths| !paths.is_empty()).unwrap_or_default();
        let mut seen = std::collections::HashSet::new();
        outputs.retain(|path| seen.insert(path.clone()));
        outputs
    }

    fn in_file(&self, path: &str, files: &Files) -> Option<Vec<Aim>> {
        let Self { task, map, .. } = self;
        let text = format!("{}\n{}", task.instructions, task.interface);
        let own = || map.functions().filter(|&place| map.path(place) == path);
        let named: Vec<Place> = own().filter(|&place| names_function(&text, map.item(place))).collect();
        let unfinished = |places: Vec<Place>| -> Vec<Place> {
            places
                .into_iter()
                .filter(|&place| map.item(place).unfinished && !map.is_overridden(place))
                .collect()
        };
        let stubs = unfinished(if named.is_empty() { own().collect() } else { named.clone() });
        let size = if files.exists(path) { files.read(path).ok()?.len() } else { 0 };
        let wants_whole = size <= SHORT_BYTES || (size <= MAX_WHOLE_BYTES && self.attempt % 3 == 2);
        match () {
            () if !stubs.is_empty() => Some(self.functions(&stubs)),
            () if !named.is_empty() && !wants_whole => Some(self.functions(&named)),
            () => (size <= MAX_WHOLE_BYTES).then(|| vec![Aim::file(path, size > 0)]),
        }
    }

    /// All that are unfinished; or if none is, one suspect in turn.
    fn functions(&self, places: &[Place]) -> Vec<Aim> {
        let stubs: Vec<Aim> = places
            .iter()
            .filter(|&&place| self.map.item(place).unfinished)
            .map(|&place| self.aim(place))
            .collect();
        if !stubs.is_empty() {
            return stubs;
        }
        vec![self.aim(places[self.attempt % places.len()])]
    }

    fn aim(&self, place: Place) -> Aim {
        let Self { task, map, .. } = self;
        let item = map.item(place);
        let mut tests: Vec<Place> =
            task.tests.iter().filter_map(|test| map.test(test)).filter(|&test| test != place).collect();
        tests.extend(map.tests().filter(|&test| map.item(test).uses.contains(&item.name)));
        let mut seen = std::collections::HashSet::new();
        let shown = tests.into_iter().filter(|test| seen.insert(*test)).take(SHOWN_TESTS);
        let tests = shown.map(|test| dedented(&map.text(test)) + "\n").collect();
        Aim {
            path: map.path(place).to_owned(),
            target: Target::Function(item.path()),
            has_code: !item.unfinished,
            tests,
        }
    }
}

/// An item's text starts at its first word, so its other lines lose as much indent as that line did.
fn dedented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let least = text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let is_python_body = text.lines().next().is_some_and(|line| line.trim_end().ends_with(':'));
    let cut = if is_python_body { least / 2 * usize::from(least > 4) } else { least };
    text.lines().map(|line| &line[cut.min(indent(line))..]).collect::<Vec<_>>().join("\n")
}
