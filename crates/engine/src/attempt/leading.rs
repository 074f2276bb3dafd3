//! Running the checks for a model with tools as soon as it has edited, so that it need not, and stops when it is done.

use std::time::Duration;

use divvy_agent::Lead;
use divvy_task_model::gained;

use super::Attempt;
use super::feedback::causes;
use super::outputs::asks_for_tests;
use crate::briefing::without_flags;
use crate::checks::duties;
use crate::error::Flow;
use crate::run::lock;

/// A slower check is not run after every edit.
const QUICK: Duration = Duration::from_secs(30);
const TOLD_BYTES: usize = 900;

impl Attempt<'_> {
    pub(super) async fn lead(&self) -> Flow<Lead> {
        let Self { run, node, files, bench, standing, .. } = self;
        let commands = run.read(|state| duties(state, self.index, &state.defaults));
        let is_slow =
            |command: &String| lock(&run.check_times).get(command).is_some_and(|time| *time > QUICK);
        let has_tests =
            |command: &String| standing.get(command).is_some_and(|before| !before.tests.is_empty());
        let is_complete = node.task.outputs.iter().all(|path| path.contains('*') || files.exists(path));
        // A check that is no test suite may leave files, which only a mirror can be rid of.
        let are_suites = commands.iter().all(|duty| has_tests(&duty.command));
        if !is_complete
            || commands.is_empty()
            || commands.iter().any(|duty| is_slow(&duty.command))
            || (bench.in_place && !are_suites)
        {
            return Ok(Lead::Nothing);
        }
        let changes = bench.changes(run, files, &node.task.outputs).await?;
        if changes.is_empty() {
            return Ok(Lead::Nothing);
        }
        if let Some(objection) = self.objection(&changes).await? {
            return Ok(Lead::Object(format!(
                "This would be turned down: {}.",
                without_flags(&objection.summary)
            )));
        }
        let judging = self.judge(&changes, false);
        let (results, short) =
            if are_suites { judging.await? } else { bench.without_traces(run, files, judging).await? };
        let has_turned = results
            .iter()
            .any(|now| standing.get(&now.command).is_some_and(|before| gained(before, now, None)));
        let has_new_test = changes.iter().any(|change| divvy_verifier::is_test_path(&change.path));
        let owes_test = asks_for_tests(&node.task.instructions) && !has_new_test;
        Ok(match short {
            Some(failure) => {
                let causes = causes(&failure);
                Lead::Object(format!(
                    "The checks were run, and fail:\n{}",
                    &causes[..causes.floor_char_boundary(TOLD_BYTES)]
                ))
            }
            // Any other check may cover only a part of the task.
            None if has_turned && are_suites && !owes_test => Lead::Done("The checks pass.".to_owned()),
            None => Lead::Tell("The checks were run, and pass. If the task is done, call finish.".to_owned()),
        })
    }
}
