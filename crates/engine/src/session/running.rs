//! A session that is ready to run.

use std::sync::Arc;

use divvy_llm_client::Image;
use divvy_task_model::{Event, Outcome, Record, State, Status};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::chat::turn::{ChatInput, changed_by_latest_turn, turn};
use crate::control::Controller;
use crate::error::{EngineError, Flow, Stop};
use crate::hooks::after_run;
use crate::plan::cutting::plan_goal;
use crate::run::driver::drive;
use crate::run::parts::Run;
use crate::storage::history;
use crate::tool_use::explore::answer_goal;
use crate::tool_use::worker::Workers;

pub(crate) enum Job {
    Work,
    Plan,
    Answer,
    Chat(ChatInput),
}

/// It holds the workspace until it is dropped. Nothing happens before [`run`](Self::run) or [`plan`](Self::plan).
pub struct Session {
    run: Arc<Run>,
    job: Job,
    opening: Vec<Event>,
}

/// A session's events, up to the end of its run.
pub struct Events(UnboundedReceiver<Record>);

impl Events {
    pub async fn next(&mut self) -> Option<Record> {
        self.0.recv().await
    }
}

impl Session {
    pub(crate) fn new(run: Run, job: Job, opening: Vec<Event>) -> Self {
        Self { run: Arc::new(run), job, opening }
    }

    /// Attaches images to the goal, or to this turn of a chat. The run ends with an error if the model cannot see.
    pub fn with_images(self, images: Vec<Image>) -> Self {
        self.run.log.images().extend(images);
        self
    }

    /// The state before this run. [`State::apply`] keeps it up with the events.
    pub fn state(&self) -> State {
        self.run.log.read(State::clone)
    }

    pub fn events(&self) -> Events {
        Events(self.run.log.recorder().listen())
    }

    pub fn controller(&self) -> Controller {
        self.run.log.control.clone()
    }

    /// Plans and stops. Resuming the session does the work.
    pub async fn plan(mut self) -> Result<Outcome, EngineError> {
        self.job = Job::Plan;
        self.run().await
    }

    /// A finished session only repeats its result, unless it has been amended. After an error, the session can be resumed.
    pub async fn run(mut self) -> Result<Outcome, EngineError> {
        let run = self.run.clone();
        let goes_on = matches!(self.job, Job::Chat(_)) || run.log.control.has_amendments();
        if let Some(outcome) = run
            .log
            .read(|state| state.outcome.clone())
            .filter(|outcome| outcome.status.is_final() && !goes_on)
        {
            self.clear_away();
            run.log.recorder().repeat(Event::Result(outcome.clone()));
            return Ok(outcome);
        }
        std::mem::take(&mut self.opening)
            .into_iter()
            .try_for_each(|event| run.log.recorder().record(event))?;
        run.log.keep_images()?;
        let ended = tokio::select! {
            ended = self.work() => ended,
            never = self.watch_the_time() => match never {},
        };
        self.clear_away();
        let outcome = match ended {
            Ok(outcome) => outcome,
            Err(Stop::Fatal(error)) => return Err(error),
            Err(Stop::Halted) => {
                let (status, reason) = run.log.control.reason().unwrap_or(Ok(Default::default()))?;
                let mut outcome = run.log.outcome(status, reason);
                if self.is_turn() {
                    outcome.changed = run.log.read(changed_by_latest_turn);
                }
                outcome
            }
        };
        if (self.is_turn() || matches!(self.job, Job::Work))
            && let Err(Stop::Fatal(error)) = after_run(&run.workdir, &outcome).await
        {
            _ = run.log.warn(format!("your hook could not be run: {}", error.cause));
        }
        run.log.record(Event::Result(outcome.clone()))?;
        Ok(run.log.read(|state| state.outcome.clone()).unwrap_or(outcome))
    }

    fn is_turn(&self) -> bool {
        matches!(self.job, Job::Chat(ChatInput::Prompt(_)))
    }

    async fn work(&self) -> Flow<Outcome> {
        let run = &self.run;
        match &self.job {
            Job::Chat(input) => turn(run, input).await,
            Job::Work => drive(run).await,
            Job::Answer => run.log.control.guard(answer_goal(&run.workers)).await,
            Job::Plan => {
                run.log.control.guard(plan_goal(run, true)).await?;
                if !run.log.read(State::is_under_way) {
                    run.log.emit(Event::BaselineDropped)?;
                }
                Ok(run.log.outcome(Status::Planned, String::new()))
            }
        }
    }

    /// Before the result, since the next run may start as soon as that is out.
    fn clear_away(&self) {
        let Workers { log, workdir, config, .. } = &self.run.workers;
        if log.recorder().is_stored() {
            workdir.remove_secrets();
            workdir.shell.clear_scratch();
            _ = log.read(|state| history::keep(config, state));
        }
    }

    async fn watch_the_time(&self) -> std::convert::Infallible {
        if let Some(limit) = self.run.config.max_time {
            tokio::time::sleep(limit).await;
            self.run
                .log
                .control
                .pause(format!("its {} are up (--max-time)", humantime::format_duration(limit)));
        }
        std::future::pending().await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.run.log.recorder().close();
        self.run.log.store.remove_spare();
    }
}
