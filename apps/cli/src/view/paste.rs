//! Keeping a paste of several lines whole, in a terminal that does not mark pastes.
//!
//! The line editor reads ahead, and drops what follows an Enter. It has one command that looks at the next character, so
//! an Enter that comes faster than anyone types runs that, with the terminal told to wait only a moment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::termios::{OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};
use rustyline::error::ReadlineError;
use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, KeyCode, KeyEvent, Modifiers, Movement, RepeatCount,
};

const BURST: Duration = Duration::from_millis(30);

#[derive(Clone, Default)]
pub(super) struct Paste(Arc<Mutex<Keys>>);

#[derive(Default)]
struct Keys {
    latest: Option<Instant>,
    lag: Option<Lag>,
    /// An Enter waits to see whether more follows.
    is_looking: bool,
}

/// The look puts the next character in without the line's end before it. Each key is one command, so it takes two to mend that.
struct Lag {
    /// The text as it should be: up to the lag, in it, and after the cursor.
    before: String,
    due: String,
    after: String,
}

impl Paste {
    /// What was entered, from what the editor has given. To the editor, that nothing follows looks like the input's end.
    pub(super) fn finish(&self, line: rustyline::Result<String>) -> rustyline::Result<String> {
        let Keys { lag, is_looking, .. } = std::mem::take(&mut *self.0.lock());
        let has_ended = line.is_ok() || (is_looking && matches!(line, Err(ReadlineError::Eof)));
        lag.filter(|_| has_ended).map_or(line, |Lag { before, due, after }| Ok(before + &due + &after))
    }
}

impl ConditionalEventHandler for Paste {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext<'_>) -> Option<Cmd> {
        let (Keys { latest, lag, is_looking }, (before, after)) =
            (&mut *self.0.lock(), context.line().split_at(context.pos()));
        let is_pasted = latest.replace(Instant::now()).is_some_and(|latest| latest.elapsed() < BURST);
        if let Some(lag) = lag.as_mut().filter(|_| std::mem::take(is_looking)) {
            lag.due.extend(before.chars().last().map(|next| if next == '\r' { '\n' } else { next }));
        }
        let typed = match *event.get(0)? {
            KeyEvent(KeyCode::Enter, Modifiers::NONE) | KeyEvent(KeyCode::Char('J'), Modifiers::CTRL) => {
                is_pasted.then(wait_briefly)??;
                let own = || Lag { before: before.to_owned(), due: String::new(), after: after.to_owned() };
                lag.get_or_insert_with(own).due.push('\n');
                *is_looking = true;
                return Some(Cmd::QuotedInsert);
            }
            KeyEvent(KeyCode::Char('C'), Modifiers::CTRL) => return None,
            KeyEvent(KeyCode::Tab, Modifiers::NONE) if lag.is_some() || before.contains('\n') => Some('\t'),
            KeyEvent(KeyCode::Char(typed), Modifiers::NONE) if lag.is_some() => Some(typed),
            _ => None,
        };
        let Some(own) = lag else { return typed.map(|typed| Cmd::Insert(1, typed.into())) };
        own.due.extend(typed);
        match before.len() > own.before.len() {
            true => Some(Cmd::Kill(Movement::BackwardChar(1))),
            false => lag.take().map(|lag| Cmd::Insert(1, lag.due)),
        }
    }
}

/// For a tenth of a second. The editor puts the terminal's modes back when its line ends.
fn wait_briefly() -> Option<()> {
    let mut modes = tcgetattr(std::io::stdin()).ok()?;
    (modes.special_codes[SpecialCodeIndex::VMIN], modes.special_codes[SpecialCodeIndex::VTIME]) = (0, 1);
    tcsetattr(std::io::stdin(), OptionalActions::Now, &modes).ok()
}
