//! Putting a reply together from its tokens, with its thinking set apart.

use std::ops::ControlFlow;

use divvy_llm_client::{Observer, Progress, Reply};

const THINK: (&str, &str) = ("<think>", "</think>");
/// How gpt-oss's prompts end, and what must follow before an answer.
const HARMONY: (&str, &str) = ("<|start|>assistant", "<|channel|>final<|message|>");
/// A model whose thought is closed in mid-sentence rambles on.
const ENOUGH: &str = "\n\nI have thought enough, and will now act on it.\n";

/// The prompt, at the point where the answer itself starts. Some templates open a thought whatever they are told.
pub(crate) fn up_to_answer(prompt: String) -> String {
    match prompt.trim_end() {
        end if end.ends_with(THINK.0) => format!("{end}\n\n{}\n\n", THINK.1),
        end if end.ends_with(HARMONY.0) => prompt + HARMONY.1,
        _ => prompt,
    }
}

/// The prompt, and then a thought that is cut short and closed.
pub(crate) fn after_thought(prompt: &str, thought: &str) -> String {
    let opener = if prompt.trim_end().ends_with(THINK.0) { "" } else { THINK.0 };
    format!("{prompt}{opener}{thought}{ENOUGH}{}\n\n", THINK.1)
}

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
    fn an_answer_never_starts_inside_a_thought() {
        assert_eq!(up_to_answer("a\n<think>\n".into()), "a\n<think>\n\n</think>\n\n");
        assert_eq!(
            up_to_answer("<|start|>assistant".into()),
            "<|start|>assistant<|channel|>final<|message|>"
        );
        assert_eq!(up_to_answer("a\n".into()), "a\n");
        for prompt in ["a\n", "a\n<think>"] {
            assert_eq!(after_thought(prompt, "\nso"), format!("a\n<think>\nso{ENOUGH}</think>\n\n"));
        }
    }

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
