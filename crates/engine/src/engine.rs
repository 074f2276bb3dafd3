//! The models, tools and settings from which sessions are started.

use std::sync::Arc;

use divvy_llm_client::Model;
use divvy_task_model::{Event, FORMAT, Plan};
use divvy_tools::{Tool, Toolbox};

use crate::run::{Run, Storage};
use crate::session::Job;
use crate::{Config, EngineError, Session};

#[derive(Clone)]
pub struct Engine {
    pub(crate) config: Config,
    pub(crate) model: Arc<dyn Model>,
    pub(crate) planner: Arc<dyn Model>,
    pub(crate) strong: Option<Arc<dyn Model>>,
    pub(crate) toolbox: Toolbox,
    /// Why each was left out.
    pub(crate) refused_tools: Vec<String>,
}

impl Engine {
    pub fn new(config: Config, model: Arc<dyn Model>) -> Self {
        Self {
            config,
            planner: model.clone(),
            model,
            strong: None,
            toolbox: Toolbox::default(),
            refused_tools: Vec::new(),
        }
    }

    /// The same models and tools, for other work.
    pub fn with_config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    pub fn with_planner(self, planner: Arc<dyn Model>) -> Self {
        Self { planner, ..self }
    }

    /// For leaves on which the usual model has stalled.
    pub fn with_strong(self, strong: Arc<dyn Model>) -> Self {
        Self { strong: Some(strong), ..self }
    }

    /// A call of it needs approval, or a rule such as `allow NAME`. One with a built-in tool's name is left out, with a warning.
    pub fn with_tool(mut self, tool: Arc<dyn Tool>) -> Self {
        self.refused_tools.extend(self.toolbox.add(tool).err());
        self
    }

    /// A new session. A plan with no tasks is planned by divvy.
    pub fn start(&self, plan: Plan) -> Result<Session, EngineError> {
        let Plan { goal, checks, tasks, .. } = plan.validated()?;
        let (run, session) = Run::open(self, Storage::New)?;
        let opening = vec![Event::Started {
            format: FORMAT,
            session,
            goal,
            checks,
            tasks,
            settings: self.config.remembered.clone(),
        }];
        Ok(Session::new(run, Job::Work, opening))
    }

    /// Goes on with a session. Any `checks` replace those of its goal.
    pub fn resume(&self, id: &str, checks: Vec<String>) -> Result<Session, EngineError> {
        let (run, _) = Run::open(self, Storage::Existing(id))?;
        Ok(Session::new(
            run,
            Job::Work,
            vec![Event::Resumed { settings: self.config.remembered.clone(), checks }],
        ))
    }

    /// A session that answers a question with the tools that change nothing. It is not stored.
    pub fn ask(&self, question: &str) -> Result<Session, EngineError> {
        let Plan { goal, checks, tasks, .. } = Plan::new(question).validated()?;
        let (run, session) = Run::open(self, Storage::None)?;
        Ok(Session::new(
            run,
            Job::Answer,
            vec![Event::Started {
                format: FORMAT,
                session,
                goal,
                checks,
                tasks,
                settings: Default::default(),
            }],
        ))
    }
}
