//! Noticing a model that keeps making calls which tell it nothing new.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The same call with the same result, so often with nothing new in between.
const HINTED_FROM: u32 = 3;
const STUCK_FROM: u32 = 5;
/// A model that hands in the same work again has heard the objection, and stands by it.
const STUCK_FROM_AT_FINISH: u32 = 3;

#[derive(Default)]
pub(crate) struct Repeats {
    /// By the hash of a call and its result: how often it has come since the last one that was new.
    counts: HashMap<u64, u32>,
    is_stuck: bool,
}

impl Repeats {
    /// Gives a hint for the model, if it is due one.
    pub(crate) fn note(&mut self, call: &str, result: &str) -> String {
        let count = self.count(call, result);
        self.is_stuck = count >= STUCK_FROM;
        match count {
            HINTED_FROM.. => format!(
                "\nYou have made this same call {count} times, with the same result. Try something else."
            ),
            _ => String::new(),
        }
    }

    pub(crate) fn note_objection(&mut self, objection: &str) {
        self.is_stuck = self.count("finish", objection) >= STUCK_FROM_AT_FINISH;
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.is_stuck
    }

    fn count(&mut self, call: &str, result: &str) -> u32 {
        let mut hasher = DefaultHasher::new();
        call.hash(&mut hasher);
        result.split_whitespace().filter(|word| !is_measure(word)).for_each(|word| word.hash(&mut hasher));
        let key = hasher.finish();
        if !self.counts.contains_key(&key) {
            self.counts.values_mut().for_each(|count| *count = 0);
        }
        let count = self.counts.entry(key).or_default();
        *count += 1;
        *count
    }
}

/// A time or an address, which differs from run to run.
fn is_measure(word: &str) -> bool {
    let word = word.trim_matches(|letter: char| !letter.is_alphanumeric());
    let number = word.trim_end_matches("ms").trim_end_matches('s');
    word.starts_with("0x") || (number.parse::<f64>().is_ok() && (number != word || number.contains('.')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stuck_at(calls: impl IntoIterator<Item = (&'static str, String)>) -> Option<usize> {
        let mut repeats = Repeats::default();
        calls.into_iter().position(|(call, result)| (repeats.note(call, &result), repeats.is_stuck()).1)
    }

    #[test]
    fn only_calls_that_bring_nothing_new_are_a_loop() {
        assert_eq!(stuck_at((0..99).map(|n| ("test", format!("1 failed in 0.{n}s")))), Some(4));
        assert_eq!(stuck_at((0..99).map(|n| (["do", "undo"][n % 2], String::new()))), Some(9));
        assert_eq!(stuck_at((0..99).map(|n| ("poll", format!("{n} done")))), None);
        assert_eq!(
            stuck_at((0..99).map(|n| if n % 2 == 0 {
                ("test", String::new())
            } else {
                ("edit", n.to_string())
            })),
            None
        );
    }
}
