//! divvy's engine: give it a [`Model`] and a [`Plan`], read its events, and get an [`Outcome`].
//!
//! It touches no terminal, home folder or environment: all of that comes in through [`Config`].
//! `examples/embed.rs` is a whole program with its own [`Model`] and [`Tool`].

mod attempt;
mod buffers;
mod chat;
mod checks;
mod config;
mod context;
mod control;
mod error;
mod hooks;
mod hurdle;
mod judging;
mod models;
mod person;
mod plan;
mod run;
mod secrets;
mod session;
mod storage;
mod sync;
mod tool_use;
mod workdir;

pub use async_trait::async_trait;
pub use buffers::Buffers;
pub use chat::prompt::Prompt;
pub use chat::turn::ChatInput;
pub use config::{Config, Split};
pub use context::guidance::GUIDANCE_FILES;
pub use control::Controller;
pub use divvy_agent::ActionFormat;
pub use divvy_llm_client::{
    Abilities, Finish, Image, Likelihood, Message, Model, ModelError, ModelInfo, NativeCalls, Observer,
    Progress, Reply, Request, Role, ToolCall, ToolSpec, Usage,
};
pub use divvy_methods::{Strategy, Technique};
pub use divvy_task_model::{
    Answer, Author, Candidate, Cause, Chat, ChatMode, CheckResult, CheckSummary, Command, Contract, Dispatch,
    EarlierRun, Event, Evidence, Exchange, Failure, FailureKind, FileChange, FileKind, Gain, Habits, Install,
    KeptAttempt, KeptSummary, Ledger, Limits, Method, Node, NodeStatus, Origin, Outcome, Pending, Plan,
    PlanError, Price, Prices, Question, ROOT, Record, State, Status, SuspectLine, Tally, Task, TestEdits,
    TestStatus, Tokens, Topic, Tree, Version, first_of, speaker,
};
pub use divvy_tools::{Tool, ToolContext, ToolError, ToolOutput};
pub use divvy_workspace::{Files, Sandbox};
pub use error::EngineError;
pub use session::engine::Engine;
pub use session::running::{Events, Session};
pub use storage::sessions::Sessions;
pub use storage::standing::Standing;
pub use storage::undo::Undone;
pub use tool_use::inventory::Inventory;
pub use workdir::confinement::rule_allows;
