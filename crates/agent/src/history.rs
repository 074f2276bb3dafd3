//! What has been said in a tool loop, and the ways to make it shorter.

use divvy_llm_client::{Image, Message, NativeCalls, Reply, ToolCall};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::reply::{before_calls, without_thinking};
use crate::{RawCall, brief};

const DROPPED: &str = "[Left out to save room.]";
const RECENT: usize = 3;
const NOT_RUN: &str = "Not run.";
const UNSEEN: &str = "[You cannot see images, so do without this one.]";

/// A reply, and what answered it. No cut parts the two.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) said: Message,
    /// One for each call; or one for the whole reply.
    pub(crate) results: Vec<String>,
    pub(crate) next: Next,
    /// They go with the results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
}

/// Who answers a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Next {
    Harness,
    User,
}

impl Turn {
    /// Keeps what the model said, and its thinking where that stood.
    pub(crate) fn new(reply: &Reply, is_readable: bool) -> Self {
        let text = if is_readable {
            reply.text.trim()
        } else {
            brief::start_of(without_thinking(&reply.text).trim(), 100)
        };
        let text = if text.is_empty() && reply.tool_calls.is_empty() { "(nothing)" } else { text };
        let reasoning = if is_readable { reply.reasoning.clone() } else { String::new() };
        Self::of(
            Message { tool_calls: reply.tool_calls.clone(), reasoning, ..Message::assistant(text) },
            Next::Harness,
        )
    }

    fn of(said: Message, next: Next) -> Self {
        Self { said, results: Vec::new(), next, images: Vec::new() }
    }

    /// Turns calls that came as text into native ones, for a template to write in its own way.
    pub(crate) fn make_native(&mut self, calls: &[RawCall], knows: &dyn Fn(&str) -> bool) {
        let (thought, words) = before_calls(&self.said.content, knows);
        self.said.reasoning += thought;
        self.said.content = words.to_owned();
        // Mistral's template wants nine letters and digits.
        let native = |call: &RawCall| ToolCall {
            id: (0..9).map(|_| fastrand::alphanumeric()).collect(),
            name: call.name.clone(),
            arguments: call.arguments.to_string(),
        };
        self.said.tool_calls = calls.iter().map(native).collect();
    }

    /// What the model said to its reader.
    pub(crate) fn words(&self) -> &str {
        without_thinking(&self.said.content).trim()
    }

    pub(crate) fn forget_thinking(&mut self) {
        if !self.words().is_empty() || !self.said.tool_calls.is_empty() {
            self.said.content = self.words().to_owned();
        }
        self.said.reasoning.clear();
    }

    /// `native` is how the request's tools are offered.
    pub(crate) fn messages(&self, native: NativeCalls) -> Vec<Message> {
        let (calls, images) = (&self.said.tool_calls, self.images.clone());
        if !calls.is_empty() && !matches!(native, NativeCalls::None | NativeCalls::ListOnly) {
            let results = self.results.iter().map(String::as_str).chain(std::iter::repeat(NOT_RUN));
            let answers = calls.iter().zip(results).map(|(call, result)| Message::tool(&call.id, result));
            // Servers take no image in a tool's answer.
            let shown =
                (!images.is_empty()).then(|| Message { images, ..Message::user("Here is the image.") });
            return [self.said.clone()].into_iter().chain(answers).chain(shown).collect();
        }
        let spelled = calls
            .iter()
            .map(|call| format!("\n{{\"name\": {}, \"arguments\": {}}}", json!(call.name), call.arguments));
        let content = self.said.content.clone() + &spelled.collect::<String>();
        let results = if self.results.is_empty() { NOT_RUN.to_owned() } else { self.results.join("\n\n") };
        let answer = match native == NativeCalls::ListOnly && self.next == Next::Harness && images.is_empty()
        {
            true => Message::tool("", results),
            false => Message { images, ..Message::user(results) },
        };
        vec![Message { content, tool_calls: Vec::new(), ..self.said.clone() }, answer]
    }
}

