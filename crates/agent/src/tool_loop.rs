//! The one loop: ask, read the calls, run them, answer.

use divvy_llm_client::{
    Finish, Model, ModelError, NativeCalls, Observer, Progress, Reply, Request, estimate_tokens,
};
use divvy_tools::{ToolContext, Toolbox};

use crate::brief::narrowed;
use crate::calls::{Calls, read};
use crate::conversation::Conversation;
use crate::history::Turn;
use crate::repeats::Repeats;
use crate::repetition::Repetition;
use crate::{ActionFormat, Brief, Compaction, Ending, History, Overseer, Parsed, Sampling, window_of};

const WARNED_STEPS: u32 = 3;
/// Replies in a row without a call that could be read.
const MAX_MISSES: u32 = 3;
/// The harness can do without the foreman, so it waits less.
const FOREMAN_MISSES: u32 = 2;
const OUT_OF_STEPS: &str =
    "You have no steps left. Make no call. Tell the user what is done, and what is left.";
/// A data file may repeat itself for a while.
const ENDLESS_BYTES: usize = 8 << 10;
const NO_CALL: &str = "That reply made no tool call, so nothing happened: code or JSON without a tool's name changes no file. Is all of the task done? If so, call finish. If not, make your next call.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    /// In this and those below, plain words are an answer, and end the loop.
    Answer,
    Foreman,
    Chat,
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

