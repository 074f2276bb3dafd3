//! The methods of working. Each looks for a change that passes, and has one folder here.
//!
//! A method is a `Search`, and one line of the list in `order.rs`. All that it is given is an [`Attempt`].

mod attempt;
mod blind;
mod drafts;
mod failure;
mod locate;
mod order;
mod proposal;
mod repair;
mod technique;
mod tools;

pub use attempt::{
    Acceptable, Asking, Assignment, Attempt, Clock, Clues, Interruption, Look, Project, Referee,
};
pub use failure::{causes, failure, without_flags};
pub use locate::{FailingFunction, failing_function, suspects};
pub use order::Methods;
pub use proposal::{Proposal, Work};
pub use technique::{Strategy, Technique, is_small};
