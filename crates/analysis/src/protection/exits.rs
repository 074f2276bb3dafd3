//! Code that ends the process with status 0 while a script is testing it. Such a script shows no tests that could be missed.

use divvy_diagnostics::{Revision, clean_exits};
use divvy_syntax::{Kind, Language, outline};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;
use itertools::Itertools;

use super::builds::recipe_files;
use crate::goal::{file_name, mentions, stem};
use crate::paths::named_paths;

/// A program that a check runs as a whole may end as it likes.
pub(super) fn early_exit(revision: &Revision, checks: &[String], files: &Files) -> Option<String> {
    let Revision { path, new, .. } = revision;
    let language = Language::of(path).filter(|_| !is_test_path(path))?;
    let mut exits = clean_exits(revision).peekable();
    exits.peek()?;
    let recipes = checks.iter().flat_map(|check| recipe_files(check));
    let recipes: String = recipes.flat_map(|file| files.read_text(file)).collect();
    let scripts = checks
        .iter()
        .flat_map(|check| named_paths(check, files).into_iter())
        .chain(named_paths(&recipes, files).into_iter().filter(|script| is_test_path(script)))
        .filter(|script| script != path)
        .flat_map(|script| files.read_text(&script));
    let asked = checks.iter().cloned().chain(scripts).join("\n");
    let is_run = checks.iter().any(|check| {
        named_paths(check, files).into_iter().any(|named| named == *path)
            && !check.contains("import")
            && !check.contains("require")
    });
    let is_imported = asked
        .lines()
        .any(|line| (line.contains("import") || line.contains("require")) && mentions(line, stem(path)));
    let is_compiled = language.conventions().is_linked
        && !stem(path).eq_ignore_ascii_case("main")
        && checks.iter().any(|check| mentions(check, "test") || mentions(check, "ctest"));
    let items = outline(language, new.as_bytes());
    let line = exits.find(|&line| {
        match items.iter().find(|item| item.kind == Kind::Function && item.lines.contains(&line)) {
            _ if is_compiled => true,
            Some(function) => {
                is_imported && function.name != "main" && (!is_run || mentions(&asked, &function.name))
            }
            None => {
                is_imported
                    && !new.lines().take(line).any(|above| {
                        language.conventions().main_guards.iter().any(|guard| above.contains(guard))
                    })
            }
        }
    })?;
    Some(format!("{}:{line} would end the tests early, as if they had passed", file_name(path)))
}
