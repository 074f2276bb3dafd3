//! What has been said in a tool loop, and the ways to make it shorter.

use divvy_llm_client::{Message, Reply};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{ActionFormat, brief};

const DROPPED: &str = "[Left out to save room.]";
const NOT_RUN: &str = "Not run.";

/// A reply, and what answered it. No cut parts the two.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) said: Message,
    /// One for each call; or one for the whole reply.
    pub(crate) results: Vec<String>,
    pub(crate) next: Next,
}

/// Who answers a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Next {
    Harness,
    User,
}

impl Turn {
    /// Keeps what the model said, without its thinking.
    pub(crate) fn new(reply: &Reply, is_readable: bool) -> Self {
        let text = crate::reply::without_thinking(&reply.text).trim();
        let text = if is_readable { text } else { brief::start_of(text, 100) };
        let text = if text.is_empty() && reply.tool_calls.is_empty() { "(nothing)" } else { text };
        Self {
            said: Message { tool_calls: reply.tool_calls.clone(), ..Message::assistant(text) },
            results: Vec::new(),
            next: Next::Harness,
        }
    }

    pub(crate) fn messages(&self, format: ActionFormat) -> Vec<Message> {
        let calls = &self.said.tool_calls;
        if format == ActionFormat::Native && !calls.is_empty() {
            let results = self.results.iter().map(String::as_str).chain(std::iter::repeat(NOT_RUN));
            let answers = calls.iter().zip(results).map(|(call, result)| Message::tool(&call.id, result));
            return [self.said.clone()].into_iter().chain(answers).collect();
        }
        let spelled = calls
            .iter()
            .map(|call| format!("\n{{\"name\": {}, \"arguments\": {}}}", json!(call.name), call.arguments));
        vec![
            Message::assistant(self.said.content.clone() + &spelled.collect::<String>()),
            Message::user(if self.results.is_empty() {
                NOT_RUN.to_owned()
            } else {
                self.results.join("\n\n")
            }),
        ]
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
    /// Of the turns that are gone.
    pub(crate) summary: String,
    /// The user's latest words, if their turn is gone.
    pub(crate) request: String,
    pub(crate) turns: Vec<Turn>,
    /// The server's count of tokens for one estimated, once it has given one.
    pub(crate) calibration: Option<f64>,
    /// Compactions in a row that saved little.
    pub(crate) futile: u32,
    /// The server has refused native calls.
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
        let words = crate::reply::without_thinking(&arrived).trim();
        self.close_with(&format!("{words}\n[Stopped here.]"));
    }

    pub(crate) fn close_with(&mut self, words: &str) {
        let is_closed =
            self.turns.last().is_some_and(|turn| turn.next == Next::User && turn.results.is_empty());
        if !is_closed && !self.is_empty() {
            let words = Some(words.trim()).filter(|words| !words.is_empty()).unwrap_or("(nothing)");
            self.turns.push(Turn { said: Message::assistant(words), results: Vec::new(), next: Next::User });
        }
    }

    pub(crate) fn hear(&mut self, words: &str) {
        self.close();
        let words = format!("{}\n\n{words}", std::mem::take(&mut self.aside));
        self.turns.last_mut().into_iter().for_each(|turn| turn.results = vec![words.trim().to_owned()]);
    }

    pub(crate) fn first_message(&self) -> String {
        let parts =
            [("", &self.opening), ("Since then:\n", &self.summary), ("The user then said:\n", &self.request)];
        let told = parts.iter().filter(|(_, text)| !text.is_empty());
        told.map(|(heading, text)| format!("{heading}{text}")).collect::<Vec<_>>().join("\n\n")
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
        let outputs = self.turns[..older].iter_mut().filter(|turn| turn.next == Next::Harness);
        let bulky =
            outputs.flat_map(|turn| &mut turn.results).find(|result| result.len() > 4 * DROPPED.len());
        bulky.map(|result| DROPPED.clone_into(result)).is_some()
    }

    /// The oldest output goes first, then the oldest turn, then the summary, and at last half of the newest turn.
    pub(crate) fn forget_some(&mut self) -> bool {
        if self.drop_output(1) {
            return true;
        }
        if self.turns.len() > 1 {
            self.cut(1);
            return true;
        }
        let Some(newest) = self.turns.last_mut() else { return false };
        let arguments = newest.said.tool_calls.iter_mut().map(|call| &mut call.arguments);
        let results = newest.results.iter_mut().filter(|_| newest.next == Next::Harness);
        let texts = results.chain([&mut newest.said.content, &mut self.summary]).chain(arguments);
        let longest = texts.max_by_key(|text| text.len()).filter(|text| text.len() > 16 * DROPPED.len());
        longest
            .map(|text| *text = format!("{}\n{DROPPED}", &text[..text.floor_char_boundary(text.len() / 2)]))
            .is_some()
    }
}
