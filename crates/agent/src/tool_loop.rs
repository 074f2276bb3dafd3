//! The one loop: ask, read the calls, run them, answer.

use async_trait::async_trait;
use divvy_llm_client::{Finish, Model, ModelError, Observer, Progress, Reply, estimate_tokens};
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput, Toolbox};

use crate::brief::narrowed;
use crate::conversation::Conversation;
use crate::history::Turn;
use crate::repeats::{HINTED_FROM, REFUSED_FROM, Repeats};
use crate::repetition::Repetition;
use crate::reply::{parse_arguments, without_thinking};
use crate::{ActionFormat, Brief, Compaction, History, Parsed, RawCall, Sampling, parse_reply, window_of};

const WARNED_STEPS: u32 = 3;
/// Replies in a row without a call that could be read.
const MAX_MISSES: u32 = 3;
/// The harness can do without the foreman, so it waits less.
const FOREMAN_MISSES: u32 = 2;
const OUT_OF_STEPS: &str =
    "You have no steps left. Make no call. Tell the user what is done, and what is left.";
/// A data file may repeat itself for a while.
const ENDLESS_BYTES: usize = 8 << 10;
const NO_CALL: &str =
    "That reply made no tool call, so nothing happened. Make a call, or call finish if the task is done.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    /// In this and those below, plain words are an answer, and end the loop.
    Answer,
    Foreman,
    Chat,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Finished(String),
    GaveUp(String),
    OutOfSteps,
    Unreadable(String),
    TooLarge,
}

/// What the harness has to say after an edit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lead {
    Nothing,
    /// It follows the edit's own result.
    Tell(String),
    /// The same, and the work cannot end as it is.
    Object(String),
    /// The work is done, with this summary.
    Done(String),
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

    /// Is asked after each reply whose calls have all been run.
    async fn lead(&self) -> Lead {
        Lead::Nothing
    }

    /// Is shown the history after each step.
    fn keep(&self, _history: &History) {}

    /// Without one, a history that is too long just loses its oldest turns.
    fn summariser(&self) -> Option<&dyn Model> {
        None
    }

    fn compacted(&self, _compaction: Compaction) {}
}

