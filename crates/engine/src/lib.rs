//! divvy's engine: give it a [`Model`] and a [`Plan`], read its events, and get an [`Outcome`].
//!
//! It touches no terminal, home folder or environment: all of that comes in through [`Config`].
//! `examples/embed.rs` is a whole program with its own [`Model`] and [`Tool`].

mod attempt;
mod bench;
mod briefing;
mod chat;
mod checks;
mod code_map;
mod config;
mod confinement;
mod control;
mod driver;
mod engine;
mod equipment;
mod error;
mod excerpts;
mod explore;
mod in_place;
mod integration;
mod meter;
mod person;
mod plan;
mod protection;
mod quotes;
mod relevance;
mod replay;
mod revisions;
mod run;
mod selection;
mod session;
mod steering;
mod storage;
mod suspects;

pub use async_trait::async_trait;
pub use briefing::GUIDANCE_FILES;
pub use chat::ChatInput;
pub use config::{Config, Split, Strategy, Technique};
pub use confinement::rule_allows;
pub use control::Controller;
pub use divvy_agent::ActionFormat;
pub use divvy_llm_client::{
    Finish, Likelihood, Message, Model, ModelError, ModelInfo, Observer, Progress, Reply, Request, Role,
    ToolCall, ToolSpec, Usage,
};
pub use divvy_task_model::{
    Answer, Author, Candidate, Chat, ChatMode, CheckResult, CheckSummary, Command, Dispatch, Event, Evidence,
    Exchange, Failure, FailureKind, FileChange, FileKind, Gain, Ledger, Limits, Method, Node, NodeStatus,
    Origin, Outcome, Pending, Plan, PlanError, Price, Prices, Question, ROOT, Record, State, Status,
    SuspectLine, Tally, Task, TestStatus, Tokens, Topic, Tree, Version, speaker,
};
pub use divvy_tools::{Tool, ToolContext, ToolError, ToolOutput};
pub use divvy_workspace::{Files, Sandbox};
pub use engine::Engine;
pub use equipment::Inventory;
pub use error::EngineError;
pub use session::{Events, Session};
pub use storage::{Sessions, Undone};
