//! One pass after another: what goes into the batch, and what each reply makes of its scores.

use std::collections::BTreeMap;
use std::sync::mpsc::Receiver;

use llama_cpp_2::DecodeError;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken as Token;

use super::branch::{Branch, Job, Writer, Written};
use super::guess::guess;
use super::sequences::Sequences;
use super::{BATCH, Waiting};

/// A processor multiplies so many rows for little more than one, and any left over one by one.
const ROW_GROUP: usize = 4;
/// With its guesses, a reply has no more rows in a pass. Each has a score for every token, which takes memory.
const MOST_ROWS: usize = 16;
/// A snapshot that spares less than this is not worth its memory.
const SNAPSHOT_GAP: usize = 16;
/// llama.cpp's code for a pass that was stopped on request.
const ABORTED: i32 = 2;

/// A branch's part of a pass.
#[derive(Default)]
struct Feed {
    /// The rest of its text or a piece of that, then any guesses.
    tokens: Vec<Token>,
    /// So many of the last get scores: one more than the guesses, or none while the text is still being read.
    scored: usize,
}

pub(super) struct Scheduler<'a> {
    model: &'a LlamaModel,
    sequences: Sequences<'a>,
    waiting: &'a Waiting,
    speculates: bool,
    has_gpu: bool,
    /// In the order in which they get a sequence.
    branches: Vec<Branch>,
    /// So many may have one. It falls when the cache is full.
    width: usize,
    /// A reply often repeats the one before it.
    last_reply: Vec<Token>,
}

impl<'a> Scheduler<'a> {
    pub(super) fn new(
        model: &'a LlamaModel,
        sequences: Sequences<'a>,
        waiting: &'a Waiting,
        speculates: bool,
        has_gpu: bool,
    ) -> Self {
        let (speculates, width) = (speculates && sequences.can_cut, sequences.most_busy());
        Self {
            model,
            sequences,
            waiting,
            speculates,
            has_gpu,
            branches: Vec::new(),
            width,
            last_reply: Vec::new(),
        }
    }

    pub(super) fn serve(mut self, queue: &Receiver<Job>) {
        while let Ok(job) = queue.recv() {
            self.branches.push(Branch::new(job));
            while !self.branches.is_empty() {
                self.branches.extend(queue.try_iter().map(Branch::new));
                self.step();
            }
        }
    }

    fn step(&mut self) {
        self.drop_ended();
        self.give_sequences();
        let feeds = self.feeds();
        match self.decode(&feeds) {
            Ok(()) => self.advance(feeds),
            Err(DecodeError::NTokensZero) => {}
            Err(DecodeError::NoKvCacheSlot) if self.make_room() => {}
            Err(error) => {
                for branch in &mut self.branches[..feeds.len()] {
                    // Part of the pass may have reached the cache.
                    let kept = |id| if self.sequences.can_cut { self.sequences.length(id) } else { 0 };
                    if let Some((id, length)) = branch.sequence.map(|id| (id, kept(id))) {
                        self.sequences.cut(id, length);
                    }
                    if error != DecodeError::Unknown(ABORTED) {
                        branch
                            .writers
                            .drain(..)
                            .for_each(|writer| writer.tell(Written::Failed(error.to_string())));
                    }
                }
            }
        }
    }

    fn drop_ended(&mut self) {
        self.branches.iter_mut().for_each(|branch| branch.writers.retain(|writer| !writer.is_halted()));
        for branch in self.branches.extract_if(.., |branch| branch.writers.is_empty()) {
            branch.sequence.into_iter().for_each(|id| self.sequences.keep(id, branch.prompt_length));
            self.last_reply = branch.text[branch.prompt_length..].to_vec();
            self.width = self.sequences.most_busy();
        }
    }

    /// A new fork copies its sibling here, and a new prompt the longest start that is known.
    fn give_sequences(&mut self) {
        for branch in self.branches.iter_mut().take(self.width).filter(|branch| branch.sequence.is_none()) {
            let start = &branch.text[..branch.text.len() - 1];
            let (known, id) = (self.sequences.known_start(start), self.sequences.take(start));
            branch.sequence = Some(id);
            if !self.sequences.can_cut {
                // Later prompts part from this one where it parts from earlier ones, at its reply's heading, or not at all.
                let prompt = &branch.text[..branch.prompt_length - 1];
                let heading = prompt.iter().rposition(|&token| self.model.vocab().is_control(token));
                branch.snapshots = [known, heading.unwrap_or(0), prompt.len()].into();
                branch
                    .snapshots
                    .retain(|&at| at >= self.sequences.length(id) + SNAPSHOT_GAP && at <= prompt.len());
            }
        }
    }

    /// For the branches that have a sequence, which are the first.
    fn feeds(&self) -> Vec<Feed> {
        let active: Vec<(&Branch, usize)> = self
            .branches
            .iter()
            .map_while(|branch| Some((branch, self.sequences.length(branch.sequence?))))
            .collect();
        let (mut feeds, mut left) = (Vec::new(), self.sequences.context.n_batch() as usize - active.len());
        for &(branch, read) in &active {
            let stop = branch.snapshots.iter().copied().filter(|&at| at > read).min();
            let end = stop.unwrap_or(branch.text.len()).min(read + 1 + left);
            left -= end - read - 1;
            feeds.push(Feed {
                tokens: branch.text[read..end].to_vec(),
                scored: usize::from(end == branch.text.len()),
            });
        }
        let mut spare = left.min(MOST_ROWS.max(active.len().next_multiple_of(ROW_GROUP)) - active.len());
        for (feed, (branch, _)) in feeds.iter_mut().zip(&active).filter(|(feed, _)| feed.scored > 0) {
            let guessed = self.guesses(branch, spare.min(MOST_ROWS / active.len()));
            spare -= guessed.len();
            feed.scored += guessed.len();
            feed.tokens.extend(guessed);
        }
        if self.speculates && !self.has_gpu {
            self.fill_row_group(&mut feeds);
        }
        feeds
    }

