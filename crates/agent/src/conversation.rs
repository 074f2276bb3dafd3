//! A tool loop's history, as a request in one of the action formats and within the window.

use divvy_llm_client::{Message, Reply, Request, estimate_tokens};
use divvy_tools::Toolbox;
use serde_json::json;

use crate::{Sampling, brief};

const DROPPED: &str = "[Left out to save room.]";
/// Room that is kept for the reply: this share of the window, up to so many tokens.
const REPLY_ROOM: (u32, u32) = (4, 4096);
/// Servers spell schemas out at length, so these are left out of native calls. They still answer.
const UNLISTED: &[&str] = &["list_dir", "find_files", "review_diff", "outline"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ActionFormat {
    /// Tags, in which code needs no escaping.
    #[default]
    Text,
    Json,
    /// The server's own tool calls.
    Native,
}

pub(crate) struct Turn {
    pub(crate) said: Message,
    /// One for each call; or one for the whole reply.
    pub(crate) results: Vec<String>,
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
        }
    }

    fn messages(&self, format: ActionFormat) -> Vec<Message> {
        let calls = &self.said.tool_calls;
        if format == ActionFormat::Native && !calls.is_empty() {
            let results = self.results.iter().map(String::as_str).chain(std::iter::repeat("Not run."));
            let answers = calls.iter().zip(results).map(|(call, result)| Message::tool(&call.id, result));
            return [self.said.clone()].into_iter().chain(answers).collect();
        }
        let spelled = calls
            .iter()
            .map(|call| format!("\n{{\"name\": {}, \"arguments\": {}}}", json!(call.name), call.arguments));
        vec![
            Message::assistant(self.said.content.clone() + &spelled.collect::<String>()),
            Message::user(self.results.join("\n\n")),
        ]
    }
}

pub(crate) struct Conversation<'a> {
    pub(crate) role: &'static str,
    pub(crate) toolbox: &'a Toolbox,
    pub(crate) format: ActionFormat,
    pub(crate) sampling: Sampling,
    pub(crate) window: u32,
    pub(crate) opening: String,
    pub(crate) turns: Vec<Turn>,
}

impl Conversation<'_> {
    fn room(&self) -> u32 {
        self.window - (self.window / REPLY_ROOM.0).min(REPLY_ROOM.1)
    }

    /// Half of what the fixed text leaves. The other half is for the history.
    pub(crate) fn opening_room(&self) -> u32 {
        self.room().saturating_sub(estimate_tokens(&self.system())) / 2
    }

    fn system(&self) -> String {
        let calls = match self.format {
            ActionFormat::Native => return self.role.trim_end().to_owned(),
            ActionFormat::Text => include_str!("prompts/text_calls.txt"),
            ActionFormat::Json => include_str!("prompts/json_calls.txt"),
        };
        let tools: String = self
            .toolbox
            .specs()
            .map(|spec| format!("{}: {}\n", Toolbox::signature(spec), spec.description))
            .collect();
        format!("{}\nTools:\n{tools}\n{}", self.role, calls.trim_end())
    }

    /// `note` goes after the last message, and is not kept. `None` if not even the opening fits.
    pub(crate) fn request(&mut self, note: &str) -> Option<Request> {
        // Cutting the history voids the server's cache, so once it is needed, cut deep.
        let mut goal = self.room();
        loop {
            let request = self.build(note);
            if request.estimated_tokens() <= goal {
                return Some(request);
            }
            goal = self.room() * 3 / 4;
            if !self.forget_some() {
                return Some(request).filter(|request| request.estimated_tokens() <= self.room());
            }
        }
    }

    /// The oldest result goes first, then the oldest turn, and at last half of the newest.
    fn forget_some(&mut self) -> bool {
        let Some((newest, older)) = self.turns.split_last_mut() else { return false };
        if let Some(result) = older
            .iter_mut()
            .flat_map(|turn| &mut turn.results)
            .find(|result| result.len() > 4 * DROPPED.len())
        {
            *result = DROPPED.to_owned();
        } else if !older.is_empty() {
            self.turns.remove(0);
        } else {
            let arguments = newest.said.tool_calls.iter_mut().map(|call| &mut call.arguments);
            let texts = newest.results.iter_mut().chain([&mut newest.said.content]).chain(arguments);
            let Some(longest) =
                texts.max_by_key(|text| text.len()).filter(|text| text.len() > 16 * DROPPED.len())
            else {
                return false;
            };
            *longest = format!("{}\n{DROPPED}", &longest[..longest.floor_char_boundary(longest.len() / 2)]);
        }
        true
    }

    fn build(&self, note: &str) -> Request {
        let mut messages = vec![Message::system(self.system()), Message::user(&self.opening)];
        messages.extend(self.turns.iter().flat_map(|turn| turn.messages(self.format)));
        if let Some(last) = messages.last_mut().filter(|_| !note.is_empty()) {
            last.content = format!("{}\n\n{note}", last.content);
        }
        let mut request = self.sampling.request(messages);
        match self.format {
            ActionFormat::Text => {}
            ActionFormat::Native => {
                request.tools = self
                    .toolbox
                    .specs()
                    .filter(|spec| !UNLISTED.contains(&spec.name.as_str()))
                    .cloned()
                    .collect()
            }
            ActionFormat::Json => {
                let calls = self.toolbox.specs().map(|spec| {
                    let properties = json!({"name": {"enum": [spec.name]}, "arguments": spec.parameters});
                    json!({"type": "object", "properties": properties, "required": ["name", "arguments"]})
                });
                request.opening = r#"{"name":"#.to_owned();
                request.schema = Some(json!({"anyOf": calls.collect::<Vec<_>>()}));
            }
        }
        request
    }
}
