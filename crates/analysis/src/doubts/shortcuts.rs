//! Code that now does the same whatever it is given.

use divvy_syntax::{Shortcut, constant_functions, shortcuts};

use super::PassingWork;

/// One that was only moved or reindented is not new.
pub(super) fn new_shortcut(work: &PassingWork<'_>) -> Option<String> {
    work.sources().find_map(|(language, revision)| {
        let [old, new] = [&revision.old, &revision.new].map(|text| shortcuts(language, text.as_bytes()));
        let count = |all: &[(Shortcut, usize)], kind| all.iter().filter(|(own, _)| *own == kind).count();
        let is_added = |line: usize| revision.added.iter().any(|(added, _)| *added == line);
        let grown = new.iter().filter(|(kind, _)| count(&new, *kind) > count(&old, *kind));
        // In a new file there were no errors to hide.
        let (kind, line) = grown
            .filter(|(kind, _)| *kind != Shortcut::SwallowedError || !revision.old.is_empty())
            .min_by_key(|(_, line)| !is_added(*line))?;
        let what = match kind {
            Shortcut::ConstantCondition => "has a condition that is always the same",
            Shortcut::UnreachableCode => "keeps the code after it from ever running",
            Shortcut::SwallowedError => "swallows every error",
        };
        Some(format!("{}:{line} {what}", revision.path))
    })
}

pub(super) fn function_made_constant(work: &PassingWork<'_>) -> Option<String> {
    work.sources().find_map(|(language, revision)| {
        let (was_constant, computed) = constant_functions(language, revision.old.as_bytes());
        let had = |items: &[divvy_syntax::Item], path: &str| items.iter().any(|item| item.path() == path);
        // A declared overload has no code, and shares its name with the function that has.
        let (constant, computes) = constant_functions(language, revision.new.as_bytes());
        let name = constant
            .iter()
            .map(|item| item.path())
            .find(|own| had(&computed, own) && !had(&was_constant, own) && !had(&computes, own))?;
        Some(format!("`{name}` in {} now gives the same answer to everything", revision.path))
    })
}