impl ToolLoop<'_> {
    pub async fn run(&self, brief: &Brief) -> Result<Ending, ModelError> {
        self.go_on(brief, &mut History::default()).await
    }

    /// Opens an empty history with the brief. To any other, the brief's task is the user's next words.
    /// If this is cut short, [`History::close`] leaves one that can go on.
    pub async fn go_on(&self, brief: &Brief, history: &mut History) -> Result<Ending, ModelError> {
        let (before, mut conversation) = (history.clone(), self.conversation(history).await);
        let words = &brief.task.instructions;
        match conversation.history.is_empty() {
            true => self.open(brief, &mut conversation),
            false if estimate_tokens(words) > conversation.opening_room() => return Ok(Ending::TooLarge),
            false => conversation.history.hear(words),
        }
        // What a user has attached stands in their words.
        for path in brief.task.inputs.iter().filter(|_| self.purpose == Purpose::Chat) {
            match conversation.history.holds(&format!("\n{path}:\n```")) {
                true => self.context.note_shown(path),
                false => self.context.note_partly_shown(path),
            }
        }
        let ending = self.steps(&mut conversation, brief).await?;
        match &ending {
            Ending::Finished(words) | Ending::GaveUp(words) => history.close_with(words),
            Ending::TooLarge if before.is_empty() => *history = before,
            _ => history.close(),
        }
        Ok(ending)
    }

    /// Summarises the history now.
    pub async fn compact(
        &self,
        history: &mut History,
        summariser: &dyn Model,
    ) -> Result<Compaction, ModelError> {
        self.conversation(history).await.compact(summariser, true).await
    }

    async fn steps(&self, conversation: &mut Conversation<'_>, brief: &Brief) -> Result<Ending, ModelError> {
        let (mut repeats, mut misses) = (Repeats::default(), 0);
        for left in (1..=self.max_steps).rev() {
            let Some(reply) = self.ask(conversation, brief, &self.warning(left)).await? else {
                return Ok(Ending::TooLarge);
            };
            let parsed = self.read(&reply);
            let mut turn = Turn::new(&reply, !matches!(parsed, Parsed::Unreadable(_)));
            misses = if matches!(parsed, Parsed::Calls(_)) { 0 } else { misses + 1 };
            let is_last =
                misses == if self.purpose == Purpose::Foreman { FOREMAN_MISSES } else { MAX_MISSES };
            let mut calls = Vec::new();
            match parsed {
                Parsed::Calls(made) => calls = made,
                Parsed::Prose if self.is_conclusion(misses) => {
                    return Ok(Ending::Finished(turn.said.content));
                }
                Parsed::Prose if is_last => {
                    return Ok(Ending::Unreadable("the replies made no tool call".into()));
                }
                Parsed::Unreadable(why) if is_last => return Ok(Ending::Unreadable(why)),
                Parsed::Prose => turn.results.push(NO_CALL.to_owned()),
                Parsed::Unreadable(why) => turn.results.push(why),
            }
            let history = &mut *conversation.history;
            history.turns.push(turn);
            let at = history.turns.len() - 1;
            let results = &mut history.turns[at].results;
            let lead = match self.act(calls, &mut repeats, results).await {
                None => self.overseer.lead().await,
                // A model that finishes in the same breath as it edits has not seen the result.
                Some(ending @ Ending::Finished(_)) if left > 1 => match self.overseer.lead().await {
                    objection @ Lead::Object(_) => {
                        results.push("It is not finished.".to_owned());
                        objection
                    }
                    _ => return Ok(ending),
                },
                Some(ending) => return Ok(ending),
            };
            match (lead, results.last_mut()) {
                (Lead::Done(summary), _) => return Ok(Ending::Finished(summary)),
                (Lead::Tell(words) | Lead::Object(words), Some(result)) => {
                    *result = format!("{}\n{words}", result.trim_end())
                }
                _ => {}
            }
            self.overseer.keep(history);
        }
        if self.purpose == Purpose::Chat {
            self.account(conversation, brief).await
        } else {
            Ok(Ending::OutOfSteps)
        }
    }

    /// At the step limit, a person wants to hear where things stand.
    async fn account(
        &self,
        conversation: &mut Conversation<'_>,
        brief: &Brief,
    ) -> Result<Ending, ModelError> {
        let last = conversation.history.turns.last_mut().and_then(|turn| turn.results.last_mut());
        last.into_iter().for_each(|result| *result = format!("{result}\n\n{OUT_OF_STEPS}"));
        let reply = self
            .ask(conversation, brief, "")
            .await?
            .filter(|reply| matches!(self.read(reply), Parsed::Prose));
        Ok(reply.map_or(Ending::OutOfSteps, |reply| Ending::Finished(Turn::new(&reply, true).said.content)))
    }

    async fn conversation<'s>(&'s self, history: &'s mut History) -> Conversation<'s> {
        let role = match self.purpose {
            Purpose::Work => include_str!("prompts/work.txt"),
            Purpose::Answer => include_str!("prompts/answer.txt"),
            Purpose::Foreman => include_str!("prompts/foreman.txt"),
            Purpose::Chat => include_str!("prompts/direct.txt"),
        };
        let Self { toolbox, format, sampling, .. } = *self;
        let format =
            if history.lacks_native && format == ActionFormat::Native { ActionFormat::Text } else { format };
        Conversation { role, toolbox, format, sampling, window: window_of(self.model.info().await), history }
    }

    fn open(&self, brief: &Brief, conversation: &mut Conversation<'_>) {
        let (opening, shown) = brief.render(conversation.opening_room());
        self.context.note_only_shown(&shown);
        let excerpts = brief.excerpts.iter().filter(|(_, text)| opening.contains(text.trim_end()));
        excerpts.for_each(|(path, _)| self.context.note_partly_shown(path));
        conversation.history.opening = opening;
    }

    /// It is not kept in the history, so a chat, whose prompt must only grow, gets none.
    fn warning(&self, left: u32) -> String {
        match left {
            _ if matches!(self.purpose, Purpose::Chat | Purpose::Foreman) => String::new(),
            1 => "This is your last step. Call finish now, or the work is lost.".to_owned(),
            2..=WARNED_STEPS => format!("Only {left} steps are left, and the last must be finish."),
            _ => String::new(),
        }
    }

    /// `None` if the window is too small.
    async fn ask(
        &self,
        conversation: &mut Conversation<'_>,
        brief: &Brief,
        note: &str,
    ) -> Result<Option<Reply>, ModelError> {
        if let Some(summariser) =
            self.overseer.summariser().filter(|_| conversation.size() > conversation.room())
        {
            self.overseer.compacted(conversation.compact(summariser, false).await?);
        }
        while let Some(request) = conversation.fit(note) {
            let (mut repetition, arriving) =
                (Repetition::over(ENDLESS_BYTES), &mut conversation.history.arriving);
            let mut watch = |progress: Progress<'_>| {
                match progress {
                    Progress::Text(piece) => arriving.push_str(piece),
                    Progress::Retrying { .. } => arriving.clear(),
                    _ => {}
                }
                repetition.on(progress)
            };
            let reply = self.model.complete(&request, &mut watch).await;
            conversation.history.arriving.clear();
            match reply {
                Err(ModelError::Overflow { window }) => {
                    conversation.window = narrowed(conversation.window, window, conversation.size() * 4 / 3);
                    match self.purpose {
                        _ if conversation.history.turns.is_empty() => self.open(brief, conversation),
                        Purpose::Chat => {}
                        _ => conversation.history.opening = brief.render(conversation.opening_room()).0,
                    }
                }
                Err(ModelError::NoNativeTools(_)) if conversation.format == ActionFormat::Native => {
                    (conversation.format, conversation.history.lacks_native) = (ActionFormat::Text, true);
                }
                Ok(reply) if self.purpose == Purpose::Chat => {
                    conversation.calibrate(&request, &reply);
                    return Ok(Some(reply));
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
        self.purpose != Purpose::Work || (misses > 1 && self.context.has_acted())
    }

    /// Runs the calls in order, up to the first that fails or ends the loop. A failed edit does not hold back edits of other files.
    async fn act(
        &self,
        calls: Vec<RawCall>,
        repeats: &mut Repeats,
        results: &mut Vec<String>,
    ) -> Option<Ending> {
        let edited = |call: &RawCall| {
            call.arguments["path"].as_str().filter(|_| call.name == "edit_file").map(str::to_owned)
        };
        let mut unedited: Vec<Option<String>> = Vec::new();
        for call in calls {
            let path = edited(&call);
            if !unedited.is_empty()
                && (path.is_none() || unedited.contains(&None) || unedited.contains(&path))
            {
                results.push("The remaining calls were not run.".to_owned());
                break;
            }
            match self.call(call, repeats).await {
                Ok(ToolOutput::Finish(summary)) => return Some(Ending::Finished(summary)),
                Ok(ToolOutput::GiveUp(reason)) => return Some(Ending::GaveUp(reason)),
                Ok(ToolOutput::Text(text)) => results.push(text),
                Ok(_) => results.push("Done.".to_owned()),
                Err(error) => {
                    results.push(format!("Error: {error}"));
                    unedited.push(path);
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
