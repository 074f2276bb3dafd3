//! The names that a session has replaced, which tests may follow.

use std::collections::BTreeSet;

use divvy_diagnostics::Revision;
use divvy_syntax::{Kind, Language, outline};
use heck::ToSnakeCase;

use crate::goal::{mentions, stem};

const MAX_NAMES: usize = 64;

/// Any name that is gone may have become any that is fresh.
#[derive(Default)]
pub struct Renames {
    gone: BTreeSet<String>,
    fresh: BTreeSet<String>,
    /// Definitions that have left their file, and so may be imported from another.
    pub(super) moved: BTreeSet<String>,
}

impl Renames {
    /// From all that the work on the goal has changed outside the tests.
    pub fn of(goal: &str, revisions: Vec<Revision>) -> Self {
        let mut renames = Self::default();
        for Revision { path, old, new, .. } in revisions {
            let [before, after] = [&old, &new].map(|text| defined(&path, text));
            renames.gone.extend(before.difference(&after).cloned());
            renames.fresh.extend(after.difference(&before).cloned());
            // Fields and parameters are in no outline, so the goal must name them.
            let named = words(goal).filter(|word| {
                goal.to_lowercase().contains("renam")
                    && word.starts_with(|c: char| c.is_alphabetic() || c == '_')
            });
            for word in named.filter(|_| Language::of(&path).is_some() && !old.is_empty()) {
                match (mentions(&old, word), mentions(&new, word)) {
                    (true, false) => renames.gone.insert(word.to_owned()),
                    (false, true) => renames.fresh.insert(word.to_owned()),
                    _ => false,
                };
            }
        }
        renames.moved = renames.gone.clone();
        renames
    }

    /// Whether the texts are equal, but for spacing, trailing commas and renames.
    pub fn equate(&self, old: &str, new: &str) -> bool {
        let [old, new] = [old, new].map(|text| {
            let mut words: Vec<&str> = words(text).collect();
            words.dedup_by(|next, comma| {
                *comma == "," && [")", "]", "}"].contains(next) && {
                    *comma = *next;
                    true
                }
            });
            words
        });
        old.len() == new.len() && old.iter().zip(new).all(|(old, new)| *old == new || self.turns(old, new))
    }

    /// A test's own name may hold the name that changed, as `test_old` and `TestOld` do.
    fn turns(&self, old: &str, new: &str) -> bool {
        let pairs = || {
            self.gone
                .iter()
                .take(MAX_NAMES)
                .flat_map(|gone| self.fresh.iter().take(MAX_NAMES).map(move |fresh| (gone, fresh)))
        };
        let lower = old.to_lowercase();
        (self.gone.contains(old) && self.fresh.contains(new))
            || (old.to_snake_case().split('_').any(|word| ["test", "tests"].contains(&word))
                && pairs().any(|(gone, fresh)| {
                    lower.replace(&gone.to_lowercase(), &fresh.to_lowercase()) == new.to_lowercase()
                }))
    }
}

/// A file's own name counts, since imports use it.
fn defined(path: &str, text: &str) -> BTreeSet<String> {
    let Some(language) = Language::of(path).filter(|_| !text.is_empty()) else { return BTreeSet::new() };
    let items = outline(language, text.as_bytes()).into_iter();
    let own = items.filter(|item| {
        !matches!(item.kind, Kind::Import | Kind::Test) && item.owner.as_deref() != Some("tests")
    });
    own.map(|item| item.name).chain([stem(path).to_owned()]).collect()
}

/// Names and numbers, and each other character but spaces.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let name = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let word;
        (word, rest) = rest.split_at(name.max(rest.chars().next()?.len_utf8()));
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_of_a_test_follows_a_rename_in_part() {
        let renames =
            Renames { gone: ["price".into()].into(), fresh: ["cost".into()].into(), ..Renames::default() };
        for (old, new) in
            [("test_price", "test_cost"), ("TestPrice", "TestCost"), ("PriceTests", "CostTests")]
        {
            assert!(renames.equate(old, new), "{old}");
        }
        for (old, new) in [("latest_price", "latest_cost"), ("testimonialPrice", "testimonialCost")] {
            assert!(!renames.equate(old, new), "{old}");
        }
    }
}
