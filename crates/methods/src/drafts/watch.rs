//! Ending a draft's reply once it has given its code, or shows that it never will.

use std::ops::ControlFlow;

use divvy_agent::{Repetition, blocks, without_thinking};
use divvy_llm_client::{Observer, Progress};

use super::question::Draft;

/// Bytes of repetition, and bytes of answer beyond twice the file's size.
const FUNCTION_LIMITS: (usize, usize) = (1 << 10, 6 << 10);
const FILE_LIMITS: (usize, usize) = (3 << 10, 48 << 10);

pub(super) struct Watch<'a> {
    draft: &'a Draft<'a>,
    repetition: Repetition,
    max_len: usize,
    text: String,
    /// Where the wanted block ends.
    closed: Option<usize>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(draft: &'a Draft<'a>) -> Self {
        let (span, spare) = if draft.function().is_some() { FUNCTION_LIMITS } else { FILE_LIMITS };
        Self {
            draft,
            repetition: Repetition::over(span),
            max_len: spare + 2 * draft.source.len(),
            text: String::new(),
            closed: None,
        }
    }

    fn has_enough(&mut self, piece: &str) -> bool {
        let from = self.text.len();
        self.text += piece;
        let line_start = self.text[..from].rfind('\n').map_or(0, |at| at + 1);
        if self.closed.is_none() && piece.contains('\n') && self.text[line_start..].contains("```") {
            let answer = without_thinking(&self.text);
            // After other words, a block may be a sketch in thinking whose opening tag the chat template wrote.
            let is_answer = answer.len() < self.text.len() || is_plain_start(answer);
            let wanted = blocks(answer)
                .into_iter()
                .filter(|_| is_answer)
                .find(|block| self.draft.is_wanted(block) && answer[..block.end].ends_with('\n'));
            self.closed = wanted.map(|block| self.text.len() - answer.len() + block.end);
        }
        // A reply that ends by itself brings the server's token count, so wait for a word more.
        self.closed.is_some_and(|end| !self.text[end..].trim().is_empty())
            || (self.text.len() > self.max_len
                && piece.contains('\n')
                && without_thinking(&self.text).len() > self.max_len)
    }
}

/// Whether the reply comes to its code at once, or after one line that announces it.
pub(super) fn is_plain_start(answer: &str) -> bool {
    let lead = answer.split("```").next().unwrap_or_default().trim();
    lead.is_empty() || (lead.lines().count() == 1 && lead.ends_with(':') && lead.starts_with("Here"))
}

impl Observer for Watch<'_> {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        match progress {
            Progress::Text(piece) if self.has_enough(piece) => return ControlFlow::Break(()),
            Progress::Retrying { .. } => *self = Self::new(self.draft),
            _ => {}
        }
        self.repetition.on(progress)
    }
}
