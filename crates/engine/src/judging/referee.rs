//! The engine's answers to a method that tries a change.

use std::time::Instant;

use async_trait::async_trait;
use divvy_methods::{Acceptable, Look, Referee, Technique};
use divvy_task_model::{CheckResult, Event, Failure, FileChange, between, listed};

use crate::checks::checker::Checker;
use crate::checks::late_baseline::measure_late;
use crate::checks::old_failures::old_failures;
use crate::checks::test_side::TestSide;
use crate::error::{Flow, MethodFlow};
use crate::hooks::after_edit;
use crate::hurdle::Hurdle;
use crate::judging::doubts::{doubts, function_doubts};
use crate::judging::formatting::{as_rewritten, format};
use crate::judging::gains::gain;
use crate::judging::look::look_at;
use crate::judging::proof::{ask_about_tests, second_run};
use crate::judging::review::{review, test_side};
use crate::judging::standard::Standard;
use crate::person::Person;
use crate::workdir::copies::WorkCopy;
use crate::workdir::in_place::record_action;
use crate::workdir::merge::conflict;

pub(crate) struct LeafReferee<'a> {
    pub(crate) checker: &'a Checker,
    pub(crate) person: &'a Person,
    pub(crate) copy: &'a WorkCopy<'a>,

    pub(crate) standard: &'a Standard,
}

#[async_trait]
impl Referee for LeafReferee<'_> {
    async fn changes(&self) -> MethodFlow<Vec<FileChange>> {
        Ok(self.copy.changes(&self.standard.node.task.outputs).await?)
    }

    async fn finished_changes(&self) -> MethodFlow<Vec<FileChange>> {
        let (workdir, mut changes) = (&*self.checker.workdir, self.changes().await?);
        // With tools, the hooks have run after each edit.
        if self.standard.method.habits().is_blind && !workdir.config.after_edit.is_empty() {
            after_edit(
                workdir,
                &self.copy.files,
                &Vec::from_iter(changes.into_iter().map(|change| change.path)),
            )
            .await?;
            changes = self.changes().await?;
        }
        if format(self.copy, &changes).await? { self.changes().await } else { Ok(changes) }
    }

    async fn last_changes(&self) -> MethodFlow<Vec<FileChange>> {
        if self.copy.in_place {
            record_action(self.copy).await?;
        }
        Ok(self.copy.own_changes(&self.standard.node.task.outputs).await?)
    }

    async fn rewind(&self, changes: &[FileChange]) -> MethodFlow<()> {
        Ok(self.copy.rewind(changes).await?)
    }

    async fn look_at(&self, changes: &[FileChange]) -> MethodFlow<Look> {
        Ok(look_at(self.checker, self.copy, self.standard, changes).await?)
    }

    async fn would_pass(&self, changes: &[FileChange]) -> MethodFlow<bool> {
        Ok(self.run_checks(changes, &TestSide::default(), &mut Vec::new()).await?.has_passed()
            && function_doubts(self.checker, &self.copy.files, self.standard, changes).await?.is_empty())
    }

    async fn hand_in(
        &self,
        changes: &[FileChange],
        passed: Option<Vec<CheckResult>>,
    ) -> MethodFlow<Result<Acceptable, Failure>> {
        let (judged, rewritten) = self.judge_once(changes, passed).await?;
        let Some(rewritten) = rewritten else { return Ok(judged) };
        self.copy.apply(&between(changes, &rewritten))?;
        Ok(self.judge_once(&rewritten, None).await?.0)
    }

    fn conflict(&self, path: &str) -> Failure {
        conflict(&self.checker.workdir, path)
    }
}

impl LeafReferee<'_> {
    /// Also gives the changes as a check has left them, if that has rewritten them.
    async fn judge_once(
        &self,
        changes: &[FileChange],
        passed: Option<Vec<CheckResult>>,
    ) -> Flow<(Result<Acceptable, Failure>, Option<Vec<FileChange>>)> {
        let Self { checker, copy, standard, .. } = *self;
        let side = test_side(copy, changes)?;
        if let Hurdle::Failed(objection) = review(copy, standard, changes, &side).await? {
            return Ok((Err(objection), None));
        }
        let judging = async {
            let (started, mut results) = (Instant::now(), passed.unwrap_or_default());
            let proof = self.prove(changes, &side, &mut results).await?;
            let (checking, rewritten) = (started.elapsed(), as_rewritten(copy, changes)?);
            let reservations = match proof {
                Ok(changed_tests) => {
                    changed_tests.into_iter().chain(self.still_failing(changes, &results)).collect()
                }
                Err(failure) => return Ok((Err(failure), rewritten)),
            };
            let now = rewritten.as_deref().unwrap_or(changes);
            let doubts = doubts(checker, copy, standard, (now, &side), &results).await?;
            Ok((Ok(Acceptable { changes: changes.to_vec(), doubts, reservations, checking }), rewritten))
        };
        copy.without_traces(judging).await
    }

    /// Checks the changes with their own tests, and with the old ones. If they can be delivered, says how they rest on changed tests.
    async fn prove(
        &self,
        changes: &[FileChange],
        side: &TestSide,
        results: &mut Vec<CheckResult>,
    ) -> Flow<Result<Option<String>, Failure>> {
        let (workdir, node) = (&*self.checker.workdir, self.standard.node.task.id.clone());
        let proof = match self.run_checks(changes, side, results).await? {
            Hurdle::Passed => match second_run(self.checker, self.copy, side, results).await? {
                Ok(None) => Ok(None),
                reliance => {
                    ask_about_tests(workdir, self.person, &node, changes, side).await?.unwrap_or(reliance)
                }
            },
            Hurdle::Failed(failure) => {
                // What passes with other tests is no gain.
                let is_kept = side.altered.is_empty() && workdir.config.uses(Technique::Gains);
                if let Some(gain) = gain(self.standard, changes, results, &failure).filter(|_| is_kept) {
                    workdir.log.emit(Event::Gained { node: node.clone(), gain })?;
                }
                Err(failure)
            }
        };
        workdir.log.emit(Event::Checked { node, results: results.clone() })?;
        Ok(proof)
    }

    /// Adds to `results`. The checks that are in there have just passed on these changes, and are not run again.
    async fn run_checks(
        &self,
        changes: &[FileChange],
        side: &TestSide,
        results: &mut Vec<CheckResult>,
    ) -> Flow<Hurdle> {
        measure_late(self.checker, self.copy, changes).await?;
        let earlier = self.standard.results_before(&self.checker.workdir.log);
        let (judge, mut required) = self.standard.judge_of(self.checker, self.copy, &earlier, changes, side);
        required.retain(|check| results.iter().all(|known| known.command != check.command));
        judge.run_and_keep(&required, results).await
    }

    /// Until the last leaf, a test that still fails may be another's to mend. Or it may belong to work that the user has left out.
    fn still_failing(&self, changes: &[FileChange], results: &[CheckResult]) -> Option<String> {
        let (workdir, work) =
            (&*self.checker.workdir, (self.standard.node.task.instructions.as_str(), changes));
        let is_open = self.standard.is_partial(&workdir.log) || workdir.log.read(|state| state.is_cut_down());
        let names = old_failures(workdir, &self.copy.files, work, if is_open { &[] } else { results });
        (!names.is_empty())
            .then(|| format!("these failed before your work, and still fail: {}", listed(&names)))
    }
}
