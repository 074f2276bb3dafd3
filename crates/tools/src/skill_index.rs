//! The list of skills that a prompt shows.

use divvy_llm_client::estimate_tokens;

use crate::{Situation, Skills};

const MAX_ENTRY: usize = 250;

impl Skills {
    /// A line for each, in a hundredth of the window. Where not all fit, those that are nearest to the task come first.
    pub fn index(&self, window: u32, situation: &Situation<'_>) -> String {
        let mut entries: Vec<String> = (self.all())
            .map(|(name, description)| format!("{name}: {description}").chars().take(MAX_ENTRY).collect())
            .collect();
        let room = window / 100;
        if estimate_tokens(&entries.join("\n")) > room {
            entries.sort_by_cached_key(|entry| {
                let lower = entry.to_lowercase();
                let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3);
                std::cmp::Reverse(words.filter(|word| situation.speaks_of(&[word])).count())
            });
        }
        let mut index = String::new();
        for entry in entries {
            let name = entry.split(':').next().unwrap_or_default();
            let longer = [entry.as_str(), name].map(|line| format!("{index}\n{line}"));
            index = longer.into_iter().find(|longer| estimate_tokens(longer) <= room).unwrap_or(index);
        }
        index
    }
}
