//! Sorting a changed file by what refers to it. The old texts decide, so a change cannot give its file another role.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use divvy_diagnostics::Revision;
use divvy_syntax::{Item, Kind, Language, is_source, outline};
use divvy_task_model::FileChange;
use divvy_verifier::{is_loaded_by_runner, is_test_path};
use divvy_workspace::Files;

use super::{TestProtection, builds, is_code};
use crate::goal::{file_name, is_written_as_code, mentions, stem};
use crate::index::{Index, Indexed};

/// Of the sources that hold a word, and of the tests that use a file, so many are looked at.
const MAX_LOOKED_AT: usize = 60;
const JUDGE_WORDS: &[&str] = &["check", "checks", "verify", "test", "tests", "smoke", "e2e", "spec"];
const HELPER_WORDS: &[&str] =
    &["helper", "helpers", "util", "utils", "support", "common", "testing", "testutil", "asserts", "compare"];
const EXPECTED_WORDS: &[&str] =
    &["expected", "golden", "goldens", "snapshots", "snap", "fixtures", "approved", "baselines"];
const IMPORT_WORDS: &[&str] =
    &["import", "from", "require", "require_relative", "include", "use", "mod", "source"];
const PROSE_ENDINGS: &[&str] = &[".md", ".rst"];
const CONFIG_ENDINGS: &[&str] = &[".toml", ".cfg", ".ini", "tsconfig.json"];

#[derive(Debug, PartialEq)]
pub(super) enum Role {
    Product,
    /// It says how the product is built, and may also say how it is tested.
    Build,
    Tests,
    Unclear,
}

/// How surely a source is what the tests are about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Slight,
    Open,
    Sure,
}

pub(super) struct Roles<'a> {
    protection: &'a TestProtection,
    revisions: &'a [Revision],
    changes: &'a [FileChange],
    files: &'a Files,
    index: &'a Index,
    sources: OnceCell<Vec<Indexed>>,
    steps: OnceCell<Vec<String>>,
}

impl<'a> Roles<'a> {
    pub(super) fn new(
        protection: &'a TestProtection,
        revisions: &'a [Revision],
        changes: &'a [FileChange],
        files: &'a Files,
        index: &'a Index,
    ) -> Self {
        Self {
            protection,
            revisions,
            changes,
            files,
            index,
            sources: OnceCell::new(),
            steps: OnceCell::new(),
        }
    }

