//! The task, the model and the clock, as a method of working sees them.

use std::time::Duration;

use async_trait::async_trait;
use divvy_agent::{Brief, Ending, Overseer, Purpose, Sampling};
use divvy_analysis::CodeMap;
use divvy_llm_client::Model;
use divvy_methods::{Asking, Assignment, Clock, Clues, Interruption, Technique};
use divvy_task_model::{Event, Node, SuspectLine};

use crate::checks::required::goal_checks;
use crate::context::briefing::{brief, failing_now};
use crate::error::MethodFlow;
use crate::judging::standard::Standard;
use crate::person::Stopwatch;
use crate::tool_use::guard::ToolGuard;
use crate::tool_use::worker::{Worker, Workers};
use crate::workdir::copies::WorkCopy;

pub(super) struct Given<'a> {
    pub(super) worker: Worker<'a>,
    pub(super) copy: &'a WorkCopy<'a>,
    pub(super) standard: &'a Standard,
    pub(super) started: Stopwatch<'a>,
}

impl Assignment for Given<'_> {
    fn node(&self) -> &Node {
        &self.standard.node
    }

    fn uses(&self, technique: Technique) -> bool {
        self.worker.workers.config.uses(technique)
    }

    fn brief(&self) -> Brief {
        brief(&self.worker.workers.checker, self.standard.index, &self.worker.files)
    }

    fn code_map(&self, hints: &str) -> CodeMap {
        self.worker.workers.workdir.code_map(&self.worker.files, hints)
    }

    fn clues(&self) -> Clues {
        let (Workers { checker, log, .. }, Standard { index, results, .. }) =
            (self.worker.workers, self.standard);
        let (required, aim) = log.read(|state| (goal_checks(state, *index), state.aim()));
        let results = required.iter().filter_map(|check| results.get(&check.command)).cloned().collect();
        let symptoms = checker.symptoms(*index);
        Clues { map: checker.map(&symptoms, &self.worker.files, &[]), symptoms, results, aim }
    }

    fn failing_now(&self, checks: &[String]) -> String {
        failing_now(&self.worker.workers.checker, checks, &self.node().task.tests)
    }

    fn begin(&self, with_gain: bool) -> MethodFlow<()> {
        let (node, model) = (self.node().task.id.clone(), self.worker.model.name().to_owned());
        let (attempt, method) = (self.worker.attempt + 1, self.standard.method);
        self.record(Event::AttemptStarted { node, attempt, method, model })?;
        let Some(gain) = self.node().gain.as_ref().filter(|_| with_gain) else { return Ok(()) };
        Ok(self.copy.apply(&gain.changes)?)
    }

    fn record(&self, event: Event) -> MethodFlow<()> {
        Ok(self.worker.workers.log.emit(event)?)
    }
}

#[async_trait]
impl Asking for Given<'_> {
    fn model(&self) -> &dyn Model {
        &self.worker.model
    }

    fn number(&self) -> u32 {
        self.worker.attempt
    }

    fn sampling(&self, attempt: u32) -> Sampling {
        self.worker.workers.models.sampling(self.standard.index, attempt)
    }

    fn temperature(&self) -> Option<f64> {
        self.worker.workers.config.temperature
    }

    fn guard(&self, guidance: &str) -> Box<dyn Overseer + Send + '_> {
        Box::new(ToolGuard::new(&self.worker, Some(self.copy)).knowing(guidance))
    }

    async fn converse(
        &self,
        brief: &Brief,
        lines: &[SuspectLine],
        overseer: &dyn Overseer,
    ) -> MethodFlow<Ending> {
        let ending = self.worker.use_tools(Purpose::Work, brief, lines, overseer).await?;
        if matches!(ending, Ending::Unreadable(_)) {
            self.worker.workers.models.note_whether_tools_work(false);
        }
        Ok(ending)
    }

    fn halt(&self, why: Interruption) {
        let Workers { log, models, .. } = self.worker.workers;
        log.control.halt_for(&models.interrupted_by(why));
    }
}

impl Given<'_> {
    /// All that the leaf has for this attempt.
    fn limit(&self) -> Option<Duration> {
        self.worker.workers.config.limits.time_left(self.node())
    }

    fn own_time(&self) -> Option<Duration> {
        self.limit().map(|limit| limit.saturating_sub(self.started.elapsed()))
    }
}

#[async_trait]
impl Clock for Given<'_> {
    fn time_left(&self, check: &str, runs: u32) -> Option<Duration> {
        let Workers { checker, models, .. } = self.worker.workers;
        let left = self.own_time().into_iter().chain(models.budget.time_left()).min()?;
        Some(left.saturating_sub(runs * checker.longest_time(check).unwrap_or_default()))
    }

    fn slack(&self, reserve: Duration) -> Duration {
        self.worker.workers.models.budget.slack(reserve).min(self.own_time().unwrap_or(Duration::MAX) / 2)
    }

    async fn runs_out(&self) {
        self.started.reaches(self.limit().unwrap_or(Duration::MAX)).await;
    }
}
