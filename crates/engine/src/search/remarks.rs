//! What the review and the checks say of a model's latest edit.

use std::time::Duration;

use divvy_task_model::{CheckResult, Failure, FailureKind, FileChange};

use crate::checks::checker::QUICK;
use crate::checks::required::is_linter;
use crate::checks::test_side::TestSide;
use crate::context::briefing::without_flags;
use crate::error::Flow;
use crate::search::feedback::causes;
use crate::search::leaf::Leaf;
use crate::verdict::Verdict;

const TOLD_BYTES: usize = 1500;
/// An edit that makes a test hang must not cost the whole time-out.
const LIMIT: Duration = QUICK.saturating_mul(2);

/// How some changes stand.
#[derive(Default)]
pub(super) struct Look {
    pub(super) results: Vec<CheckResult>,
    pub(super) failure: Option<Failure>,
    /// Some check was too slow to be run whole.
    is_partial: bool,
    /// Some check has formatted the changes.
    is_rewritten: bool,
}

/// A failure in words for the model.
pub(super) fn told(failure: &Failure) -> String {
    let further = causes(failure).lines().filter(|cause| !failure.summary.contains(cause));
    let text = without_flags(&further.fold(failure.summary.clone(), |text, cause| text + "\n" + cause));
    match failure.kind {
        FailureKind::Checks => {
            format!("The checks were run, and fail:\n{}", &text[..text.floor_char_boundary(TOLD_BYTES)])
        }
        _ => format!("This would be turned down: {text}."),
    }
}

impl Look {
    pub(super) fn of(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// The results, if every check was run whole and has passed.
    pub(super) fn passed(&self) -> Option<Vec<CheckResult>> {
        (self.failure.is_none() && !self.is_partial && !self.is_rewritten && !self.results.is_empty())
            .then(|| self.results.clone())
    }

    pub(super) fn words(&self) -> Option<String> {
        let words = match (&self.failure, self.results.is_empty(), self.is_partial) {
            (Some(failure), ..) => return Some(told(failure)),
            (None, true, false) => return None,
            (None, true, true) => "The checks are slow, so they will be run when you call finish.",
            (None, false, true) => {
                "The tests nearest to your change pass. The others are slow, and will be run when you call finish."
            }
            (None, false, false) if self.results.iter().any(|result| !result.passed) => {
                "The checks were run. Nothing broke, but some fail as they did before. If all of the task is done, call finish. If not, go on."
            }
            (None, false, false) => {
                "The checks were run, and pass. If all of the task is done, call finish. If not, go on."
            }
        };
        Some(words.to_owned())
    }
}

impl Leaf<'_> {
    pub(super) async fn look_at(&self, changes: &[FileChange], side: &TestSide) -> Flow<Look> {
        let is_complete =
            self.node.task.outputs.iter().all(|path| path.contains('*') || self.files.exists(path));
        if changes.is_empty() {
            return Ok(Look::default());
        }
        if (is_complete || side.forbidden.is_some())
            && let Verdict::Failed(objection) = self.review(changes, side).await?
        {
            return Ok(Look::of(objection));
        }
        self.copy.without_traces(&self.files, self.run_quick_checks(changes, side)).await
    }

    async fn run_quick_checks(&self, changes: &[FileChange], side: &TestSide) -> Flow<Look> {
        let earlier = self.measure_late(changes).await?;
        let (mut judge, mut required) = self.judge_of(&earlier, changes, side, false);
        // Work that is half done has unused names and the like, so linters wait for its end.
        self.log.read(|state| required.retain(|check| !is_linter(state, &check.command)));
        judge.limit = judge.limit.min(LIMIT);
        let has_tests =
            |command: &String| earlier.get(command).is_some_and(|before| !before.tests.is_empty());
        // A check that is no test suite may leave files, which only a mirror can be rid of.
        if self.copy.in_place && !required.iter().all(|check| has_tests(&check.command)) {
            return Ok(Look::default());
        }
        let slow: Vec<_> = required.extract_if(.., |check| !self.checker.is_quick(&check.command)).collect();
        let mut look = Look { is_partial: !slow.is_empty(), ..Look::default() };
        let mut verdict = judge.run(&required, &mut look.results).await?;
        look.is_rewritten = self.as_rewritten(changes)?.is_some();
        let is_in_doubt = verdict.has_passed() && !side.altered.is_empty();
        if is_in_doubt && let Err(failure) = self.second_run(side, &look.results).await? {
            verdict = Verdict::Failed(failure);
        }
        for check in slow {
            if verdict.has_passed()
                && let Some((result, own)) = judge.run_nearest(&check.command).await?
            {
                look.results.push(result);
                verdict = own;
            }
        }
        if let Verdict::Failed(failure) = verdict {
            look.failure = Some(failure);
        }
        Ok(look)
    }
}