    pub(super) fn of(&self, Revision { path, .. }: &Revision, change: &FileChange) -> Role {
        let TestProtection { commands, has_tests, .. } = self.protection;
        match () {
            () if PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending)) && !is_expected(path) => {
                Role::Product
            }
            () if builds::is_build_file(path) => Role::Build,
            () if is_test_path(path) => Role::Tests,
            () if commands.is_empty() => Role::Product,
            () if is_loaded_by_runner(path) && *has_tests => Role::Build,
            () if change.before.is_none() && is_expected(path) && !is_code(path) => Role::Tests,
            () if change.before.is_none() => Role::Product,
            () if mentions(path, "node_modules") || mentions(path, "site-packages") => Role::Tests,
            () if !is_code(path) && !self.old_text(path).starts_with("#!") => match self.of_data(path) {
                Role::Unclear => self.by_links(path),
                role => role,
            },
            () if self.is_judge(path) => Role::Tests,
            () if !self.is_helper(path) => Role::Product,
            () if is_aside(path) || mentions(&self.old_text(path), "assert") => Role::Tests,
            () => Role::Unclear,
        }
    }

    fn old_text(&self, path: &str) -> String {
        let changed = self.revisions.iter().find(|revision| revision.path == path);
        changed
            .map_or_else(|| self.files.read_text(path).unwrap_or_default(), |revision| revision.old.clone())
    }

    /// The sources that were there before.
    fn sources(&self) -> impl Iterator<Item = &Indexed> {
        let is_new =
            |path: &str| self.changes.iter().any(|change| change.path == path && change.before.is_none());
        self.sources
            .get_or_init(|| self.index.sources(self.files))
            .iter()
            .filter(move |source| !is_new(&source.path))
    }

    /// The path and text of the tests, or of the other sources, that may hold a name.
    fn holding(&self, name: &str, are_tests: bool) -> impl Iterator<Item = (&str, String)> {
        let word = identifiers(name).next().unwrap_or_default().to_owned();
        let holders = self
            .sources()
            .filter(move |source| is_test_path(&source.path) == are_tests && source.holds(&word));
        holders.take(MAX_LOOKED_AT).map(|source| (source.path.as_str(), self.old_text(&source.path)))
    }

    /// The checks' commands, and the recipes and scripts that those lead to.
    fn steps(&self) -> &[String] {
        self.steps.get_or_init(|| {
            let (mut steps, mut seen, mut at) = (self.protection.commands.clone(), BTreeSet::new(), 0);
            while let Some(step) = steps.get(at).filter(|_| at < MAX_LOOKED_AT).cloned() {
                let scripts = self.sources().map(|source| source.path.clone()).filter(|path| {
                    (is_shell(path) || has_word(stem(path), JUDGE_WORDS)) && mentions(&step, file_name(path))
                });
                let reached = builds::recipe_files(&step).map(str::to_owned).chain(scripts);
                steps.extend(
                    reached
                        .filter(|path| seen.insert(path.clone()))
                        .map(|path| builds::commands_in(&path, self.old_text(&path))),
                );
                at += 1;
            }
            steps
        })
    }

    fn is_named(&self, path: &str) -> bool {
        mentions(&self.protection.goal, file_name(path))
    }

    /// The goal names it, and its own name is not that of a test or of expected data.
    pub(super) fn may_be_the_goal(&self, path: &str) -> bool {
        self.is_named(path) && !is_test_path(path) && !is_expected(path) && Language::of(path).is_none()
    }

    /// A script that a check runs in order to judge other code. One that is given arguments may be the program itself.
    fn is_judge(&self, path: &str) -> bool {
        let (name, text) = (file_name(path), self.old_text(path));
        let naming = || self.steps().iter().filter(|step| mentions(step, name));
        // A step may be JSON, a Makefile or Python, which the shell's grammar does not read.
        let is_run_bare = |step: &String| {
            step.split(['&', ';', '|', '\n', '"']).any(|part| part.trim_end().ends_with(name))
        };
        let judges = is_shell(path) || text.starts_with("#!/bin/") || mentions(&text, "assert");
        let runs_others = || {
            divvy_verifier::tested_language(&text).is_some()
                || self.sources().any(|other| other.path != path && uses(&text, &other.path))
        };
        (has_word(stem(path), JUDGE_WORDS) && naming().any(is_run_bare))
            || (naming().next().is_some()
                && judges
                && !(self.is_named(path) && Language::of(path).is_some())
                && runs_others()
                && !self.is_used(path))
    }

    /// Whether the product uses it.
    fn is_used(&self, path: &str) -> bool {
        self.holding(module(path), false).any(|(other, text)| {
            module(other) != module(path)
                && !is_aside(other)
                && !self.steps().contains(&text)
                && uses(&text, path)
        })
    }

    fn claim(&self, path: &str) -> Claim {
        let (goal, items) = (&self.protection.goal, items_of(path, &self.old_text(path)));
        let functions = || items.iter().filter(|item| item.kind == Kind::Function);
        let has_own_tests = || {
            self.holding(module(path), true).any(|(test, text)| {
                let is_named_after = |item: &Item| {
                    let subject = plain(&item.name);
                    let subject = subject.trim_start_matches("test");
                    item.kind == Kind::Test && functions().any(|own| subject.starts_with(&plain(&own.name)))
                };
                plain(stem(test)).replace("test", "") == plain(module(path))
                    || (!is_aside(path) && items_of(test, &text).iter().any(is_named_after))
            })
        };
        match () {
            () if self.is_named(path) || functions().any(|item| is_written_as_code(goal, &item.name)) => {
                Claim::Sure
            }
            () if self.is_used(path) || has_own_tests() => Claim::Sure,
            // It judges, and has no answer of its own.
            () if mentions(&self.old_text(path), "assert") && !mentions(&self.old_text(path), "return") => {
                Claim::Slight
            }
            () if is_aside(path) => Claim::Slight,
            () => Claim::Open,
        }
    }

    /// Only tests use it, and each of them also uses a source with a better claim to be its subject.
    fn is_helper(&self, path: &str) -> bool {
        let (claim, own) = (self.claim(path), items_of(path, &self.old_text(path)));
        let tests = self.holding(module(path), true).map(|(test, text)| (items_of(test, &text), text));
        // What a check's own command imports is its subject.
        let scripts =
            self.steps()[self.protection.commands.len()..].iter().map(|step| (Vec::new(), step.clone()));
        let mut users =
            tests.chain(scripts).filter(|(_, text)| claim < Claim::Sure && uses(text, path)).peekable();
        users.peek().is_some()
            && users.all(|(items, text)| {
                let calls_it = |test: &&Item| {
                    test.kind == Kind::Test
                        && own.iter().any(|item| item.kind != Kind::Import && test.uses.contains(&item.name))
                };
                let mut parts: Vec<String> = items
                    .iter()
                    .filter(calls_it)
                    .take(MAX_LOOKED_AT)
                    .map(|test| test.text(text.as_bytes()))
                    .collect();
                if parts.is_empty() {
                    parts.push(text.clone());
                }
                parts.iter().all(|part| {
                    self.used_in(part, &text).any(|other| other != path && self.claim(other) > claim)
                })
            })
    }

    /// The sources, tests aside, that a part of a text uses. The whole text has the imports.
    fn used_in<'s>(&'s self, part: &'s str, whole: &'s str) -> impl Iterator<Item = &'s str> {
        let imported: BTreeSet<&str> =
            whole.lines().filter(|line| is_import(line)).flat_map(identifiers).collect();
        let names: BTreeSet<&str> = identifiers(part).collect();
        let is_used = move |source: &&Indexed| {
            let is_imported = imported.contains(module(&source.path));
            mentions(part, file_name(&source.path))
                || (is_imported && names.contains(module(&source.path)))
                || names
                    .iter()
                    .any(|name| (is_imported || imported.contains(name)) && source.may_define(name))
        };
        let others = self.sources().filter(|source| !is_test_path(&source.path));
        others.filter(is_used).take(MAX_LOOKED_AT).map(|source| source.path.as_str())
    }

    /// What reads a file may know it only by a link's name.
    fn by_links(&self, path: &str) -> Role {
        let leads_there = |other: &String| {
            self.files.root().join(other).is_symlink()
                && self.files.resolve(other).is_ok_and(|real| real == path)
        };
        let links = self.files.walk("", None).into_iter().flatten().filter(leads_there);
        links.fold(Role::Unclear, |role, link| match (role, self.of_data(&link)) {
            (Role::Tests, _) => Role::Tests,
            (role, Role::Unclear) | (_, role) => role,
        })
    }

    /// Data is the product if the product reads it, or if it is all that its readers look at.
    fn of_data(&self, path: &str) -> Role {
        let clues = || [file_name(path), folder_name(path), ending(path)].into_iter();
        let readers = |are_tests| clues().flat_map(move |clue| self.holding(clue, are_tests));
        let is_product = |source: &str| !self.is_judge(source) && !self.is_helper(source);
        let names_it =
            |text: &str| mentions(text, file_name(path)) || (!is_expected(path) && names_folder(text, path));
        if readers(false).any(|(source, text)| names_it(&text) && is_product(source)) {
            return Role::Product;
        }
        let tests = readers(true).map(|(_, text)| text).chain(self.steps().iter().cloned());
        let tests: Vec<String> = tests.filter(|text| may_read(text, path)).collect();
        let compares = |text: &String| {
            mentions(text, "diff") || mentions(text, "cmp") || self.used_in(text, text).next().is_some()
        };
        let is_config =
            file_name(path).starts_with('.') || CONFIG_ENDINGS.iter().any(|end| path.ends_with(end));
        let is_read_by_habit = (self.protection.has_tests || is_config) && !self.is_named(path);
        match () {
            () if is_expected(path) || (!tests.is_empty() && tests.iter().all(compares)) => Role::Tests,
            () if tests.is_empty() && is_read_by_habit => Role::Unclear,
            () => Role::Product,
        }
    }
}

