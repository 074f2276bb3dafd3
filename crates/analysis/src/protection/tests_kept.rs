//! Whether the tests in a source are as they were, with perhaps more beside them.

use std::collections::{BTreeSet, HashMap};

use divvy_diagnostics::Revision;
use divvy_syntax::{Item, Kind, Language, outline};
use divvy_task_model::FileChange;
use divvy_verifier::is_test_path;
use divvy_workspace::Files;

use super::renames::{Renames, words};
use crate::goal::file_name;

pub(super) fn is_code(path: &str) -> bool {
    divvy_syntax::is_source(path) || path.ends_with(".bash")
}

pub(super) fn alteration(
    revision: &Revision,
    change: &FileChange,
    files: &Files,
    renames: &Renames,
) -> Option<String> {
    let Revision { path, old, new, .. } = revision;
    change.before.as_ref()?;
    let moved = change.after.is_none().then(|| moved_text(path, files, renames)).flatten();
    let new = moved.as_ref().unwrap_or(new);
    let is_kept = match Language::of(path) {
        Some(language) => return Versions::new(language, path, [old, new], renames).alteration(files),
        None if !is_test_path(path) || path.ends_with(".md") => true,
        None => is_code(path) && is_among(&code_lines(old), &code_lines(new), renames),
    };
    (!is_kept).then(|| format!("{path}, which tests rest on, was changed or removed"))
}

/// A source that holds both, with its new product and its old tests.
pub(super) fn with_old_tests(Revision { path, old, new, .. }: &Revision, files: &Files) -> String {
    let (mut restored, no_renames) = (new.clone(), Renames::default());
    let Some(language) = Language::of(path) else { return restored };
    let versions = Versions::new(language, path, [old, new], &no_renames);
    let leaves =
        versions.new.items.iter().filter(|item| ![Kind::Container, Kind::Import].contains(&item.kind));
    for item in leaves.rev() {
        let earlier =
            versions.old.items.iter().find(|old| old.kind == item.kind && old.path() == item.path());
        if let Some(earlier) = earlier.filter(|earlier| versions.is_of_tests(&versions.old, earlier, files)) {
            restored.replace_range(item.span.clone(), &old[earlier.span.clone()]);
        }
    }
    restored
}

/// A file of tests may follow its module's new name.
fn moved_text(path: &str, files: &Files, renames: &Renames) -> Option<String> {
    let mut beside = files.walk(path.strip_suffix(file_name(path))?, Some(1)).ok()?;
    files.read_text(&beside.find(|other| renames.equate(path, other))?).ok()
}

fn code_lines(text: &str) -> Vec<&str> {
    let is_comment = |line: &str| {
        (line.starts_with("# ") || line.starts_with("//"))
            && !Language::all()
                .flat_map(|language| language.conventions().switches)
                .any(|switch| line.starts_with(switch))
    };
    text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line.trim())).collect()
}

/// In the same order.
fn is_among(old: &[&str], new: &[&str], renames: &Renames) -> bool {
    let mut new = new.iter();
    old.iter().all(|old| new.any(|new| renames.equate(old, new)))
}

struct Version<'a> {
    text: &'a str,
    items: Vec<Item>,
}

impl Version<'_> {
    /// A container's members are items of their own.
    fn own_text(&self, item: &Item) -> String {
        let text = if item.kind == Kind::Container {
            item.contract(self.text.as_bytes())
        } else {
            item.text(self.text.as_bytes())
        };
        code_lines(&text).join("\n")
    }

    fn imports(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter(|item| item.kind == Kind::Import).map(|item| &self.text[item.span.clone()])
    }

    /// All that lies between the items.
    fn rest(&self) -> String {
        let (mut rest, mut from) = (String::new(), 0);
        for item in self.items.iter().filter(|item| item.is_top_level()) {
            rest.extend([self.text.get(from..item.span.start).unwrap_or_default(), "\n"]);
            from = item.span.end;
        }
        rest + &self.text[from..]
    }
}

struct Versions<'a> {
    language: Language,
    path: &'a str,
    old: Version<'a>,
    new: Version<'a>,
    renames: &'a Renames,
}

