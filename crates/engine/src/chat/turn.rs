//! A chat. Each turn is a run of its own on the chat's journal, so a turn that is stopped leaves one that can go on.

use std::sync::Arc;

use divvy_llm_client::Image;
use divvy_task_model::{Event, Outcome, State, Status};

use super::prompt::Prompt;
use super::{direct, foreman};
use crate::context::attached::shortened_note;
use crate::error::Flow;
use crate::run::parts::Run;
use crate::storage::sessions::Sessions;
use crate::storage::undo::undo;
use crate::tool_use::explore::{Said, outcome_of};
use crate::workdir::in_place::take_back;
use crate::workdir::merge::complete_merge;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChatInput {
    Prompt(Prompt),
    /// Summarise the conversation now.
    Compact,
    /// Forget the conversation. The files stay as they are.
    Clear,
    /// Take back the changes of the latest turn that has any.
    Undo,
    /// Take back those of this turn, counted from 0. To do that twice does no more.
    UndoTurn(usize),
}

pub(crate) async fn turn(run: &Arc<Run>, input: &ChatInput) -> Flow<Outcome> {
    complete_merge(&run.workdir).await?;
    if !run.log.is_direct() {
        take_back(&run.workdir).await?;
    }
    run.log.emit(Event::Settled)?;
    let answer = match input {
        ChatInput::Prompt(prompt) => hear(run, prompt.clone()).await?,
        ChatInput::Compact if run.log.is_direct() => Said::Answer(direct::compact(&run.workers).await?),
        ChatInput::Compact => {
            Said::Answer("The foreman keeps only short notes, so there is nothing to compact.".to_owned())
        }
        ChatInput::Clear => {
            run.log.emit(Event::Cleared)?;
            Said::Answer("The conversation is forgotten.".to_owned())
        }
        ChatInput::Undo => return take_turn_back(run, run.log.read(|state| state.chat.as_ref()?.undoable())),
        ChatInput::UndoTurn(turn) => return take_turn_back(run, Some(*turn)),
    };
    let mut outcome = outcome_of(&run.workers, answer);
    if matches!(input, ChatInput::Prompt(_)) {
        run.log.emit(Event::Settled)?;
        outcome.changed = run.log.read(changed_by_latest_turn);
    }
    Ok(outcome)
}

pub(crate) fn changed_by_latest_turn(state: &State) -> Vec<String> {
    let latest = state.chat.as_ref().and_then(|chat| chat.turns.len().checked_sub(1));
    latest.into_iter().flat_map(|turn| state.changes_of_turn(turn)).map(|change| change.path).collect()
}

async fn hear(run: &Arc<Run>, prompt: Prompt) -> Flow<Said> {
    let workspace = run.workdir.own_files()?;
    let Prompt { words, files, notes, mode } = prompt.with_mentions(&workspace);
    run.log.images().extend(files.iter().filter_map(|path| Image::new(&workspace.read(path).ok()?).ok()));
    let switched =
        mode.filter(|mode| run.log.read(|state| state.chat.as_ref().is_some_and(|chat| chat.mode != *mode)));
    switched.into_iter().try_for_each(|mode| run.log.emit(Event::Switched { mode }))?;
    let is_first = run.log.read(|state| state.chat.as_ref().is_some_and(|chat| chat.turns.is_empty()));
    let earlier = is_first.then(|| Sessions::of(&run.config).earlier_run(&run.workdir.path)).flatten();
    let has_news = switched.is_some() || earlier.is_some();
    earlier.into_iter().try_for_each(|earlier| run.log.emit(Event::Recalled { run: earlier }))?;
    run.log.emit(Event::Said { text: words.clone() })?;
    if !files.is_empty() || !notes.is_empty() {
        let notes = notes.iter().map(|note| shortened_note(note)).collect();
        run.log.emit(Event::Attached { files, notes })?;
    }
    if !run.log.is_direct() {
        return foreman::answer(run, &words).await;
    }
    if has_news {
        direct::tell(&run.workers, &run.log.read(foreman::notes))?;
    }
    direct::answer(&run.workers, &words).await
}

/// It has failed if a file had to be left as it is.
fn take_turn_back(run: &Run, turn: Option<usize>) -> Flow<Outcome> {
    let steps = run.log.read(|state| Some(state.chat.as_ref()?.turns.get(turn?)?.standing_steps()));
    let Some((turn, steps)) = turn.zip(steps.filter(|steps| !steps.is_empty())) else {
        return Ok(outcome_of(&run.workers, Said::Answer("There is nothing to take back.".to_owned())));
    };
    let mut undone = undo(&run.workdir.path, &steps, &run.log.store)?;
    let mut installs = run.log.read(|state| state.installs.clone());
    installs.retain(|install| install.turn == Some(turn));
    undone.take_installs_back(&run.workdir.path, &installs, &run.workdir.session_folder())?;
    let report = undone.lines().join("\n");
    run.log.emit(Event::Undone { turn, skipped: undone.skipped.clone() })?;
    if run.log.is_direct() {
        direct::tell(&run.workers, &format!("[The user took back your changes:\n{report}]"))?;
    }
    Ok(match undone.skipped.is_empty() {
        true => outcome_of(&run.workers, Said::Answer(report)),
        false => {
            run.log.outcome(Status::Failed, format!("not all was taken back: {}", undone.lines().join("; ")))
        }
    })
}
