//! The one loop: ask, read the calls, run them, answer.

use async_trait::async_trait;
use divvy_llm_client::{Finish, Model, ModelError, Reply};
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput, Toolbox};

use crate::brief::narrowed;
use crate::conversation::{Conversation, Turn};
use crate::repeats::{HINTED_FROM, REFUSED_FROM, Repeats};
use crate::repetition::Repetition;
use crate::reply::{parse_arguments, without_thinking};
use crate::{ActionFormat, Brief, Parsed, RawCall, Sampling, parse_reply, window_of};

const WARNED_STEPS: u32 = 3;
/// Replies in a row without a call that could be read.
const MAX_MISSES: u32 = 3;
/// A data file may repeat itself for a while.
const ENDLESS_BYTES: usize = 8 << 10;
const NO_CALL: &str =
    "That reply made no tool call, so nothing happened. Make a call, or call finish if the task is done.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    /// Plain words are an answer, and end the loop.
    Answer,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Finished(String),
    GaveUp(String),
    OutOfSteps,
    Unreadable(String),
    TooLarge,
}

pub struct ToolLoop<'a> {
    pub model: &'a dyn Model,
    pub toolbox: &'a Toolbox,
    pub context: &'a ToolContext,
    pub purpose: Purpose,
    pub format: ActionFormat,
    pub max_steps: u32,
    pub sampling: Sampling,
    pub overseer: &'a dyn Overseer,
}

#[async_trait]
pub trait Overseer: Sync {
    /// Runs the call, or refuses to.
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError>;

    /// Is told of every call, those that could not be run too.
    fn note(&self, tool: &str, subject: &str, error: Option<&str>);
}