impl<'a> Versions<'a> {
    fn new(language: Language, path: &'a str, texts: [&'a str; 2], renames: &'a Renames) -> Self {
        let [old, new] = texts.map(|text| Version { text, items: outline(language, text.as_bytes()) });
        Self { language, path, old, new, renames }
    }

    fn alteration(&self, files: &Files) -> Option<String> {
        let (Self { path, old, new, language, .. }, conventions) = (self, self.language.conventions());
        let mut by_path: HashMap<String, Vec<&Item>> = HashMap::new();
        new.items.iter().for_each(|item| by_path.entry(item.path()).or_default().push(item));
        let guarded: Vec<&Item> = old
            .items
            .iter()
            .filter(|item| item.kind != Kind::Import && self.is_of_tests(old, item, files))
            .collect();
        let is_kept = |item: &&Item| match by_path.get(&item.path()) {
            Some(namesakes) => namesakes.iter().any(|other| self.is_same(item, other)),
            None => new
                .items
                .iter()
                .any(|other| self.renames.equate(&item.path(), &other.path()) && self.is_same(item, other)),
        };
        if let Some(item) = guarded.iter().find(|item| !is_kept(item)) {
            let what = if item.kind == Kind::Test { "the test" } else { "the tests'" };
            return Some(format!("{what} `{}` in {path} was changed or removed", item.name));
        }
        let used: BTreeSet<&str> = guarded
            .iter()
            .filter(|item| item.kind == Kind::Test)
            .flat_map(|item| &item.uses)
            .map(String::as_str)
            .collect();
        let owners: BTreeSet<Option<&String>> = guarded.iter().map(|item| item.owner.as_ref()).collect();
        let count_before = |item: &Item| {
            old.items.iter().filter(|other| other.name == item.name && other.owner == item.owner).count()
        };
        let mut beside = new.items.iter().filter(|item| {
            item.kind != Kind::Import
                && owners.contains(&item.owner.as_ref())
                && self.is_of_tests(new, item, files)
        });
        let shadow = beside.find(|item| {
            let is_added = by_path[&item.path()].len() > count_before(item);
            let is_known = count_before(item) > 0 && item.kind != Kind::Container;
            let is_called =
                used.contains(item.name.as_str()) || conventions.test_hooks.contains(&item.name.as_str());
            is_added
                && (is_known
                    || (is_called && item.kind != Kind::Test)
                    || (conventions.allows_redefinition && count_before(item) > 0))
        });
        match shadow {
            Some(item) => Some(format!("the new `{}` in {path} changes what the tests there do", item.name)),
            None if is_test_path(path) && !(self.keeps_imports(&used) && self.keeps_the_rest()) => {
                Some(format!("the imports or statements around the tests in {path} were changed"))
            }
            None => (!is_among(&language.examples(old.text), &language.examples(new.text), self.renames))
                .then(|| format!("an example in the documentation in {path} was changed or removed")),
        }
    }

    /// Outside a file of tests: Rust's tests and their module, and the methods of a Python `TestCase`.
    fn is_of_tests(&self, version: &Version<'_>, item: &Item, files: &Files) -> bool {
        let is_suite = |item: &Item| item.kind == Kind::Container && self.language.is_suite(item);
        let is_in_suite =
            || version.items.iter().any(|other| is_suite(other) && Some(&other.name) == item.owner.as_ref());
        let leads_to_tests = || {
            let folder = self.path.strip_suffix(file_name(self.path)).unwrap_or_default();
            let file = self.language.file_of(item).filter(|_| item.kind == Kind::Container);
            let source =
                file.and_then(|file| files.read(&format!("{folder}{file}")).ok()).unwrap_or_default();
            outline(self.language, &source).iter().any(|member| member.kind == Kind::Test)
        };
        let is_marked = item.kind == Kind::Test && self.language.conventions().declares_tests;
        is_test_path(self.path) || is_marked || is_suite(item) || is_in_suite() || leads_to_tests()
    }

    fn is_same(&self, old: &Item, new: &Item) -> bool {
        let conventions = self.language.conventions();
        let (old_text, mut new_text) = (self.old.own_text(old), self.new.own_text(new));
        if conventions.main_calls_tests && new.name == "main" {
            new_text =
                new_text.lines().filter(|line| !self.calls_new_test(line)).collect::<Vec<_>>().join("\n");
        }
        let indents =
            |text: &str| text.lines().map(|line| line.len() - line.trim_start().len()).collect::<Vec<_>>();
        self.renames.equate(&old_text, &new_text)
            && (!conventions.is_indented || indents(&old_text) == indents(&new_text))
    }

    /// As `test_a();` or `RUN_TEST(test_a);` does, with nothing else on the line.
    fn calls_new_test(&self, line: &str) -> bool {
        let is_new = |name: &str| {
            let has = |version: &Version<'_>| version.items.iter().any(|item| item.name == name);
            has(&self.new) && !has(&self.old)
        };
        matches!(words(line).collect::<Vec<_>>()[..], [name, "(", ")", ";"] | [_, "(", name, ")", ";"] if is_new(name))
    }

    /// An import may gain names, but none that the old tests use, unless that has moved.
    fn keeps_imports(&self, used: &BTreeSet<&str>) -> bool {
        let follows = |old: &str, word: &str| words(old).any(|own| self.renames.equate(own, word));
        let has_moved = |import: &str| words(import).any(|word| self.renames.moved.contains(word));
        let is_kept = |old: &str| {
            has_moved(old)
                || self
                    .new
                    .imports()
                    .any(|new| words(old).all(|word| words(new).any(|own| self.renames.equate(word, own))))
        };
        let rebinds = |new: &str| {
            let origin = |old: &&str| {
                has_moved(old) || words(old).all(|word| words(new).any(|own| self.renames.equate(word, own)))
            };
            let origins: Vec<&str> = self.old.imports().filter(origin).collect();
            let bound = new
                .rsplit_once(" import ")
                .map_or(new.split(" from ").next().unwrap_or(new), |(_, names)| names);
            words(bound).any(|word| {
                (used.contains(word) || word == "*")
                    && !origins.iter().any(|old| follows(old, word) || old.contains('*'))
            })
        };
        self.old.imports().all(is_kept)
            && (!self.language.conventions().imports_rebind || !self.new.imports().any(rebinds))
    }

    /// A script of bare assertions may grow at its end. Around test functions, only the call of the runner may be added.
    fn keeps_the_rest(&self) -> bool {
        let (old, new) = (self.old.rest(), self.new.rest());
        let (old, new) = (code_lines(&old), code_lines(&new));
        let is_script = self.old.items.iter().all(|item| item.kind != Kind::Test);
        let may_be_added = |line: &&str| {
            !line.starts_with("del ")
                && (is_script
                    || ["__name__", "main(", "test"].iter().any(|word| line.contains(word))
                        && !line.contains("skip"))
        };
        new.len() >= old.len()
            && is_among(&old, &new[..old.len()], self.renames)
            && new[old.len()..].iter().all(may_be_added)
    }
}
