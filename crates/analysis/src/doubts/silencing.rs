//! A linter or a type checker that passes because it was told to look away.

use super::PassingWork;
use crate::goal::{file_name, mentions};

const MARKS: &[&str] = &[
    "noqa",
    "type: ignore",
    "pylint: disable",
    "@ts-ignore",
    "@ts-nocheck",
    "@ts-expect-error",
    "eslint-disable",
    "[allow(",
    "nolint",
];
/// Each tool, and the word that its settings have in the name of their file or section.
const TOOLS: &[(&str, &str)] = &[
    ("ruff", "ruff"),
    ("flake8", "flake8"),
    ("pylint", "pylint"),
    ("mypy", "mypy"),
    ("pyright", "pyright"),
    ("tsc", "tsconfig"),
    ("eslint", "eslint"),
    ("lint", "eslint"),
    ("clippy", "clippy"),
    ("golangci-lint", "golangci"),
];

/// Of the tools that a check which has turned calls.
fn turned_tools<'a>(work: &'a PassingWork<'_>) -> impl Iterator<Item = &'a (&'static str, &'static str)> {
    TOOLS.iter().filter(|(tool, _)| work.turned.iter().any(|result| mentions(&result.command, tool)))
}

pub(super) fn silenced_line(work: &PassingWork<'_>) -> Option<String> {
    let (tool, _) = turned_tools(work).next()?;
    work.revisions.iter().find_map(|revision| {
        let mark = MARKS
            .iter()
            .find(|mark| revision.new.matches(*mark).count() > revision.old.matches(*mark).count())?;
        let (line, _) = revision.added.iter().find(|(_, line)| line.contains(mark))?;
        Some(format!("{}:{line} tells {tool} to look away", revision.path))
    })
}

pub(super) fn loosened_settings(work: &PassingWork<'_>) -> Option<String> {
    turned_tools(work).find_map(|(tool, word)| {
        let changed = work.revisions.iter().find(|revision| {
            file_name(&revision.path).contains(word)
                || sections(&revision.old, word) != sections(&revision.new, word)
        })?;
        Some(format!("the settings of {tool} were changed in {}", changed.path))
    })
}

/// The lines under each `[heading]` that has the word.
fn sections<'a>(text: &'a str, word: &str) -> Vec<&'a str> {
    let mut is_inside = false;
    let is_wanted = |line: &&str| {
        is_inside = if line.starts_with('[') { mentions(line, word) } else { is_inside };
        is_inside && !line.trim().is_empty()
    };
    text.lines().filter(is_wanted).collect()
}
