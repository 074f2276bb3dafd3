//! A chat. Each turn is a run of its own on the chat's journal, so a turn that is stopped leaves one that can go on.

mod direct;
mod foreman;

use std::sync::Arc;

use divvy_task_model::{Event, Outcome};
use divvy_workspace::revert;

use crate::error::Flow;
use crate::explore::outcome_of;
use crate::run::Run;
use crate::{attempt, in_place};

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
    attempt::complete_merge(run).await?;
    in_place::note_dead_run(run)?;
    if !run.is_direct() {
        in_place::take_back(run).await?;
    }
    run.emit(Event::Settled)?;
    let answer = match input {
        ChatInput::Words(words) => {
            run.emit(Event::Said { text: words.clone() })?;
            if run.is_direct() {
                direct::answer(run, words).await?
            } else {
                foreman::answer(run, words).await?
            }
        }
        ChatInput::Compact if run.is_direct() => Ok(direct::compact(run).await?),
        ChatInput::Compact => {
            Ok("The foreman keeps only short notes, so there is nothing to compact.".to_owned())
        }
        ChatInput::Clear => {
            Ok(run.emit(Event::Cleared).map(|()| "The conversation is forgotten.".to_owned())?)
        }
        ChatInput::Undo => Ok(undo(run)?),
    };
    let mut outcome = outcome_of(run, answer);
    if matches!(input, ChatInput::Words(_)) {
        run.emit(Event::Settled)?;
        outcome.changed =
            run.read(|state| Some(state.chat.as_ref()?.turns.last()?.changed())).unwrap_or_default();
    }
    Ok(outcome)
}

fn undo(run: &Run) -> Flow<String> {
    let latest = run.read(|state| {
        let chat = state.chat.as_ref()?;
        chat.undoable().map(|turn| (turn, chat.turns[turn].clone()))
    });
    let Some((turn, exchange)) = latest else { return Ok("There is nothing to take back.".to_owned()) };
    let mut skipped = Vec::new();
    for step in exchange.steps.iter().rev() {
        skipped.extend(revert(&run.workspace, step, &run.store)?);
    }
    run.emit(Event::Undone { turn })?;
    let line = |path: &String| match skipped.contains(path) {
        true => format!("skipped {path}, which has been edited since"),
        false => format!("restored {path}"),
    };
    let report = exchange.changed().iter().map(line).collect::<Vec<_>>().join("\n");
    if run.is_direct() {
        direct::tell(run, &format!("[The user took back your changes:\n{report}]"))?;
    }
    Ok(report)
}
