//! A reply in the making, and the replies that are the same so far.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use divvy_llm_client::Finish;
use llama_cpp_2::token::LlamaToken as Token;
use llama_cpp_2::vocab::LlamaVocab;
use tokio::sync::mpsc::UnboundedSender;

use super::sampler::{Sampler, log_probability};

/// Several replies to one prompt.
pub(crate) struct Job {
    pub(crate) prompt: Vec<Token>,
    pub(crate) writers: Vec<Writer>,
}

pub(crate) enum Picker {
    Sampled(Sampler),
    /// The reply is these tokens, and what is wanted is how likely each is.
    Given(Vec<Token>),
}

pub(crate) enum Written {
    Token(Token),
    LogProbability(f64),
    End(Finish),
    Failed(String),
}

pub(crate) struct Writer {
    pub(crate) number: usize,
    pub(crate) picker: Picker,
    pub(crate) max_tokens: usize,
    /// Set from outside when no more is wanted.
    pub(crate) halted: Arc<AtomicBool>,
    pub(crate) listener: UnboundedSender<(usize, Written)>,
}

impl Writer {
    pub(super) fn tell(&self, written: Written) {
        _ = self.listener.send((self.number, written));
    }

    pub(super) fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Relaxed)
    }

    /// Writes the token after the first `done`. `None` if the reply ends with that.
    pub(super) fn write(
        &mut self,
        scores: &[f32],
        done: usize,
        vocabulary: &LlamaVocab<'_>,
    ) -> Option<Token> {
        let token = match &mut self.picker {
            Picker::Sampled(sampler) => sampler.choose(scores).filter(|&token| !vocabulary.is_eog(token)),
            Picker::Given(tokens) => tokens.get(done).copied(),
        };
        let Some(token) = token else {
            self.tell(Written::End(Finish::Stop));
            return None;
        };
        self.tell(match self.picker {
            Picker::Sampled(_) => Written::Token(token),
            Picker::Given(_) => Written::LogProbability(log_probability(scores, token)),
        });
        if done + 1 >= self.max_tokens {
            self.tell(Written::End(Finish::Length));
            return None;
        }
        Some(token)
    }
}

/// Replies that are the same so far, and so are computed once.
pub(super) struct Branch {
    pub(super) writers: Vec<Writer>,
    /// The prompt and the reply.
    pub(super) text: Vec<Token>,
    pub(super) prompt_length: usize,
    /// `None` while it waits for one.
    pub(super) sequence: Option<usize>,
    /// The lengths at which a copy of the sequence is kept, for a model that cannot go back.
    pub(super) snapshots: Vec<usize>,
}

impl Branch {
    pub(super) fn new(Job { prompt, writers }: Job) -> Self {
        Self { writers, prompt_length: prompt.len(), text: prompt, sequence: None, snapshots: Vec::new() }
    }

    /// How many tokens may follow the next one.
    pub(super) fn room(&self) -> usize {
        let done = self.text.len() - self.prompt_length;
        self.writers.iter().map(|writer| writer.max_tokens - done - 1).max().unwrap_or(0)
    }

    /// The tokens that are sure to follow, but for the last, whose own scores are not needed.
    pub(super) fn given(&self) -> Option<&[Token]> {
        let Picker::Given(tokens) = &self.writers.first()?.picker else { return None };
        tokens.get(self.text.len() - self.prompt_length..tokens.len().saturating_sub(1))
    }
}
