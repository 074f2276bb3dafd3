//! A chat. Each turn is a run of its own on the chat's journal, so a turn that is stopped leaves one that can go on.

use std::sync::Arc;

use divvy_task_model::{Event, Outcome};
use divvy_workspace::revert;

use super::{direct, foreman};
use crate::error::Flow;
use crate::run::parts::Run;
use crate::tool_use::explore::{Said, outcome_of};
use crate::workdir::in_place::{note_dead_run, take_back};
use crate::workdir::merge::complete_merge;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChatInput {
    Words(String),
    /// Summarise the conversation now.
    Compact,
    /// Forget the conversation. The files stay as they are.
    Clear,
    /// Take back the changes of the latest turn that has any.
    Undo,
}

pub(crate) async fn turn(run: &Arc<Run>, input: &ChatInput) -> Flow<Outcome> {
    complete_merge(&run.workdir).await?;
    note_dead_run(&run.workdir)?;
    if !run.log.is_direct() {
        take_back(&run.workdir).await?;
    }
    run.log.emit(Event::Settled)?;
    let answer = match input {
        ChatInput::Words(words) => {
            run.log.emit(Event::Said { text: words.clone() })?;
            if run.log.is_direct() {
                direct::answer(&run.workers, words).await?
            } else {
                foreman::answer(run, words).await?
            }
        }
        ChatInput::Compact if run.log.is_direct() => Said::Answer(direct::compact(&run.workers).await?),
        ChatInput::Compact => {
            Said::Answer("The foreman keeps only short notes, so there is nothing to compact.".to_owned())
        }
        ChatInput::Clear => {
            run.log.emit(Event::Cleared)?;
            Said::Answer("The conversation is forgotten.".to_owned())
        }
        ChatInput::Undo => Said::Answer(undo(run)?),
    };
    let mut outcome = outcome_of(&run.workers, answer);
    if matches!(input, ChatInput::Words(_)) {
        run.log.emit(Event::Settled)?;
        outcome.changed =
            run.log.read(|state| Some(state.chat.as_ref()?.turns.last()?.changed())).unwrap_or_default();
    }
    Ok(outcome)
}

fn undo(run: &Run) -> Flow<String> {
    let latest = run.log.read(|state| {
        let chat = state.chat.as_ref()?;
        chat.undoable().map(|turn| (turn, chat.turns[turn].clone()))
    });
    let Some((turn, exchange)) = latest else { return Ok("There is nothing to take back.".to_owned()) };
    let mut skipped = Vec::new();
    for step in exchange.steps.iter().rev() {
        skipped.extend(revert(&run.workdir.path, step, &run.log.store)?);
    }
    run.log.emit(Event::Undone { turn })?;
    let line = |path: &String| match skipped.contains(path) {
        true => format!("skipped {path}, which has been edited since"),
        false => format!("restored {path}"),
    };
    let report = exchange.changed().iter().map(line).collect::<Vec<_>>().join("\n");
    if run.log.is_direct() {
        direct::tell(&run.workers, &format!("[The user took back your changes:\n{report}]"))?;
    }
    Ok(report)
}
