//! A tool loop's history, as a request in one of the action formats and within the window.

use divvy_llm_client::{Finish, Message, NativeCalls, Reply, Request, ToolSpec, estimate_tokens};
use divvy_tools::Toolbox;
use itertools::Itertools;
use serde_json::json;

use crate::brief::start_of;
use crate::{History, Sampling};

/// A count that differs more from the estimate is no count of the whole prompt.
const CALIBRATIONS: (f64, f64) = (0.7, 3.0);
/// Room that is kept for the reply: this share of the window, up to so many tokens.
const REPLY_ROOM: (u32, u32) = (4, 4096);
/// Servers spell schemas out at length, so these are left out of native calls. They still answer.
const UNLISTED: &[&str] = &["list_dir", "find_files", "outline"];
/// A small model calls it before any change, and takes "no objection" for "done". The harness reviews in any case.
const NEVER_LISTED: &str = "review_diff";
/// The first three whose tools are listed show the tags. Models copy a word such as `<tool_name>`, and a folder too.
const EXAMPLES: &[(&str, &str)] = &[
    ("edit_file", "<path>a.py</path>\n<old_string>x = 1</old_string>\n<new_string>x = 2</new_string>"),
    ("edit_file", "<path>a.py</path>\n<content>\ndef added(x):\n    return x\n</content>"),
    ("write_file", "<path>b.py</path>\n<content>\ny = 1\n</content>"),
    ("search_files", "<pattern>parse_date</pattern>"),
    ("dispatch", "<task>In a.py, make parse_date accept 2020-01-31.</task>"),
    ("explore", "<question>Which function in a.py parses dates?</question>"),
    ("respond", "<text>It is parse_date.</text>"),
    ("finish", "<summary>What was found or done.</summary>"),
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ActionFormat {
    /// Native where the server or the model's template has such calls, else text.
    #[default]
    Auto,
    /// Tags, in which code needs no escaping.
    Text,
    Json,
    /// The server's own tool calls.
    Native,
}

pub(crate) struct Conversation<'a> {
    pub(crate) role: &'static str,
    pub(crate) toolbox: &'a Toolbox,
    /// Never `Auto`.
    pub(crate) format: ActionFormat,
    pub(crate) native: NativeCalls,
    pub(crate) sampling: Sampling,
    pub(crate) window: u32,
    pub(crate) history: &'a mut History,
}

impl Conversation<'_> {
    pub(crate) fn room(&self) -> u32 {
        self.window - (self.window / REPLY_ROOM.0).min(REPLY_ROOM.1)
    }

    /// Half of what the fixed text leaves. The other half is for the history.
    pub(crate) fn opening_room(&self) -> u32 {
        let tools = Request { tools: self.native_tools(), ..Request::default() }.estimated_tokens();
        self.room().saturating_sub(estimate_tokens(&self.system()) + tools) / 2
    }

    fn native_tools(&self) -> Vec<ToolSpec> {
        let listed = self.specs().filter(|spec| !UNLISTED.contains(&spec.name.as_str()));
        listed.filter(|_| self.format == ActionFormat::Native).cloned().collect()
    }

    /// Makes room in an attempt's history. `recap` stands in for what goes, and stays as it is until the next cut.
    /// A cut voids the server's cache, so it frees half of the room for the history.
    pub(crate) fn cut_for(&mut self, recap: &str) {
        let turns = std::mem::take(&mut self.history.turns);
        self.history.summary.clear();
        let spare = self.room().saturating_sub(self.size());
        start_of(recap, spare / 4).clone_into(&mut self.history.summary);
        self.history.turns = turns;
        let goal = self.room() - spare / 2;
        while self.size() > goal && self.history.turns.len() > 1 && self.history.forget_some() {}
    }

    fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.toolbox.specs().filter(|spec| spec.name != NEVER_LISTED)
    }

    fn system(&self) -> String {
        let calls = match self.format {
            ActionFormat::Native => return self.role.trim_end().to_owned(),
            ActionFormat::Auto | ActionFormat::Text => {
                include_str!("prompts/text_calls.txt").to_owned() + &self.example()
            }
            ActionFormat::Json => include_str!("prompts/json_calls.txt").to_owned(),
        };
        let tools: String = self
            .specs()
            .map(|spec| format!("{}: {}\n", Toolbox::signature(spec), spec.description))
            .collect();
        format!("{}\nTools:\n{tools}\n{}", self.role, calls.trim_end())
    }

    fn example(&self) -> String {
        let listed = EXAMPLES.iter().filter(|(tool, _)| self.specs().any(|spec| spec.name == *tool));
        let mut calls = listed.take(3).map(|(tool, arguments)| format!("<{tool}>\n{arguments}\n</{tool}>"));
        calls.join("\nOr:\n")
    }

    /// The prompt's size, by the server's way of counting as far as that is known.
    fn measure(&self, request: &Request) -> u32 {
        (f64::from(request.estimated_tokens()) * self.history.calibration.unwrap_or(1.0)) as u32
    }

    pub(crate) fn size(&self) -> u32 {
        self.measure(&self.build(""))
    }

    pub(crate) fn calibrate(&mut self, request: &Request, reply: &Reply) {
        // A halted reply has only an estimate.
        if reply.finish != Finish::Halted && reply.usage.input > 0 {
            let ratio = reply.usage.input as f64 / f64::from(request.estimated_tokens());
            self.history.calibration = Some(ratio.clamp(CALIBRATIONS.0, CALIBRATIONS.1));
        }
    }

    /// `note` goes after the last message, and is not kept. `None` if not even the opening fits.
    pub(crate) fn fit(&mut self, note: &str) -> Option<Request> {
        // Cutting the history voids the server's cache, so once it is needed, cut deep.
        let mut goal = self.room();
        loop {
            let mut request = self.build(note);
            let size = self.measure(&request);
            request.prompt_tokens = self.history.calibration.map(|_| size);
            if size <= goal {
                return Some(request);
            }
            goal = self.room() * 3 / 4;
            if !self.history.forget_some() {
                return (size <= self.room()).then_some(request);
            }
        }
    }

    fn build(&self, note: &str) -> Request {
        let first =
            Message { images: self.history.images.clone(), ..Message::user(self.history.first_message()) };
        let native = if self.format == ActionFormat::Native { self.native } else { NativeCalls::None };
        let mut messages = match native {
            // Such a template says how a call is written only where there is no system message.
            NativeCalls::ListOnly => {
                vec![Message { content: format!("{}\n\n{}", self.system(), first.content), ..first }]
            }
            _ => vec![Message::system(self.system()), first],
        };
        messages.extend(self.history.turns.iter().flat_map(|turn| turn.messages(native)));
        if let Some(last) = messages.last_mut().filter(|_| !note.is_empty()) {
            last.content = format!("{}\n\n{note}", last.content);
        }
        let mut request = self.sampling.request(messages);
        match self.format {
            ActionFormat::Auto | ActionFormat::Text => {}
            ActionFormat::Native => request.tools = self.native_tools(),
            ActionFormat::Json => {
                let calls = self.specs().map(|spec| {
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