/// The replies since the last that made a call.
#[derive(Default)]
struct Misses {
    count: u32,
    /// The latest was plain words, and the model has been asked whether all is done.
    is_asked: bool,
    has_called: bool,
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
        if !brief.images.is_empty() && !self.model.abilities().await.sees {
            return Err(ModelError::NoImages);
        }
        match conversation.history.is_empty() {
            true => self.open(brief, &mut conversation),
            false if estimate_tokens(words) > conversation.opening_room() => return Ok(Ending::TooLarge),
            false => conversation.history.hear(words, &brief.images),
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

    /// The request with which [`Self::run`] would start.
    pub async fn first_request(&self, brief: &Brief) -> Option<Request> {
        let mut history = History::default();
        let mut conversation = self.conversation(&mut history).await;
        self.open(brief, &mut conversation);
        conversation.fit("")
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
        let Self { toolbox, context, overseer, .. } = *self;
        let (mut calls, mut misses) =
            (Calls { toolbox, context, overseer, repeats: Repeats::default() }, Misses::default());
        for left in (1..=self.max_steps).rev() {
            let Some(reply) = self.ask(conversation, brief, &self.warning(left)).await? else {
                return Ok(Ending::TooLarge);
            };
            let ending = match read(&reply, toolbox) {
                Parsed::Calls(made) => {
                    misses = Misses { has_called: true, ..Misses::default() };
                    let mut turn = Turn::new(&reply, true);
                    if reply.tool_calls.is_empty()
                        && conversation.format == ActionFormat::Native
                        && conversation.native == NativeCalls::Template
                    {
                        turn.make_native(&made, &|name| toolbox.knows(name));
                    }
                    let turn = conversation.history.turns.push_mut(turn);
                    calls.run(made, reply.finish == Finish::Stop, turn).await
                }
                Parsed::Prose => self.hear_words(&reply, conversation, &mut misses),
                Parsed::Unreadable(why) => {
                    (misses.count, misses.is_asked) = (misses.count + 1, false);
                    self.miss(Turn::new(&reply, false), why, conversation, &misses)
                }
            };
            match ending {
                Some(Ending::Finished(summary)) => {
                    let Some(objection) = overseer.objection(context).await else {
                        return Ok(Ending::Finished(summary));
                    };
                    calls.repeats.note_objection(&objection);
                    conversation
                        .history
                        .turns
                        .last_mut()
                        .into_iter()
                        .for_each(|turn| turn.results.push(objection.clone()));
                }
                Some(ending) => return Ok(ending),
                None => {
                    let result =
                        conversation.history.turns.last_mut().and_then(|turn| turn.results.last_mut());
                    if let Some((result, remark)) = result.zip(overseer.remark(context).await) {
                        *result = format!("{}\n{remark}", result.trim_end());
                    }
                }
            }
            overseer.keep(conversation.history);
            if calls.repeats.is_stuck() {
                return Ok(Ending::Stuck);
            }
        }
        if self.purpose == Purpose::Chat {
            self.account(conversation, brief).await
        } else {
            Ok(Ending::OutOfSteps)
        }
    }

    /// Plain words are an answer. At work they may also be "Now I will add triple", so the model is asked once.
    fn hear_words(
        &self,
        reply: &Reply,
        conversation: &mut Conversation<'_>,
        misses: &mut Misses,
    ) -> Option<Ending> {
        let turn = Turn::new(reply, true);
        let finished = Some(Ending::Finished(turn.words().to_owned()));
        if self.purpose != Purpose::Work {
            return finished;
        }
        if misses.is_asked && misses.has_called {
            conversation.history.turns.push(turn);
            return finished;
        }
        // Some servers take a request's tools, and tell the model nothing of them.
        if misses.is_asked && self.format == ActionFormat::Auto {
            conversation.format = ActionFormat::Text;
        }
        (misses.count, misses.is_asked) = (misses.count + 1, true);
        let ending = self.miss(turn, NO_CALL.to_owned(), conversation, misses).filter(|_| !misses.has_called);
        ending.map(|_| Ending::Unreadable("the replies made no tool call".into()))
    }

    /// Answers a reply of which nothing could be run.
    fn miss(
        &self,
        mut turn: Turn,
        why: String,
        conversation: &mut Conversation<'_>,
        misses: &Misses,
    ) -> Option<Ending> {
        turn.results.push(why.clone());
        conversation.history.turns.push(turn);
        let allowed = if self.purpose == Purpose::Foreman { FOREMAN_MISSES } else { MAX_MISSES };
        (misses.count >= allowed).then_some(Ending::Unreadable(why))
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
            .filter(|reply| matches!(read(reply, self.toolbox), Parsed::Prose));
        Ok(reply
            .map_or(Ending::OutOfSteps, |reply| Ending::Finished(Turn::new(&reply, true).words().to_owned())))
    }

    async fn conversation<'s>(&'s self, history: &'s mut History) -> Conversation<'s> {
        let role = match self.purpose {
            Purpose::Work => include_str!("prompts/work.txt"),
            Purpose::Answer => include_str!("prompts/answer.txt"),
            Purpose::Foreman => include_str!("prompts/foreman.txt"),
            Purpose::Chat => include_str!("prompts/direct.txt"),
        };
        let Self { toolbox, format, sampling, .. } = *self;
        let told = self.model.abilities().await.calls;
        let format = match format {
            ActionFormat::Auto | ActionFormat::Native if history.lacks_native => ActionFormat::Text,
            ActionFormat::Auto if told == NativeCalls::None => ActionFormat::Text,
            ActionFormat::Auto => ActionFormat::Native,
            chosen => chosen,
        };
        let native = if told == NativeCalls::None { NativeCalls::Server } else { told };
        let window = window_of(self.model.info().await);
        Conversation { role, toolbox, format, native, sampling, window, history }
    }

    fn open(&self, brief: &Brief, conversation: &mut Conversation<'_>) {
        let (opening, shown) = brief.render(conversation.opening_room());
        self.context.note_only_shown(&shown);
        let excerpts = brief.excerpts.iter().filter(|(_, text)| opening.contains(text.trim_end()));
        excerpts.for_each(|(path, _)| self.context.note_partly_shown(path));
        (conversation.history.opening, conversation.history.images) = (opening, brief.images.clone());
    }

    /// It is not kept in the history, so a chat, whose prompt must only grow, gets none.
    fn warning(&self, left: u32) -> String {
        match left {
            _ if matches!(self.purpose, Purpose::Chat | Purpose::Foreman) => String::new(),
            1 => "This is your last step. If the task is done, call finish now.".to_owned(),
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
        if !self.model.abilities().await.sees {
            conversation.history.drop_images();
        }
        self.make_room(conversation).await?;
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
                        _ => {
                            conversation.history.opening = brief.render(conversation.opening_room()).0;
                            self.make_room(conversation).await?;
                        }
                    }
                }
                // What the user has attached cannot be done without.
                Err(ModelError::NoImages)
                    if brief.images.is_empty() && conversation.history.drop_images() => {}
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

    async fn make_room(&self, conversation: &mut Conversation<'_>) -> Result<(), ModelError> {
        if conversation.size() <= conversation.room() {
            return Ok(());
        }
        match (self.overseer.summariser(), self.overseer.recap()) {
            (Some(summariser), _) => self.overseer.compacted(conversation.compact(summariser, false).await?),
            (_, Some(recap)) => conversation.cut_for(&recap),
            _ => {}
        }
        Ok(())
    }
}
