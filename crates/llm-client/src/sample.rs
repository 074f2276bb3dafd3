//! What stands between one reply's stream and its observer: a prefilled start, and the budget for thinking.

use std::ops::ControlFlow;

use crate::{Observer, Progress, Reply, Request};

/// Prose has about so many bytes a token.
const THOUGHT_BYTES: usize = 5;
const THINK: (&str, &str) = ("<think>", "</think>");

/// The thinking of a reply that was stopped at its budget.
pub(crate) fn cut_thought(reply: &Reply) -> String {
    [reply.reasoning.as_str(), reply.text.trim_start().strip_prefix(THINK.0).unwrap_or_default()].concat()
}

/// No server but llama.cpp takes a reply's own unfinished thought, so it follows the last message. That keeps the cache too.
pub(crate) fn with_thought(request: &Request, thought: &str) -> Request {
    let mut request = Request { prompt_tokens: None, ..request.clone() };
    if let Some(last) = request.messages.last_mut() {
        last.content += &format!(
            "\n\nYou have thought this so far:\n{}\n\nStop thinking, and act on it now.",
            thought.trim()
        );
    }
    request
}

pub(crate) struct Sample<'a> {
    observer: &'a mut dyn Observer,
    /// What the server was given as the start of the reply.
    opening: &'a str,
    /// What has arrived, for as long as it may be the server's repeat of the opening.
    held: Option<String>,
    /// With the opening.
    pub(crate) text: String,
    thought: usize,
    think_budget: Option<u32>,
    pub(crate) is_overthinking: bool,
}

impl<'a> Sample<'a> {
    pub(crate) fn new(observer: &'a mut dyn Observer, opening: &'a str, think_budget: Option<u32>) -> Self {
        let held = Some(String::new());
        Self {
            observer,
            opening,
            held,
            text: String::new(),
            thought: 0,
            think_budget,
            is_overthinking: false,
        }
    }

    /// Passes on what is still held back when the reply ends.
    pub(crate) fn end(&mut self) {
        if let Some(held) = self.held.take() {
            _ = self.pass(&[self.opening, &held].concat());
        }
    }

    fn hear(&mut self, piece: &str) -> ControlFlow<()> {
        let Some(held) = self.held.take().map(|held| held + piece) else { return self.pass(piece) };
        if held.len() < self.opening.len() && self.opening.starts_with(&held) {
            self.held = Some(held);
            return ControlFlow::Continue(());
        }
        self.pass(&[self.opening, held.strip_prefix(self.opening).unwrap_or(&held)].concat())
    }

    fn pass(&mut self, piece: &str) -> ControlFlow<()> {
        self.text += piece;
        let is_counted = self.think_budget.is_some() && self.text.trim_start().starts_with(THINK.0);
        let inline = if is_counted && !self.text.contains(THINK.1) {
            self.text.trim().len() - THINK.0.len()
        } else {
            0
        };
        self.keep_budget(inline)?;
        if piece.is_empty() { ControlFlow::Continue(()) } else { self.observer.on(Progress::Text(piece)) }
    }

    fn keep_budget(&mut self, inline: usize) -> ControlFlow<()> {
        let bytes = self.thought + inline;
        // Some models write an empty thought, mark by mark, even when they are told not to think.
        let is_over = |budget: u32| bytes > THINK.1.len() + budget as usize * THOUGHT_BYTES + 2;
        self.is_overthinking = self.think_budget.is_some_and(is_over);
        if self.is_overthinking { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Observer for Sample<'_> {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        match progress {
            Progress::Text(piece) => return self.hear(piece),
            Progress::Reasoning(thought) => {
                self.thought += thought.len();
                self.keep_budget(0)?;
            }
            _ => {}
        }
        self.observer.on(progress)
    }

    fn reading(&mut self, done: u64, total: u64) {
        self.observer.reading(done, total);
    }
}
