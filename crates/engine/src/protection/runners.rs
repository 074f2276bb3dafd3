//! The settings that tell a runner which tests to run, and the scripts and files that a check names.

use divvy_diagnostics::Revision;
use divvy_task_model::FileChange;
use serde_json::Value;

use super::Grounds;
use crate::code_map::{file_name, mentions};

/// The ends of paths, and the keys in those files that choose or judge tests.
const SETTINGS: &[(&str, &str)] = &[
    (
        "pytest.ini pyproject.toml setup.cfg tox.ini",
        "addopts testpaths python_files python_functions python_classes norecursedirs",
    ),
    ("Cargo.toml", "test doctest harness autotests required-features default-members"),
    (".cargo/config.toml .cargo/config", "runner test rustflags rustc rustc-wrapper"),
    (".npmrc", "script-shell ignore-scripts node-options"),
];
/// A runner loads these by their name alone, or they take its own place.
const LOADED: &[&str] = &[
    "sitecustomize.py",
    "usercustomize.py",
    "unittest.py",
    "pytest.py",
    "doctest.py",
    "unittest/",
    "pytest/",
    "jest.config.",
    "vitest.config.",
    ".mocharc",
];
const NPM_SETTINGS: &[&str] = &["/scripts/test", "/scripts/pretest", "/jest", "/mocha", "/ava"];
/// A file that a check names is its judge, and not what is judged, if it is called so.
const JUDGES: &[&str] = &["check", "checks", "verify", "test", "tests", "expected", "golden", "smoke", "e2e"];

pub(super) fn alteration(revision: &Revision, change: &FileChange, grounds: &Grounds) -> Option<String> {
    let Revision { path, old, new, .. } = revision;
    let (name, existed) = (file_name(path), change.before.is_some());
    let naming = || grounds.commands.iter().filter(|command| mentions(command, name));
    let settings = SETTINGS.iter().find(|(paths, _)| paths.split(' ').any(|end| path.ends_with(end)));
    let is_altered = match name {
        _ if grounds.commands.is_empty() => false,
        _ if let Some((_, keys)) = settings => {
            (existed || grounds.has_tests || path.contains(".cargo/"))
                && values(old, keys) != values(new, keys)
        }
        "package.json" => {
            let [old, new] = [old, new].map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
            let has_script =
                old["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
            has_script && NPM_SETTINGS.iter().any(|key| old.pointer(key) != new.pointer(key))
        }
        "Makefile" | "makefile" | "GNUmakefile" => {
            // make prefers the other two names, so a new file of either takes a Makefile's place.
            let outranks = name != "Makefile" && !existed;
            let mut made = grounds.commands.iter().filter(|command| mentions(command, "make"));
            made.any(|command| {
                (outranks || !recipes(old, command).is_empty())
                    && recipes(old, command) != recipes(new, command)
            })
        }
        _ if LOADED.iter().any(|start| path.starts_with(start)) => grounds.has_tests,
        _ => {
            let is_judge = name.split(['.', '_', '-']).next().is_some_and(|word| JUDGES.contains(&word))
                || name.contains("expected");
            // A file of tests has finer rules, and one that is run with arguments is the program under test.
            let is_run_bare = |command: &String| {
                command
                    .split(['&', ';', '|'])
                    .any(|part| part.trim_end().ends_with(name) || name.contains("expected"))
            };
            existed && is_judge && !divvy_verifier::is_test_path(path) && naming().any(is_run_bare)
        }
    };
    is_altered.then(|| format!("{path} decides how the checks run, and that was changed"))
}

/// The lines that set one of the keys, with those that continue them.
fn values<'a>(text: &'a str, keys: &str) -> Vec<&'a str> {
    let mut is_inside = false;
    let is_wanted = |line: &&str| {
        let key = line.split('=').next().unwrap_or_default().rsplit('.').next().unwrap_or_default().trim();
        is_inside = keys.split(' ').any(|known| known == key) || (is_inside && line.starts_with([' ', '\t']));
        is_inside
    };
    text.lines().filter(is_wanted).map(str::trim).collect()
}

/// The recipes of the test targets that the command names, and what makes any recipe pass.
fn recipes<'a>(makefile: &'a str, command: &str) -> Vec<&'a str> {
    let mut is_inside = false;
    let is_wanted = |line: &&str| {
        if !line.starts_with('\t') {
            let targets = line.split_once(':').map_or("", |(targets, _)| targets);
            is_inside = targets
                .split_whitespace()
                .any(|target| JUDGES.contains(&target) && mentions(command, target));
        }
        (is_inside && line.starts_with('\t'))
            || [".IGNORE", "SHELL", "MAKEFLAGS"].iter().any(|start| line.starts_with(start))
    };
    makefile.lines().filter(is_wanted).map(str::trim).collect()
}
