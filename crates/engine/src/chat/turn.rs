//! A chat. Each turn is a run of its own on the chat's journal, so a turn that is stopped leaves one that can go on.

use std::sync::Arc;

use divvy_llm_client::Image;
use divvy_task_model::{Event, Outcome};

use super::prompt::Prompt;
use super::{direct, foreman};
use crate::context::attached::shortened_note;
use crate::error::Flow;
use crate::run::parts::Run;
use crate::storage::undo::undo;
use crate::tool_use::explore::{Said, outcome_of};
use crate::workdir::in_place::take_back;
use crate::workdir::merge::complete_merge;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChatInput {
    Words(String),
    Prompt(Prompt),
    /// Summarise the conversation now.
    Compact,
    /// Forget the conversation. The files stay as they are.
    Clear,
    /// Take back the changes of the latest turn that has any.
    Undo,
}

impl ChatInput {
    pub(crate) fn prompt(&self) -> Option<Prompt> {
        match self {
            Self::Words(words) => Some(Prompt::new(words)),
            Self::Prompt(prompt) => Some(prompt.clone()),
            _ => None,
        }
    }
}

pub(crate) async fn turn(run: &Arc<Run>, input: &ChatInput) -> Flow<Outcome> {
    complete_merge(&run.workdir).await?;
    if !run.log.is_direct() {
        take_back(&run.workdir).await?;
    }
    run.log.emit(Event::Settled)?;
    let answer = match input {
        ChatInput::Words(words) => hear(run, Prompt::new(words)).await?,
        ChatInput::Prompt(prompt) => hear(run, prompt.clone()).await?,
        ChatInput::Compact if run.log.is_direct() => Said::Answer(direct::compact(&run.workers).await?),
        ChatInput::Compact => {
            Said::Answer("The foreman keeps only short notes, so there is nothing to compact.".to_owned())
        }
        ChatInput::Clear => {
            run.log.emit(Event::Cleared)?;
            Said::Answer("The conversation is forgotten.".to_owned())
        }
        ChatInput::Undo => Said::Answer(take_turn_back(run)?),
    };
    let mut outcome = outcome_of(&run.workers, answer);
    if input.prompt().is_some() {
        run.log.emit(Event::Settled)?;
        outcome.changed =
            run.log.read(|state| Some(state.chat.as_ref()?.turns.last()?.changed())).unwrap_or_default();
    }
    Ok(outcome)
}

async fn hear(run: &Arc<Run>, prompt: Prompt) -> Flow<Said> {
    let workspace = run.workdir.files(&run.workdir.path)?;
    let Prompt { words, files, notes, mode } = prompt.with_mentions(&workspace);
    run.log.images().extend(files.iter().filter_map(|path| Image::new(&workspace.read(path).ok()?).ok()));
    let switched =
        mode.filter(|mode| run.log.read(|state| state.chat.as_ref().is_some_and(|chat| chat.mode != *mode)));
    switched.into_iter().try_for_each(|mode| run.log.emit(Event::Switched { mode }))?;
    run.log.emit(Event::Said { text: words.clone() })?;
    if !files.is_empty() || !notes.is_empty() {
        run.log.emit(Event::Attached {
            files,
            notes: notes.iter().map(|note| shortened_note(note)).collect(),
        })?;
    }
    if !run.log.is_direct() {
        return foreman::answer(run, &words).await;
    }
    if switched.is_some() {
        direct::tell(&run.workers, &run.log.read(foreman::notes))?;
    }
    direct::answer(&run.workers, &words).await
}

fn take_turn_back(run: &Run) -> Flow<String> {
    let latest = run.log.read(|state| {
        let chat = state.chat.as_ref()?;
        chat.undoable().map(|turn| (turn, chat.turns[turn].clone()))
    });
    let Some((turn, exchange)) = latest else { return Ok("There is nothing to take back.".to_owned()) };
    let mut undone = undo(&run.workdir.path, &exchange.steps, &run.log.store)?;
    let mut installs = run.log.read(|state| state.installs.clone());
    installs.retain(|install| install.turn == Some(turn));
    undone.take_installs_back(&run.workdir.path, &installs, &run.workdir.session_folder())?;
    let report = undone.lines().join("\n");
    run.log.emit(Event::Undone { turn })?;
    if run.log.is_direct() {
        direct::tell(&run.workers, &format!("[The user took back your changes:\n{report}]"))?;
    }
    Ok(report)
}
