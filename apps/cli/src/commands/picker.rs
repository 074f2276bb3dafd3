//! Choosing an earlier session from a numbered list.

use std::path::Path;

use divvy_engine::{Sessions, State};

use crate::{Error, view};

const LISTED: usize = 9;

/// The latest first.
pub(super) struct Picker(Vec<State>);

impl Picker {
    /// Shows the sessions that fit, if there are at least `fewest` and a person is there.
    pub(super) fn offer(
        sessions: &Sessions,
        workdir: &Path,
        fewest: usize,
        fits: fn(&State) -> bool,
    ) -> Option<Self> {
        let ids = Some(()).filter(|()| view::is_attended()).map(|()| sessions.list())?;
        let states = ids.iter().rev().flat_map(|id| sessions.state(&sessions.find_own(id)?));
        let states =
            Some(states.filter(fits).take(LISTED).collect::<Vec<_>>()).filter(|all| all.len() >= fewest)?;
        for (number, state) in (1..).zip(&states) {
            let status = sessions.standing(state, workdir).status;
            view::tell(&format!("{number:>3}  {}", view::session_line(state, status)));
        }
        Some(Self(states))
    }

    pub(super) fn chosen(&self, number: &str) -> Option<&State> {
        self.0.get(number.parse::<usize>().ok()?.checked_sub(1)?)
    }

    pub(super) fn ask(&self) -> Result<State, Error> {
        loop {
            let answer = view::ask("Which one? [1]")
                .map_err(|_| Error::new("no session was chosen", "type its number, or give --session"))?;
            match self.chosen(if answer.is_empty() { "1" } else { &answer }) {
                Some(state) => return Ok(state.clone()),
                None => view::note(&format!("type a number from 1 to {}", self.0.len())),
            }
        }
    }
}