/// A conversation that can be stored, and taken up again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The tools that its prompt lists. Changing them would void the server's cache.
    pub tools: Vec<String>,
    /// Goes before the user's next words.
    pub aside: String,
    pub(crate) opening: String,
    /// They go with the opening.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    /// Of the turns that are gone.
    pub(crate) summary: String,
    /// The user's latest words, if their turn is gone.
    pub(crate) request: String,
    pub(crate) turns: Vec<Turn>,
    /// The server's count of tokens for one estimated, once it has given one.
    pub(crate) calibration: Option<f64>,
    /// Compactions in a row that saved little.
    pub(crate) futile: u32,
    /// Native calls have been refused, or have not worked.
    pub(crate) lacks_native: bool,
    /// A reply that is still arriving.
    #[serde(skip)]
    pub(crate) arriving: String,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.opening.is_empty()
    }

    /// Whether the model can still see this text.
    pub fn holds(&self, text: &str) -> bool {
        let results = self.turns.iter().flat_map(|turn| &turn.results);
        [&self.opening, &self.request].into_iter().chain(results).any(|said| said.contains(text))
    }

    /// Ends the model's part, with what had arrived of a reply, so that the user can speak next.
    pub fn close(&mut self) {
        let arrived = std::mem::take(&mut self.arriving);
        let words = without_thinking(&arrived).trim();
        self.close_with(&format!("{words}\n[Stopped here.]"));
    }

    pub(crate) fn close_with(&mut self, words: &str) {
        let is_closed =
            self.turns.last().is_some_and(|turn| turn.next == Next::User && turn.results.is_empty());
        if !is_closed && !self.is_empty() {
            let words = Some(words.trim()).filter(|words| !words.is_empty()).unwrap_or("(nothing)");
            self.turns.push(Turn::of(Message::assistant(words), Next::User));
        }
    }

    /// Thinking belongs to one task, and templates drop it at the user's next words.
    pub(crate) fn hear(&mut self, words: &str, images: &[Image]) {
        self.close();
        self.turns.iter_mut().for_each(Turn::forget_thinking);
        let words = format!("{}\n\n{words}", std::mem::take(&mut self.aside));
        if let Some(turn) = self.turns.last_mut() {
            (turn.results, turn.images) = (vec![words.trim().to_owned()], images.to_vec());
        }
    }

    /// For a model that cannot see. Says whether there were any.
    pub(crate) fn drop_images(&mut self) -> bool {
        let mut had_any = !std::mem::take(&mut self.images).is_empty();
        for turn in self.turns.iter_mut().filter(|turn| !turn.images.is_empty()) {
            turn.images.clear();
            turn.results.last_mut().into_iter().for_each(|result| *result = format!("{result}\n{UNSEEN}"));
            had_any = true;
        }
        had_any
    }

    pub(crate) fn first_message(&self) -> String {
        let parts =
            [("", &self.opening), ("Since then:\n", &self.summary), ("The user then said:\n", &self.request)];
        let told = parts.iter().filter(|(_, text)| !text.is_empty());
        told.map(|(heading, text)| format!("{heading}{text}")).join("\n\n")
    }

    /// Drops so many of the oldest turns, but not the words that the model is working on.
    pub(crate) fn cut(&mut self, count: usize) {
        let is_users = |turn: &Turn| turn.next == Next::User && !turn.results.is_empty();
        match self.turns.iter().rposition(is_users) {
            Some(latest) if latest < count => self.request = self.turns[latest].results.concat(),
            Some(_) => self.request.clear(),
            None => {}
        }
        self.turns.drain(..count);
    }

    /// Puts a placeholder for the oldest bulky output of a tool, sparing so many of the newest turns.
    pub(crate) fn drop_output(&mut self, spared: usize) -> bool {
        let older = self.turns.len().saturating_sub(spared);
        let is_harness = |turn: &&mut Turn| turn.next == Next::Harness;
        if let Some(turn) =
            self.turns[..older].iter_mut().filter(is_harness).find(|turn| !turn.images.is_empty())
        {
            turn.images.clear();
            return true;
        }
        let outputs = self.turns[..older].iter_mut().filter(is_harness);
        let bulky =
            outputs.flat_map(|turn| &mut turn.results).find(|result| result.len() > 4 * DROPPED.len());
        bulky.map(|result| DROPPED.clone_into(result)).is_some()
    }

    /// The oldest output goes first, then the oldest turn, then the summary, and at last half of the newest turn.
    pub(crate) fn forget_some(&mut self) -> bool {
        // Older turns go whole before the newest lose their output, which the model is still working with.
        if self.drop_output(RECENT) || (self.turns.len() <= RECENT && self.drop_output(1)) {
            return true;
        }
        if self.turns.len() > 1 {
            self.cut(1);
            return true;
        }
        let Some(newest) = self.turns.last_mut() else { return false };
        let arguments = newest.said.tool_calls.iter_mut().map(|call| &mut call.arguments);
        let results = newest.results.iter_mut().filter(|_| newest.next == Next::Harness);
        let texts = results
            .chain([&mut newest.said.content, &mut newest.said.reasoning, &mut self.summary])
            .chain(arguments);
        let longest = texts.max_by_key(|text| text.len()).filter(|text| text.len() > 16 * DROPPED.len());
        longest
            .map(|text| *text = format!("{}\n{DROPPED}", &text[..text.floor_char_boundary(text.len() / 2)]))
            .is_some()
    }
}
