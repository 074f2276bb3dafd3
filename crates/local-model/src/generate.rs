//! Reading a prompt, and writing several replies to it in one batch.

use std::collections::BTreeMap;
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

/// Replies that are the same so far, and so are computed once.
struct Branch<'a> {
    /// Each with the number of its reply.
    writers: Vec<(usize, Writer<'a>)>,
    sequence: Sequence,
    /// What guesses are taken from. It ends with the prompt and the reply, of which all but the last token are in the sequence.
    text: Vec<u32>,
}

struct Progress<'a> {
    open: Vec<Branch<'a>>,
    finishes: Vec<Finish>,
    /// That of the first reply, once it has ended.
    first: Sequence,
}

impl Job<'_> {
    /// `cache` is the last request's sequence, whose common start is not read again. It becomes this one's.
    pub(crate) fn run(&self, cache: &mut Sequence, writers: Vec<Writer<'_>>) -> Result<Vec<Finish>, Halt> {
        // A reply often repeats the one before it.
        let text = [&cache.tokens, self.prompt].concat();
        let scores = self.read(cache)?;
        let mut progress =
            Progress { open: Vec::new(), finishes: vec![Finish::Stop; writers.len()], first: cache.clone() };
        let trunk =
            Branch { writers: writers.into_iter().enumerate().collect(), sequence: cache.clone(), text };
        self.advance(trunk, &scores, &[], &mut progress);
        while !progress.open.is_empty() {
            self.step(&mut progress)?;
        }
        *cache = progress.first;
        Ok(progress.finishes)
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

    fn step(&self, progress: &mut Progress<'_>) -> Result<(), Halt> {
        let mut open = std::mem::take(&mut progress.open);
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
            self.advance(branch, own, &tokens[1..], progress);
            rest = others;
        }
        Ok(())
    }

    /// Each writer draws a token from the first row of scores, and the branch forks where they differ.
    /// Those that drew the guess which led to the next row go on to that.
    fn advance<'a>(&self, branch: Branch<'a>, scores: &[f32], guessed: &[u32], progress: &mut Progress<'a>) {
        let Branch { writers, sequence, text } = branch;
        let (row, later_rows) = scores.split_at(self.network.shape.vocabulary);
        let length = sequence.tokens.len() - guessed.len();
        let before_guesses = || {
            let mut sequence = sequence.clone();
            sequence.truncate(length);
            sequence
        };
        let mut forks = BTreeMap::<u32, Vec<_>>::new();
        for (number, mut writer) in writers {
            let token = writer.sampler.choose(row);
            let finish = match (writer.emit)(token) {
                true => Some(Finish::Stop),
                false if writer.halted.load(Ordering::Relaxed) => Some(Finish::Halted),
                false => (length + 1 - self.prompt.len() >= self.max_tokens).then_some(Finish::Length),
            };
            match finish {
                Some(finish) => progress.finishes[number] = finish,
                None => forks.entry(token).or_default().push((number, writer)),
            }
            if finish.is_some() && number == 0 {
                progress.first = before_guesses();
            }
        }
        for (token, writers) in forks {
            let text = [&text[..], &[token]].concat();
            match guessed.split_first() {
                Some((&guess, further)) if guess == token => {
                    self.advance(
                        Branch { writers, sequence: sequence.clone(), text },
                        later_rows,
                        further,
                        progress,
                    );
                }
                _ => progress.open.push(Branch { writers, sequence: before_guesses(), text }),
            }
        }
    }
}