    fn guesses(&self, branch: &Branch, most: usize) -> Vec<Token> {
        let most = most.min(branch.room());
        match branch.given() {
            Some(given) => given[..given.len().min(most)].to_vec(),
            None if self.speculates => {
                guess(&[&self.last_reply[..], &branch.text].concat(), most, self.has_gpu).to_vec()
            }
            None => Vec::new(),
        }
    }

    /// One row that is left over is a guess not worth making. Two or three cost more than a group filled with blind ones.
    fn fill_row_group(&self, feeds: &mut [Feed]) {
        let left_over = feeds.iter().map(|feed| feed.tokens.len()).sum::<usize>() % ROW_GROUP;
        let writing = feeds.iter_mut().zip(&self.branches).filter(|(feed, _)| feed.scored > 0);
        let Some((feed, branch)) = writing.max_by_key(|(feed, _)| feed.scored) else { return };
        let scored = match left_over {
            0 | 1 => (feed.scored - left_over).max(1),
            _ => (feed.scored + ROW_GROUP - left_over).min(branch.room() + 1),
        };
        feed.tokens.resize(feed.tokens.len() + scored - feed.scored, branch.text[branch.text.len() - 1]);
        feed.scored = scored;
    }

    fn decode(&mut self, feeds: &[Feed]) -> Result<(), DecodeError> {
        let (mut batch, mut flags) = (LlamaBatch::new(BATCH as usize, 1), Vec::new());
        for (Feed { tokens, scored }, branch) in feeds.iter().zip(&self.branches) {
            let Some(id) = branch.sequence else { continue };
            for (at, &token) in tokens.iter().enumerate() {
                let position = (self.sequences.length(id) + at) as i32;
                let added = batch.add(token, position, &[id as i32], at + scored >= tokens.len());
                added.expect("the feeds together are no longer than a batch");
            }
            flags.extend(branch.writers.iter().map(|writer| writer.halted.clone()));
        }
        *self.waiting.lock() = flags;
        if feeds.is_empty() {
            Err(DecodeError::NTokensZero)
        } else {
            self.sequences.context.decode(&mut batch)
        }
    }

    /// The cache grows, or a kept sequence goes, or else the latest branch waits until another ends, and then reads its text again.
    fn make_room(&mut self) -> bool {
        let active = self.branches.iter().take_while(|branch| branch.sequence.is_some()).count();
        self.sequences.grow() || self.sequences.evict() || {
            self.width = (active - 1).max(1);
            let latest =
                self.branches[self.width..active].iter_mut().filter_map(|branch| branch.sequence.take());
            latest.map(|id| self.sequences.discard(id)).count() > 0
        }
    }

    fn advance(&mut self, feeds: Vec<Feed>) {
        let (mut row, mut forks) = (0, Vec::new());
        for (feed, branch) in feeds.iter().zip(&mut self.branches) {
            let Some(id) = branch.sequence else { continue };
            self.sequences.record(id, &feed.tokens);
            row += feed.tokens.len();
            if branch.snapshots.contains(&self.sequences.length(id)) {
                self.sequences.snapshot(id);
            }
            if feed.scored > 0 {
                let rows =
                    (row - feed.scored..row).map(|row| self.sequences.context.get_logits_ith(row as i32));
                let guesses = &feed.tokens[feed.tokens.len() + 1 - feed.scored..];
                forks.extend(write(self.model, branch, rows, guesses));
                self.sequences.cut(id, branch.text.len() - usize::from(!branch.writers.is_empty()));
            }
        }
        self.branches.splice(feeds.len()..feeds.len(), forks);
    }
}

/// Each writer draws a token from the first row of scores. Those that drew the guess which led to the next row go on
/// to that. The branch keeps the writers that got furthest, and the others are given back as forks.
fn write<'a>(
    model: &LlamaModel,
    branch: &mut Branch,
    rows: impl Iterator<Item = &'a [f32]>,
    guesses: &[Token],
) -> Vec<Branch> {
    let (mut forks, vocabulary) = (Vec::new(), model.vocab());
    for (at, scores) in rows.enumerate() {
        let mut by_token = BTreeMap::<Token, Vec<Writer>>::new();
        for mut writer in std::mem::take(&mut branch.writers) {
            if let Some(token) = writer.write(scores, branch.text.len() - branch.prompt_length, &vocabulary) {
                by_token.entry(token).or_default().push(writer);
            }
        }
        let guessed = guesses.get(at).and_then(|guess| by_token.remove_entry(guess));
        let is_right = guessed.is_some();
        let Some((token, writers)) = guessed.or_else(|| by_token.pop_first()) else { break };
        forks.extend(by_token.into_iter().map(|(token, writers)| Branch {
            writers,
            text: [&branch.text[..], &[token]].concat(),
            prompt_length: branch.prompt_length,
            sequence: None,
            snapshots: Vec::new(),
        }));
        branch.text.push(token);
        branch.writers = writers;
        if !is_right {
            break;
        }
    }
    forks
}
