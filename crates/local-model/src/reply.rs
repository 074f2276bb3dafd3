//! Putting a reply together from its tokens, with its thinking set apart.

use std::ops::ControlFlow;

use divvy_llm_client::{Observer, Progress, Reply};

const THINK: (&str, &str) = ("<think>", "</think>");

pub(crate) struct Assembler {
    pub(crate) reply: Reply,
    /// The start of a character that a later token completes.
    held: Vec<u8>,
    is_thinking: bool,
    pub(crate) thought_tokens: u32,
}

impl Assembler {
    /// Some templates open the thinking themselves, at the end of the prompt.
    pub(crate) fn new(prompt: &str) -> Self {
        let is_thinking = prompt.trim_end().ends_with(THINK.0);
        Self { reply: Reply::default(), held: Vec::new(), is_thinking, thought_tokens: 0 }
    }

    pub(crate) fn add_token(&mut self, bytes: &[u8], observer: &mut dyn Observer) -> ControlFlow<()> {
        self.reply.usage.output += 1;
        self.thought_tokens += u32::from(self.is_thinking);
        self.held.extend(bytes);
        if str::from_utf8(&self.held).is_err_and(|error| error.error_len().is_none()) {
            return ControlFlow::Continue(());
        }
        let text = String::from_utf8_lossy(&std::mem::take(&mut self.held)).into_owned();
        self.add_text(&text, observer)
    }

    pub(crate) fn add_text(&mut self, text: &str, observer: &mut dyn Observer) -> ControlFlow<()> {
        match text {
            "" => {}
            _ if text == THINK.0 && self.reply.text.trim().is_empty() => self.is_thinking = true,
            _ if text == THINK.1 && self.is_thinking => self.is_thinking = false,
            _ if self.is_thinking => {
                self.reply.reasoning += text;
                return observer.on(Progress::Reasoning(text));
            }
            _ => {
                self.reply.text += text;
                return observer.on(Progress::Text(text));
            }
        }
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_set_apart_whoever_opens_it_and_a_split_character_is_joined() {
        let tokens: [&[u8]; 5] = [b"<think>", b"why", b"</think>", b"\xc3", b"\xa9"];
        for (prompt, tokens) in [("assistant\n", &tokens[..]), ("assistant\n<think>\n", &tokens[1..])] {
            let mut assembler = Assembler::new(prompt);
            for token in tokens {
                _ = assembler.add_token(token, &mut |_: Progress<'_>| ControlFlow::Continue(()));
            }
            assert_eq!((&*assembler.reply.reasoning, &*assembler.reply.text), ("why", "é"));
        }
    }
}
