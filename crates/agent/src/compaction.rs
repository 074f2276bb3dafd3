//! Winning back room in a long conversation: first at no call, and only then with a summary.

use divvy_llm_client::{Finish, Model, ModelError, NativeCalls};

use crate::asking::ask_once;
use crate::brief::start_of;
use crate::conversation::Conversation;
use crate::history::{Next, Turn};
use crate::reply::without_thinking;
use crate::window_of;

/// The newest turns, which stay as they are.
const SPARED: usize = 2;
/// So many compactions in a row that save under a tenth pause the automatic one.
const MAX_FUTILE: u32 = 2;
const ENDLESS_BYTES: usize = 2 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Compaction {
    /// In estimated tokens.
    pub before: u32,
    pub after: u32,
    /// From now on, old turns are dropped without a summary.
    pub pauses: bool,
}

impl Conversation<'_> {
    /// `is_asked_for`: it summarises even where there is room, and even if that was paused.
    pub(crate) async fn compact(
        &mut self,
        model: &dyn Model,
        is_asked_for: bool,
    ) -> Result<Compaction, ModelError> {
        let (before, was_paused) = (self.size(), self.history.futile >= MAX_FUTILE);
        while self.history.drop_output(SPARED) {}
        // Any cut voids the server's cache, so it must be deep enough to last.
        if is_asked_for || (self.size() > self.room() * 3 / 4 && !was_paused) {
            self.summarise(model).await?;
            let is_futile = self.size() > before - before / 10;
            self.history.futile = if is_futile { self.history.futile + 1 } else { 0 };
        }
        self.fit("");
        Ok(Compaction {
            before,
            after: self.size(),
            pauses: !was_paused && self.history.futile >= MAX_FUTILE,
        })
    }

    async fn summarise(&mut self, model: &dyn Model) -> Result<(), ModelError> {
        let count = self.history.turns.len().saturating_sub(SPARED);
        if count == 0 {
            return Ok(());
        }
        let room = window_of(model.info().await) / 2;
        let share = room * 2 / 3 / (2 * count as u32);
        let turns: String = self.history.turns[..count].iter().map(|turn| retold(turn, share)).collect();
        let earlier = format!("{}\n{}", self.history.summary, self.history.request);
        let text = format!("{}\n{turns}", start_of(earlier.trim(), room / 3));
        let request =
            self.sampling.question(include_str!("prompts/summary.txt"), start_of(text.trim(), room));
        let Some(reply) = ask_once(model, &request, ENDLESS_BYTES).await? else { return Ok(()) };
        let (size, whole) = (self.size(), self.history.clone());
        without_thinking(&reply.text).trim().clone_into(&mut self.history.summary);
        self.history.cut(count);
        if reply.finish != Finish::Stop || self.history.summary.is_empty() || self.size() >= size {
            *self.history = whole;
        }
        Ok(())
    }
}

/// With about so many tokens for each side.
fn retold(turn: &Turn, tokens: u32) -> String {
    let speakers = ["Programmer", if turn.next == Next::User { "User" } else { "Tool" }];
    let mut turn = turn.clone();
    turn.forget_thinking();
    let messages = turn.messages(NativeCalls::None);
    let lines = speakers.iter().zip(&messages);
    lines.map(|(speaker, message)| format!("{speaker}: {}\n", start_of(&message.content, tokens))).collect()
}
