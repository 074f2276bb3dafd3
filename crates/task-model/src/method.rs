//! The methods of working, as the journal and the retry policy know them. Their code is in the crate `methods`.

use serde::{Deserialize, Serialize};

use crate::failure::FailureKind;

/// How an attempt asks the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    Draft,
    Tools,
    /// A search for a change to a few lines.
    Repair,
}

/// All that the rest of divvy knows of a method.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Habits {
    /// Follows the model's name in a line for the user.
    pub verb: &'static str,
    /// The model only answers questions, and hears nothing of how its work fares.
    pub is_blind: bool,
    /// Its attempts are many and cheap. So leaves take turns, and a check that hangs is stopped early.
    pub is_hasty: bool,
    /// After one of these, the other methods have their turn.
    pub(crate) gives_way_at: &'static [FailureKind],
}

impl Method {
    pub fn habits(self) -> Habits {
        use FailureKind::*;
        let (verb, is_blind, is_hasty, gives_way_at): (_, _, _, &[_]) = match self {
            Self::Draft => ("drafts", true, true, &[TooLarge]),
            Self::Repair => ("repairs", true, false, &[Exhausted]),
            Self::Tools => ("with tools", false, false, &[Unreadable, OutOfSteps]),
        };
        Habits { verb, is_blind, is_hasty, gives_way_at }
    }
}
