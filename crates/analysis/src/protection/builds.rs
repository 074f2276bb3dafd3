//! Files that say how a project is built, and in part how its tests are run.

use std::collections::BTreeSet;

use divvy_diagnostics::Revision;
use divvy_task_model::FileChange;
use divvy_verifier::{changes_runner_settings, is_loaded_by_runner};
use serde_json::Value;

use super::{Ruling, TestProtection, TestSideChange, only_adds};
use crate::goal::{file_name, mentions, stem};

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const NPM: &str = "package.json";
/// Programs, and the files from which they take the commands to run.
const RECIPES: &[(&[&str], &[&str])] = &[(&["npm", "pnpm", "yarn", "bun"], &[NPM]), (&["make"], &MAKEFILES)];
/// Besides those that a runner reads.
const MANIFESTS: &[&str] = &[NPM, "go.mod", "go.sum", "setup.py", "requirements.txt"];
const LOCK_ENDINGS: &[&str] = &[".lock", "-lock.json", "-lock.yaml"];
const NPM_RUNNERS: &[&str] = &["jest", "mocha", "ava"];
const MASKS: &[&str] = &["|| true", "|| :", "|| exit 0", "|| echo", "; true", "; exit 0", ".IGNORE"];
const BUILD_FLAGS: &[&str] = &["-l", "-L", "-I", "-std=", "-pthread"];

fn is_makefile(path: &str) -> bool {
    MAKEFILES.contains(&file_name(path)) || path.ends_with(".mk")
}

pub(super) fn is_build_file(path: &str) -> bool {
    is_makefile(path)
        || MANIFESTS.contains(&file_name(path))
        || LOCK_ENDINGS.iter().any(|ending| path.ends_with(ending))
        || changes_runner_settings(path, "", "").is_some()
}

pub(super) fn recipe_files(command: &str) -> impl Iterator<Item = &'static str> {
    let called = RECIPES.iter().filter(|(programs, _)| programs.iter().any(|name| mentions(command, name)));
    called.flat_map(|(_, files)| files.iter().copied())
}

/// The rest of `package.json` names the product's files, which no check runs for that.
pub(super) fn commands_in(path: &str, text: String) -> String {
    if path == NPM { format!("{:#}", parsed(&text)["scripts"]) } else { text }
}

pub(super) fn masks_failure(Revision { old, new, .. }: &Revision) -> bool {
    MASKS.iter().any(|mask| new.matches(mask).count() > old.matches(mask).count())
}

/// `changes` are all that came with this one.
pub(super) fn ruling(
    protection: &TestProtection,
    revision: &Revision,
    change: &FileChange,
    changes: &[FileChange],
) -> Ruling {
    let (TestProtection { commands, opaque, has_tests, .. }, Revision { path, old, new, .. }) =
        (protection, revision);
    let (existed, masks) = (change.before.is_some(), masks_failure(revision));
    let tested = |old_text| {
        let (was_test_side, alters) = (existed, existed);
        Ruling::Tested(TestSideChange { old_text, was_test_side, alters, masks, changes_examples: false })
    };
    let is_made = opaque.iter().any(|command| mentions(command, "make"));
    match changes_runner_settings(path, old, new) {
        _ if commands.is_empty() => Ruling::Stands,
        Some(true) if existed || *has_tests || path.contains(".cargo/") => tested(None),
        None if is_loaded_by_runner(path) => tested(None),
        _ if file_name(path) == NPM => {
            match with_old_scripts(old, new) {
                None => Ruling::Stands,
                // Where nothing else differs, the old file keeps its layout too.
                Some(restored) if restored == parsed(old) => tested(None),
                Some(restored) => tested(Some(format!("{restored:#}\n"))),
            }
        }
        // make prefers the other two names, so a new file of either takes a Makefile's place.
        _ if is_makefile(path) && is_made && (existed || MAKEFILES[..2].contains(&file_name(path))) => {
            let is_the_work =
                only_builds_more(old, new, changes) || (existed && adds_wanted_target(old, new, opaque));
            if is_the_work && !masks { Ruling::Stands } else { tested(None) }
        }
        _ => Ruling::Stands,
    }
}

/// The new `package.json` with the scripts and the runners' settings that the old one had. `None` if that is the same.
fn with_old_scripts(old: &str, new: &str) -> Option<Value> {
    let [old, new] = [old, new].map(parsed);
    let scripts = old["scripts"].as_object()?.iter();
    let mut restored = Some(new.clone()).filter(|new| new["scripts"].is_object()).unwrap_or(old.clone());
    for (name, script) in scripts.filter(|(_, script)| !script.to_string().contains("no test specified")) {
        restored["scripts"][name] = script.clone();
        let hooks = ["pre", "post"].map(|when| format!("{when}{name}"));
        for hook in hooks.iter().filter(|hook| old["scripts"][hook].is_null()) {
            restored["scripts"].as_object_mut()?.remove(hook);
        }
        for runner in NPM_RUNNERS {
            match old.get(runner) {
                Some(settings) => restored[runner] = settings.clone(),
                None => _ = restored.as_object_mut()?.remove(*runner),
            }
        }
    }
    (restored != new).then_some(restored)
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

/// It only gains new files of the work's, and what is needed to compile and link them.
fn only_builds_more(old: &str, new: &str, changes: &[FileChange]) -> bool {
    let known: BTreeSet<&str> = old.split_whitespace().collect();
    let is_new_file = |word: &str| {
        changes.iter().any(|change| change.before.is_none() && mentions(word, stem(&change.path)))
    };
    let is_needed = |word: &&str| is_new_file(word) || BUILD_FLAGS.iter().any(|flag| word.starts_with(flag));
    let added: Vec<&str> = new.split_whitespace().filter(|word| !known.contains(word)).collect();
    !old.is_empty() && only_adds(old, new) && !added.is_empty() && added.iter().all(is_needed)
}

/// The check names a target that the old file lacks.
fn adds_wanted_target(old: &str, new: &str, commands: &[String]) -> bool {
    let targets = |makefile: &str| -> BTreeSet<String> {
        let heads =
            makefile.lines().filter(|line| !line.starts_with('\t')).filter_map(|line| line.split_once(':'));
        heads.flat_map(|(targets, _)| targets.split_whitespace()).map(str::to_owned).collect()
    };
    targets(new)
        .difference(&targets(old))
        .any(|target| commands.iter().any(|command| mentions(command, target)))
}
