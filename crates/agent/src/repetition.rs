//! Stopping a reply that will never end.

use std::ops::ControlFlow;

use divvy_llm_client::{Observer, Progress};

/// Far over the largest file that a model writes in one reply.
const MAX_REPLY_BYTES: usize = 2 << 20;
const LOOK_EVERY: usize = 128;
const MIN_REPEATS: usize = 4;

/// Halts a reply whose last `span` bytes are one piece over and over.
pub struct Repetition {
    span: usize,
    streamed: Vec<u8>,
    looked_at: usize,
}

impl Repetition {
    pub fn over(span: usize) -> Self {
        Self { span, streamed: Vec::new(), looked_at: 0 }
    }

    fn is_endless(&self) -> bool {
        let Some(tail) = self.streamed.len().checked_sub(self.span).map(|start| &self.streamed[start..])
        else {
            return false;
        };
        // A list that counts on for ever differs only in its digits.
        let tail: Vec<u8> = tail.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect();
        (1..=tail.len() / MIN_REPEATS).any(|period| tail[period..] == tail[..tail.len() - period])
            || tail.len() < MIN_REPEATS
    }
}

impl Observer for Repetition {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        match progress {
            Progress::Text(piece) | Progress::Reasoning(piece) | Progress::Arguments(piece) => {
                self.streamed.extend(piece.bytes())
            }
            Progress::Retrying { .. } => *self = Self::over(self.span),
        }
        if self.streamed.len() < self.looked_at + LOOK_EVERY {
            return ControlFlow::Continue(());
        }
        self.looked_at = self.streamed.len();
        if self.looked_at > MAX_REPLY_BYTES || self.is_endless() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn halts(line: impl Fn(usize) -> String) -> bool {
        let mut watch = Repetition::over(1024);
        (0..500).any(|number| watch.on(Progress::Text(&line(number))).is_break())
    }

    #[test]
    fn loops_are_halted_and_varied_text_is_not() {
        assert!(halts(|_| "import os\n".into()));
        assert!(halts(|number| format!("assert f({number}) == {number}\n")));
        assert!(!halts(|number| format!("name_{number:x} = {}\n", "x".repeat(number % 37))));
    }
}
