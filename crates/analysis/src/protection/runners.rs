//! The settings that tell a runner which tests to run, and the scripts and files that a check names.

use divvy_diagnostics::Revision;
use divvy_task_model::FileChange;
use divvy_verifier::{changes_runner_settings, is_loaded_by_runner};
use serde_json::Value;

use crate::goal::{file_name, mentions};

const NPM_SETTINGS: &[&str] = &["/scripts/test", "/scripts/pretest", "/jest", "/mocha", "/ava"];
/// A file that a check names is its judge, and not what is judged, if it is called so.
const JUDGES: &[&str] = &["check", "checks", "verify", "test", "tests", "expected", "golden", "smoke", "e2e"];

pub(super) fn alteration(
    revision: &Revision,
    change: &FileChange,
    commands: &[String],
    has_tests: bool,
) -> Option<String> {
    let Revision { path, old, new, .. } = revision;
    let (name, existed) = (file_name(path), change.before.is_some());
    let naming = || commands.iter().filter(|command| mentions(command, name));
    let is_altered = match name {
        _ if commands.is_empty() => false,
        _ if let Some(is_changed) = changes_runner_settings(path, old, new) => {
            is_changed && (existed || has_tests || path.contains(".cargo/"))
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
            let mut made = commands.iter().filter(|command| mentions(command, "make"));
            made.any(|command| {
                (outranks || !recipes(old, command).is_empty())
                    && recipes(old, command) != recipes(new, command)
            })
        }
        _ if is_loaded_by_runner(path) => has_tests,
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
