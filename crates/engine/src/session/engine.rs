//! The models, tools and settings from which sessions are started.

use std::sync::Arc;

use divvy_llm_client::Model;
use divvy_task_model::{ChatMode, Event, FORMAT, Plan};
use divvy_tools::{Tool, Toolbox};
use serde_json::Value;

use crate::chat::prompt::Prompt;
use crate::chat::turn::ChatInput;
use crate::config::Config;
use crate::error::EngineError;
use crate::models::roles::Roles;
use crate::run::parts::{Run, Setup, Storage};
use crate::session::running::{Job, Session};
use crate::tool_use::inventory::{Inventory, inventory};

#[derive(Clone)]
pub struct Engine {
    setup: Setup,
}

impl Engine {
    pub fn new(config: Config, model: Arc<dyn Model>) -> Self {
        let roles = Roles { planner: model.clone(), main: model, strong: None, cheap: None };
        Self { setup: Setup { config, roles, toolbox: Toolbox::default(), refused_tools: Vec::new() } }
    }

    /// The same models and tools, for other work.
    pub fn with_config(mut self, config: Config) -> Self {
        self.setup.config = config;
        self
    }

    pub fn with_planner(mut self, planner: Arc<dyn Model>) -> Self {
        self.setup.roles.planner = planner;
        self
    }

    /// For leaves on which the usual model has stalled.
    pub fn with_strong(mut self, strong: Arc<dyn Model>) -> Self {
        self.setup.roles.strong = Some(strong);
        self
    }

    /// For summaries, and for questions about the workspace.
    pub fn with_cheap(mut self, cheap: Arc<dyn Model>) -> Self {
        self.setup.roles.cheap = Some(cheap);
        self
    }

    /// The tools and skills that a session would have. This starts any MCP servers, and ends them again.
    pub async fn inventory(&self) -> Result<Inventory, EngineError> {
        inventory(&Run::open(&self.setup, Storage::None)?.0.workers.equipment).await
    }

    /// A call of it needs approval, or a rule such as `allow NAME`. One with a built-in tool's name is left out, with a warning.
    pub fn with_tool(mut self, tool: Arc<dyn Tool>) -> Self {
        self.setup.refused_tools.extend(self.setup.toolbox.add(tool).err());
        self
    }

    /// A new session. A plan with no tasks is planned by divvy.
    pub fn start(&self, plan: Plan) -> Result<Session, EngineError> {
        self.begin(plan, Storage::New(None), Job::Work, None)
    }

    /// Goes on with a session. Any `checks` replace those of its goal.
    pub fn resume(&self, id: &str, checks: Vec<String>) -> Result<Session, EngineError> {
        self.reopen(id, checks, Job::Work)
    }

    /// A session that answers a question with the tools that change nothing. It is not stored.
    pub fn ask(&self, question: &str) -> Result<Session, EngineError> {
        self.begin(Plan::new(question), Storage::None, Job::Answer, None)
    }

    /// The first turn of a new chat. The `checks` are for each task that a foreman dispatches.
    /// A frontend that has had to name the chat already gives its [`id`](crate::Sessions::new_id).
    pub fn open_chat(
        &self,
        id: Option<&str>,
        prompt: Prompt,
        checks: Vec<String>,
    ) -> Result<Session, EngineError> {
        let (mut plan, mode) = (Plan::new(&prompt.words), prompt.mode.unwrap_or_default());
        plan.checks = checks;
        self.begin(plan, Storage::New(id), Job::Chat(ChatInput::Prompt(prompt)), Some(mode))
    }

    /// A further turn. Any `checks` replace the chat's.
    pub fn continue_chat(
        &self,
        id: &str,
        input: ChatInput,
        checks: Vec<String>,
    ) -> Result<Session, EngineError> {
        if let ChatInput::Prompt(prompt) = &input {
            Plan::new(&prompt.words).validated()?;
        }
        self.reopen(id, checks, Job::Chat(input))
    }

    fn begin(
        &self,
        plan: Plan,
        storage: Storage<'_>,
        job: Job,
        chat: Option<ChatMode>,
    ) -> Result<Session, EngineError> {
        let Plan { goal, checks, tasks, .. } = plan.validated()?;
        let ((run, session), settings) =
            (Run::open(&self.setup, storage)?, self.setup.config.remembered.clone());
        let started = Event::Started { format: FORMAT, session, goal, checks, tasks, settings, chat };
        Ok(Session::new(run, job, vec![started]))
    }

    fn reopen(&self, id: &str, checks: Vec<String>, job: Job) -> Result<Session, EngineError> {
        let (run, id) = Run::open(&self.setup, Storage::Existing(id))?;
        let mend = format!("go on with `divvy resume --session {id}`");
        match (run.log.read(|state| state.chat.is_some()), &job) {
            (false, Job::Chat(_)) => Err(EngineError::new(format!("session {id} is no chat"), mend)),
            (true, Job::Work) => {
                Err(EngineError::new(format!("session {id} is a chat"), mend + " in a terminal"))
            }
            _ => {
                let settings = self.setup.config.remembered.clone();
                let news = run.log.read(|state| other_model(&state.settings, &settings));
                let opening = [Event::Resumed { settings, checks }].into_iter().chain(news);
                Ok(Session::new(run, job, opening.collect()))
            }
        }
    }
}

/// A warning, if a session's settings now name another model or server than before.
fn other_model(before: &Value, now: &Value) -> Option<Event> {
    let named = |settings: &Value| {
        // An address may have a key in its query.
        let server = settings["base-url"].as_str().and_then(|url| url.split('?').next());
        let server = server.map(|url| format!(" at {}", url.trim_end_matches('/'))).unwrap_or_default();
        Some(format!("`{}`{server}", settings["model"].as_str()?))
    };
    let (before, now) = (named(before)?, named(now)?);
    (before != now).then(|| Event::Warning {
        text: format!("the session goes on with {now}, and no longer with {before}"),
    })
}