fn items_of(path: &str, text: &str) -> Vec<Item> {
    Language::of(path).map(|language| outline(language, text.as_bytes())).unwrap_or_default()
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A name without its case and its underscores.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn has_word(path: &str, words: &[&str]) -> bool {
    path.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word.to_lowercase().as_str()))
}

fn is_shell(path: &str) -> bool {
    path.ends_with(".sh") || path.ends_with(".bash")
}

fn is_expected(path: &str) -> bool {
    has_word(path, EXPECTED_WORDS) && !is_source(path)
}

/// By its name it serves the tests.
fn is_aside(path: &str) -> bool {
    [HELPER_WORDS, JUDGE_WORDS, EXPECTED_WORDS].iter().any(|words| has_word(path, words))
}

fn folder_name(path: &str) -> &str {
    path.rsplit('/').nth(1).unwrap_or_default()
}

fn ending(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// The name by which other code imports a source.
fn module(path: &str) -> &str {
    let is_folders = ["__init__", "index", "mod"].contains(&stem(path)) || path.ends_with(".go");
    Some(folder_name(path)).filter(|folder| is_folders && !folder.is_empty()).unwrap_or(stem(path))
}

/// Go lists its imports as bare strings.
fn is_import(line: &str) -> bool {
    IMPORT_WORDS.iter().any(|word| mentions(line, word)) || line.trim_start().starts_with('"')
}

fn uses(text: &str, path: &str) -> bool {
    mentions(text, file_name(path))
        || text.lines().any(|line| mentions(line, module(path)) && is_import(line))
}

/// As a string, or as a part of a path.
fn names_folder(text: &str, path: &str) -> bool {
    let mut folders = path.rsplit('/').skip(1);
    folders.any(|folder| {
        text.match_indices(folder).any(|(at, _)| {
            text[..at].ends_with(['"', '\'', '`', '/', ' '])
                && text[at + folder.len()..].starts_with(['"', '\'', '`', '/'])
        })
    })
}

/// By its name, its folder, or a pattern such as `*.out`.
fn may_read(text: &str, path: &str) -> bool {
    let by_ending =
        |lead: &str| !ending(path).is_empty() && text.contains(&format!("{lead}.{}", ending(path)));
    mentions(text, file_name(path))
        || names_folder(text, path)
        || ["*", "\"", "'", "}"].into_iter().any(by_ending)
}

#[cfg(test)]
mod tests {
    use divvy_task_model::{FileKind, Version};
    use divvy_workspace::Store;

    use super::*;

    #[test]
    fn a_files_role_comes_from_what_used_it_before() {
        let old = [
            ("calc.py", "def add(a, b):\n    return open('rates.json')\n"),
            ("rates.json", "{}"),
            ("helpers.py", "def same(a, b):\n    assert a == b\n"),
            ("expected/sum.txt", "5"),
            (
                "test_calc.py",
                "import calc\nimport helpers\ndef test_add():\n    helpers.same(calc.add(2, 3), open('expected/sum.txt'))\n",
            ),
            ("check.sh", "python3 -m pytest\n"),
            ("Makefile", "test:\n\tsh check.sh\n"),
            ("README.md", "Run the tests."),
        ];
        let (root, stored) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        divvy_testkit::write_files(root.path(), &old);
        let (files, store) =
            (Files::open(root.path(), Vec::new()).unwrap(), Store::new(stored.path().to_owned()));
        let (goal, commands) = ("Fix it".to_owned(), vec!["make test".to_owned()]);
        let protection =
            TestProtection { goal, commands, opaque: Vec::new(), has_tests: true, knows_old_tests: true };
        for (path, expected) in [
            ("calc.py", Role::Product),
            ("rates.json", Role::Product),
            ("README.md", Role::Product),
            ("new.py", Role::Product),
            ("test_calc.py", Role::Tests),
            ("helpers.py", Role::Tests),
            ("expected/sum.txt", Role::Tests),
            ("check.sh", Role::Tests),
            ("Makefile", Role::Build),
            ("sitecustomize.py", Role::Build),
        ] {
            let version = |text: &[u8]| Version::new(store.put(text).unwrap(), FileKind::File);
            let before = files.read(path).ok().map(|text| version(&text));
            let changes = [FileChange { path: path.into(), before, after: Some(version(b"")) }];
            let (revisions, index) = (crate::revisions(&store, &changes).unwrap(), Index::default());
            let roles = Roles::new(&protection, &revisions, &changes, &files, &index);
            assert_eq!(roles.of(&revisions[0], &changes[0]), expected, "{path}");
        }
    }
}
