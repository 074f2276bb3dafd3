//! What the review and the quick checks say of a model's latest edit.

use std::time::Duration;

use divvy_methods::Look;
use divvy_task_model::FileChange;

use crate::checks::checker::{Checker, QUICK};
use crate::checks::late_baseline::measure_late;
use crate::checks::required::is_linter;
use crate::checks::test_side::TestSide;
use crate::error::Flow;
use crate::hurdle::Hurdle;
use crate::judging::formatting::as_rewritten;
use crate::judging::proof::second_run;
use crate::judging::review::{review, test_side};
use crate::judging::standard::Standard;
use crate::workdir::copies::WorkCopy;

/// An edit that makes a test hang must not cost the whole time-out.
const LIMIT: Duration = QUICK.saturating_mul(2);

pub(super) async fn look_at(
    checker: &Checker,
    copy: &WorkCopy<'_>,
    standard: &Standard,
    changes: &[FileChange],
) -> Flow<Look> {
    if changes.is_empty() {
        return Ok(Look::default());
    }
    let (outputs, side) = (&standard.node.task.outputs, test_side(copy, changes)?);
    let is_complete = outputs.iter().all(|path| path.contains('*') || copy.files.exists(path));
    let look = if (is_complete || side.forbidden.is_some())
        && let Hurdle::Failed(objection) = review(copy, standard, changes, &side).await?
    {
        Look { failure: Some(objection), ..Look::default() }
    } else {
        copy.without_traces(run_quick_checks(checker, copy, standard, changes, &side)).await?
    };
    let altered_tests = side.altered.into_iter().collect();
    Ok(Look { has_turned: standard.has_turned(&copy.workdir.log, &look.results), altered_tests, ..look })
}

async fn run_quick_checks(
    checker: &Checker,
    copy: &WorkCopy<'_>,
    standard: &Standard,
    changes: &[FileChange],
    side: &TestSide,
) -> Flow<Look> {
    measure_late(checker, copy, changes).await?;
    let earlier = standard.results_before(&checker.workdir.log);
    let (mut judge, mut required) = standard.judge_of(checker, copy, &earlier, changes, side);
    // Work that is half done has unused names and the like, so linters wait for its end.
    checker.workdir.log.read(|state| required.retain(|check| !is_linter(state, &check.command)));
    judge.limit = judge.limit.min(LIMIT);
    let has_tests = |command: &String| earlier.get(command).is_some_and(|before| !before.tests.is_empty());
    // A check that is no test suite may leave files, which only a mirror can be rid of.
    if copy.in_place && !required.iter().all(|check| has_tests(&check.command)) {
        return Ok(Look::default());
    }
    let is_long = |command: &String| earlier.get(command).is_some_and(|before| checker.is_long(before));
    let slow: Vec<_> = required
        .extract_if(.., |check| !checker.is_quick(&check.command) || is_long(&check.command))
        .collect();
    let mut look = Look { is_partial: !slow.is_empty(), ..Look::default() };
    let mut hurdle = judge.run_and_keep(&required, &mut look.results).await?;
    look.is_rewritten = as_rewritten(copy, changes)?.is_some();
    let is_in_doubt = hurdle.has_passed() && !side.altered.is_empty();
    if is_in_doubt && let Err(failure) = second_run(checker, copy, side, &look.results).await? {
        hurdle = Hurdle::Failed(failure);
    }
    for check in slow {
        if hurdle.has_passed()
            && let Some((result, own)) = judge.run_nearest(&check).await?
        {
            look.results.push(result);
            hurdle = own;
        }
    }
    if let Hurdle::Failed(failure) = hurdle {
        look.failure = Some(failure);
    }
    Ok(look)
}