impl ToolLoop<'_> {
    pub async fn run(&self, brief: &Brief) -> Result<Ending, ModelError> {
        let mut conversation = self.open(brief, window_of(self.model.info().await));
        let (mut repeats, mut misses) = (Repeats::default(), 0);
        for left in (1..=self.max_steps).rev() {
            let Some(reply) = self.ask(&mut conversation, brief, left).await? else {
                return Ok(Ending::TooLarge);
            };
            let parsed = self.read(&reply);
            let mut turn = Turn::new(&reply, !matches!(parsed, Parsed::Unreadable(_)));
            misses = if matches!(parsed, Parsed::Calls(_)) { 0 } else { misses + 1 };
            match parsed {
                Parsed::Calls(calls) => {
                    if let Some(ending) = self.act(calls, &mut repeats, &mut turn.results).await {
                        return Ok(ending);
                    }
                }
                Parsed::Prose if self.is_conclusion(misses) => {
                    return Ok(Ending::Finished(turn.said.content));
                }
                Parsed::Prose if misses == MAX_MISSES => {
                    return Ok(Ending::Unreadable("the replies made no tool call".into()));
                }
                Parsed::Unreadable(why) if misses == MAX_MISSES => return Ok(Ending::Unreadable(why)),
                Parsed::Prose => turn.results.push(NO_CALL.to_owned()),
                Parsed::Unreadable(why) => turn.results.push(why),
            }
            conversation.turns.push(turn);
        }
        Ok(Ending::OutOfSteps)
    }

    fn open(&self, brief: &Brief, window: u32) -> Conversation<'_> {
        let role = match self.purpose {
            Purpose::Work => include_str!("prompts/work.txt"),
            Purpose::Answer => include_str!("prompts/answer.txt"),
        };
        let Self { toolbox, format, sampling, .. } = *self;
        let mut conversation = Conversation {
            role,
            toolbox,
            format,
            sampling,
            window,
            opening: String::new(),
            turns: Vec::new(),
        };
        let (opening, shown) = brief.render(conversation.opening_room());
        self.context.note_only_shown(&shown);
        let excerpts = brief.excerpts.iter().filter(|(_, text)| opening.contains(text.trim_end()));
        excerpts.for_each(|(path, _)| self.context.note_partly_shown(path));
        conversation.opening = opening;
        conversation
    }

    /// `None` if the window is too small.
    async fn ask<'s>(
        &'s self,
        conversation: &mut Conversation<'s>,
        brief: &Brief,
        left: u32,
    ) -> Result<Option<Reply>, ModelError> {
        let note = match left {
            1 => "This is your last step. Call finish now, or the work is lost.".to_owned(),
            2..=WARNED_STEPS => format!("Only {left} steps are left, and the last must be finish."),
            _ => String::new(),
        };
        while let Some(request) = conversation.request(&note) {
            match self.model.complete(&request, &mut Repetition::over(ENDLESS_BYTES)).await {
                Err(ModelError::Overflow { window }) => {
                    conversation.window =
                        narrowed(conversation.window, window, request.estimated_tokens() * 4 / 3);
                    if conversation.turns.is_empty() {
                        conversation.opening = self.open(brief, conversation.window).opening;
                    } else {
                        conversation.opening = brief.render(conversation.opening_room()).0;
                    }
                }
                Err(ModelError::NoNativeTools(_)) if conversation.format == ActionFormat::Native => {
                    conversation.format = ActionFormat::Text
                }
                reply => return reply.map(Some),
            }
        }
        Ok(None)
    }

    fn read(&self, reply: &Reply) -> Parsed {
        let is_cut = reply.finish != Finish::Stop;
        if !reply.tool_calls.is_empty() {
            let calls = reply.tool_calls.iter().map(|call| {
                let arguments =
                    if is_cut && call.arguments.trim().is_empty() { "{" } else { &call.arguments };
                Ok(RawCall { name: call.name.clone(), arguments: parse_arguments(arguments)? })
            });
            return calls.collect::<Result<_, String>>().map_or_else(Parsed::Unreadable, Parsed::Calls);
        }
        match parse_reply(&reply.text, &|name| self.toolbox.knows(name)) {
            Parsed::Prose if without_thinking(&reply.text).trim().is_empty() => {
                Parsed::Unreadable("The reply held no answer. Think less, and make a call.".into())
            }
            Parsed::Prose if is_cut => {
                Parsed::Unreadable("The reply ran on and was cut off. Be brief, and make a call.".into())
            }
            parsed => parsed,
        }
    }

    /// Models often end their work in plain words. After one reminder, the checks may as well decide.
    fn is_conclusion(&self, misses: u32) -> bool {
        self.purpose == Purpose::Answer || (misses > 1 && self.context.has_acted())
    }

    /// Runs the calls in order, up to the first that fails or ends the loop.
    async fn act(
        &self,
        calls: Vec<RawCall>,
        repeats: &mut Repeats,
        results: &mut Vec<String>,
    ) -> Option<Ending> {
        for call in calls {
            match self.call(call, repeats).await {
                Ok(ToolOutput::Finish(summary)) => return Some(Ending::Finished(summary)),
                Ok(ToolOutput::GiveUp(reason)) => return Some(Ending::GaveUp(reason)),
                Ok(ToolOutput::Text(text)) => results.push(text),
                Ok(_) => results.push("Done.".to_owned()),
                Err(error) => {
                    results.push(format!("Error: {error}"));
                    break;
                }
            }
        }
        None
    }

    async fn call(
        &self,
        RawCall { name, arguments }: RawCall,
        repeats: &mut Repeats,
    ) -> Result<ToolOutput, ToolError> {
        let call = self
            .toolbox
            .resolve(&name, arguments)
            .inspect_err(|error| self.overseer.note(&name, "", Some(&error.0)))?;
        let count = repeats.count(&call);
        let output = match count {
            REFUSED_FROM.. => Err(ToolError(
                "refused: you keep repeating this call with nothing changed. Do something else".into(),
            )),
            _ => self.overseer.run(&call, self.context).await.inspect(|_| repeats.note_success(&call)),
        };
        self.overseer.note(&call.name, &call.subject(), output.as_ref().err().map(|error| error.0.as_str()));
        let hinted = |text: String| match count {
            HINTED_FROM..REFUSED_FROM => format!(
                "{text}\nYou have made this same call {count} times with nothing changed. Try something else."
            ),
            _ => text,
        };
        match output {
            Ok(ToolOutput::Text(text)) => Ok(ToolOutput::Text(hinted(text))),
            other => other.map_err(|error| ToolError(hinted(error.0))),
        }
    }
}
