//! A reply as it arrives: words plainly, thinking faintly, and calls not at all.

use super::terminal::{Tone, clean, painted};

const THINK: (&str, &str) = ("<think>", "</think>");

/// What can be shown of a reply so far: its thinking, and its words up to any call.
pub(crate) fn speech_parts(reply: &str) -> (&str, &str) {
    let (thought, words) = match reply.trim_start().strip_prefix(THINK.0) {
        Some(rest) => {
            rest.split_once(THINK.1).unwrap_or((rest.rfind('<').map_or(rest, |at| &rest[..at]), ""))
        }
        None => ("", reply),
    };
    let (words, mut is_code) = (words.trim_start(), false);
    let is_words = |line: &&str| {
        is_code ^= line.starts_with("```");
        is_code || !line.starts_with(['<', '{'])
    };
    (
        thought.trim_start(),
        &words[..words.split_inclusive('\n').take_while(is_words).map(str::len).sum::<usize>()],
    )
}

#[derive(Default)]
pub(super) struct Speech {
    reply: String,
    /// Bytes of thinking and of words that have been printed.
    shown: (usize, usize),
    has_thought: bool,
}

impl Speech {
    /// What to print now. `is_thought`: the server has set it apart.
    pub(super) fn hear(&mut self, text: &str, is_thought: bool) -> String {
        self.reply += if is_thought { "" } else { text };
        let (thought, words) = speech_parts(&self.reply);
        let new = |text: &str, from: usize| clean(text.get(from..).unwrap_or_default());
        let (musing, saying) =
            (if is_thought { clean(text) } else { new(thought, self.shown.0) }, new(words, self.shown.1));
        self.has_thought |= !musing.is_empty();
        let gap = if self.has_thought && self.shown.1 == 0 && !saying.is_empty() { "\n\n" } else { "" };
        self.shown = (thought.len().max(self.shown.0), words.len().max(self.shown.1));
        format!("{}{gap}{saying}", if musing.is_empty() { musing } else { painted(Tone::Faint, &musing) })
    }

    pub(super) fn has_printed(&self) -> bool {
        self.has_thought || self.shown.1 > 0
    }

    pub(super) fn words(&self) -> &str {
        speech_parts(&self.reply).1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_set_apart_and_a_call_is_hidden_wherever_the_pieces_end() {
        let reply = "<think>Hm.</think>\n看:\n```\n<b>\n```\n<read_file>\n<path>a</path>";
        let mut speech = Speech::default();
        let printed: String = reply.chars().map(|piece| speech.hear(&piece.to_string(), false)).collect();
        assert_eq!(console::strip_ansi_codes(&printed), "Hm.\n\n看:\n```\n<b>\n```\n");
        assert!(printed.starts_with(&painted(Tone::Faint, "H")));
    }
}
