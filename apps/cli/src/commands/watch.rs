//! Showing a session as it runs, with a person's answers and signals going the other way.

use divvy_engine::{Answer, Command, Controller, Outcome, Pending, Session, State, Status, Topic};
use divvy_settings::Settings;

use super::guided;
use crate::Error;
use crate::view::{self, Input, Screen, Style, Typed, requests};

pub(super) struct Watched {
    pub(super) code: u8,
    pub(super) state: State,
    /// The last reply's words, as far as they were printed.
    pub(super) spoken: String,
}

pub(super) async fn watch(
    session: Session,
    settings: &Settings,
    input: &mut Input,
    start: impl AsyncFnOnce(Session) -> Result<Outcome, Error>,
) -> Result<Watched, Error> {
    let (mut events, controller, stop) =
        (session.events(), session.controller(), divvy_settings::stop_signal()?);
    let interrupter = controller.clone();
    let signalled = tokio::spawn(async move {
        let code = stop.await;
        interrupter.send(Command::Interrupt);
        code
    });
    let mut screen = Screen::new(settings, session.state());
    let mut desk =
        Desk { settings, controller, asked: None, answered: Vec::new(), is_closing: false, amended_at: None };
    let show = async {
        loop {
            let wanted = desk.wanted(&mut screen, input);
            let (prompt, style) = wanted.unwrap_or(("", Style::Plain));
            tokio::select! {
                biased;
                record = events.next() => match record {
                    Some(record) => screen.show(&record),
                    None => break,
                },
                typed = input.read(prompt, style), if wanted.is_some() => desk.take(typed, screen.state()),
            }
        }
    };
    let outcome = tokio::join!(start(session), show).0;
    let (state, spoken) = screen.close();
    let interrupted = if signalled.is_finished() {
        signalled.await.ok()
    } else {
        signalled.abort();
        None
    };
    let code = match outcome?.status {
        Status::Answered if has_failed_work(&state) => 1,
        Status::Verified | Status::Answered | Status::Planned => 0,
        Status::Paused => 3,
        Status::Unverified | Status::Applied => 4,
        Status::Interrupted => interrupted.unwrap_or(divvy_settings::INTERRUPTED),
        _ => 1,
    };
    Ok(Watched { code, state, spoken })
}

/// Whatever a chat's answer says, the last task of its turn has failed.
fn has_failed_work(state: &State) -> bool {
    let work = state.chat.as_ref().and_then(|chat| chat.turns.last()?.work.last());
    work.is_some_and(|work| work.status == Status::Failed)
}

struct Desk<'a> {
    settings: &'a Settings,
    controller: Controller,
    /// The request that is shown.
    asked: Option<(u64, Pending)>,
    answered: Vec<u64>,
    /// The session has been told to stop.
    is_closing: bool,
    /// The plan under review was amended after this event, and is shown again after the next.
    amended_at: Option<u64>,
}

impl Desk<'_> {
    /// Shows the next request. Says how to read, if anything is to be read.
    fn wanted(&mut self, screen: &mut Screen, input: &mut Input) -> Option<(&'static str, Style)> {
        let state = screen.state();
        if self.is_closing || !screen.has_begun() || state.outcome.is_some() || !is_attended(self.settings) {
            return None;
        }
        match self.amended_at {
            Some(seq) if seq == state.seq => return None,
            Some(_) => (self.amended_at, self.asked) = (None, None),
            None => {}
        }
        let next = state.requests.iter().find(|(request, _)| !self.answered.contains(request));
        let next = next.map(|(request, pending)| (*request, pending.clone()));
        // In a pipe, lines are kept for the requests that they answer.
        let takes_commands =
            guided::is_guided(self.settings, state) && state.is_under_way() && view::is_attended();
        let is_alone = state.chat.is_some() && self.settings.parallel() == Some(1);
        if let Some((_, pending)) = next.as_ref().filter(|_| next != self.asked) {
            let shown = requests::shown(pending, state);
            screen.interject(&shown);
            input.forget_prompt();
        }
        self.asked = next;
        match &self.asked {
            Some((_, pending)) if is_alone || pending.topic == Topic::Plan => {
                Some((requests::prompt(pending.topic), Style::Edited))
            }
            Some((_, pending)) => Some((requests::prompt(pending.topic), Style::Plain)),
            None => takes_commands.then_some(("", Style::Plain)),
        }
    }

    fn take(&mut self, typed: Typed, state: &State) {
        let command = match (typed, self.asked.clone()) {
            (Typed::Interrupt, _) => Some(Command::Interrupt),
            (Typed::End, Some((request, pending)))
                if state.chat.is_some() || pending.topic == Topic::Stall =>
            {
                Some(Command::Answer { request, answer: Answer::No })
            }
            (Typed::End, _) => Some(Command::Pause),
            (Typed::Line(line), Some((request, pending))) => match requests::answer(&pending, &line) {
                Some(_) if line == "/edit" && pending.topic == Topic::Plan => {
                    let edited = guided::edit(self.settings, state).inspect_err(view::print_error);
                    edited.ok().map(|plan| Command::Answer { request, answer: Answer::Plan(plan) })
                }
                Some(Answer::Words(_)) if guided::is_command(&line) => guided::command(&line, state),
                answer => answer.map(|answer| Command::Answer { request, answer }),
            },
            (Typed::Line(line), None) => guided::command(&line, state),
        };
        match &command {
            Some(Command::Answer { request, .. }) => self.answered.push(*request),
            Some(Command::Pause | Command::Interrupt) => self.is_closing = true,
            Some(_) if self.asked.as_ref().is_some_and(|(_, asked)| asked.topic == Topic::Plan) => {
                self.amended_at = Some(state.seq)
            }
            _ => {}
        }
        command.into_iter().for_each(|command| self.controller.send(command));
    }
}

/// A guided run also takes its answers from a pipe.
pub(super) fn is_attended(settings: &Settings) -> bool {
    view::is_attended() || settings.guided()
}
