//! Reading a prompt, and writing several replies to it in one batch.

use std::sync::atomic::{AtomicBool, Ordering};

use divvy_llm_client::Finish;

use crate::network::{Feed, Halt, Network, Sequence};
use crate::sampler::{Sampler, guess};

/// Prompt tokens in one pass.
const CHUNK: usize = 64;
/// Up to this many tokens in a pass cost little more than one, since reading the weights dominates.
const CHEAP_ROWS: usize = 4;
/// A lone reply that is copying gains even from more.
const LONE_ROWS: usize = 8;

/// One reply in the making.
pub(crate) struct Writer<'a> {
    pub(crate) sampler: Sampler,
    /// Set from outside when enough has been seen.
    pub(crate) halted: &'a AtomicBool,
    /// Takes each token, and says whether it ends the reply.
    pub(crate) emit: Box<dyn FnMut(u32) -> bool + 'a>,
}

pub(crate) struct Job<'a> {
    pub(crate) network: &'a Network,
    pub(crate) prompt: &'a [u32],
    pub(crate) max_tokens: usize,
    /// Tokens that follow from the text so far are tried along with the next. What is written stays the same.
    pub(crate) speculates: bool,
    pub(crate) cancelled: &'a AtomicBool,
}

struct Branch<'a> {
    writer: Writer<'a>,
    sequence: Sequence,
    /// The prompt and the reply. All but its last token are in the sequence.
    text: Vec<u32>,
    finish: Option<Finish>,
}

impl Job<'_> {
    /// `cache` is the last request's sequence, whose common start is not read again. It becomes this one's.
    pub(crate) fn run(&self, cache: &mut Sequence, writers: Vec<Writer<'_>>) -> Result<Vec<Finish>, Halt> {
        let scores = self.read(cache)?;
        let mut branches: Vec<_> = writers
            .into_iter()
            .map(|writer| Branch {
                writer,
                sequence: cache.clone(),
                text: self.prompt.to_vec(),
                finish: None,
            })
            .collect();
        branches.iter_mut().for_each(|branch| self.advance(branch, &scores, &[]));
        while branches.iter().any(|branch| branch.finish.is_none()) {
            self.step(branches.iter_mut().filter(|branch| branch.finish.is_none()).collect())?;
        }
        let finishes = branches.iter().filter_map(|branch| branch.finish).collect();
        *cache = branches.into_iter().next().map(|first| first.sequence).unwrap_or_default();
        Ok(finishes)
    }

    /// The scores after the prompt's last token.
    pub(crate) fn read(&self, cache: &mut Sequence) -> Result<Vec<f32>, Halt> {
        let shared = cache.tokens.iter().zip(self.prompt).take_while(|(old, new)| old == new).count();
        cache.truncate(shared.min(self.prompt.len().saturating_sub(1)));
        let mut scores = Vec::new();
        for tokens in self.prompt[cache.tokens.len()..].chunks(CHUNK) {
            let scored = usize::from(cache.tokens.len() + tokens.len() == self.prompt.len());
            scores = self.network.forward(&mut [Feed { sequence: cache, tokens, scored }], self.cancelled)?;
        }
        Ok(scores)
    }

    fn step(&self, mut open: Vec<&mut Branch<'_>>) -> Result<(), Halt> {
        let rows = if open.len() == 1 { LONE_ROWS } else { CHEAP_ROWS };
        let spare = if self.speculates { (rows / open.len()).saturating_sub(1) } else { 0 };
        let batches: Vec<Vec<u32>> = open
            .iter()
            .map(|branch| [&branch.text[branch.text.len() - 1..], guess(&branch.text, spare)].concat())
            .collect();
        let feeds = open.iter_mut().zip(&batches).map(|(branch, tokens)| Feed {
            sequence: &mut branch.sequence,
            tokens,
            scored: tokens.len(),
        });
        let scores = self.network.forward(&mut feeds.collect::<Vec<_>>(), self.cancelled)?;
        let mut rest = &scores[..];
        for (branch, tokens) in open.into_iter().zip(&batches) {
            let (own, others) = rest.split_at(tokens.len() * self.network.shape.vocabulary);
            self.advance(branch, own, &tokens[1..]);
            rest = others;
        }
        Ok(())
    }

    /// Draws a token from each row of scores, for as long as the draws agree with the guess that led to the next row.
    fn advance(&self, branch: &mut Branch<'_>, scores: &[f32], guessed: &[u32]) {
        for (row, scores) in scores.chunks(self.network.shape.vocabulary).enumerate() {
            let token = branch.writer.sampler.choose(scores);
            branch.text.push(token);
            branch.finish = match (branch.writer.emit)(token) {
                true => Some(Finish::Stop),
                false if branch.writer.halted.load(Ordering::Relaxed) => Some(Finish::Halted),
                false => (branch.text.len() - self.prompt.len() >= self.max_tokens).then_some(Finish::Length),
            };
            if branch.finish.is_some() || guessed.get(row) != Some(&token) {
                break;
            }
        }
        branch.sequence.truncate(branch.text.len() - 1);
    }
}
