//! divvy's task tree, contracts, events and policies, with no I/O.

mod change;
mod changed_tests;
mod chat;
mod check;
mod command;
mod event;
mod lint;
mod node;
mod outcome;
mod path;
mod plan;
mod policy;
mod repair;
mod state;
mod tree;
mod usage;
mod validate;
mod verdict;

pub use change::{FileChange, FileKind, Version};
pub use changed_tests::ChangedTests;
pub use chat::{Chat, ChatMode, Dispatch, Exchange, speaker};
pub use check::{CheckResult, TestStatus};
pub use command::{Answer, Command, Pending, Topic};
pub use event::{Event, FORMAT, Method, Question, Record};
pub use lint::{is_placeholder_check, plan_warnings};
pub use node::{Author, Failure, FailureKind, Gain, Node, NodeStatus};
pub use outcome::{Cause, CheckSummary, Evidence, KeptSummary, Outcome, Status, listed};
pub use path::{PathError, normalise_path};
pub use plan::{Plan, Task};
pub use policy::{Limits, Step};
pub use repair::{Candidate, Origin, SuspectLine};
pub use state::{KeptAttempt, State};
pub use tree::{ROOT, Tree};
pub use usage::{Ledger, Price, Prices, Tally, Tokens};
pub use validate::PlanError;
pub use verdict::{Demand, Shortfall, fails_as_before, gained, is_load_failure, shortfall};
