//! Work that passes only with changed tests.

use divvy_task_model::{CheckResult, Failure, FailureKind, FileChange, Topic};
use divvy_workspace::patch;

use crate::checks::checker::Checker;
use crate::checks::contract::draw_up;
use crate::checks::test_side::{Reliance, TestSide};
use crate::error::Flow;
use crate::hurdle::failure;
use crate::person::Person;
use crate::workdir::copies::WorkCopy;
use crate::workdir::root::Workdir;

/// One who guides the run or approves its diffs is asked whether the tests may change. `None` if nobody does.
pub(super) async fn ask_about_tests(
    workdir: &Workdir,
    person: &Person,
    node: &str,
    changes: &[FileChange],
    side: &TestSide,
) -> Flow<Option<Result<Option<String>, Failure>>> {
    if !workdir.config.attended || !(workdir.config.guided || workdir.config.approves_diffs) {
        return Ok(None);
    }
    let paths = side.paths();
    let edits: Vec<FileChange> =
        changes.iter().filter(|change| paths.contains(&change.path)).cloned().collect();

    let answer = person.request(node, Topic::TestEdits, patch(&edits, &workdir.log.store)?).await?;
    match answer.refusal(&format!("the user does not allow the changes to {}", paths.join(", "))) {
        Some(refusal) => Ok(Some(Err(failure(FailureKind::Rejected, refusal)))),
        None => draw_up(workdir, &paths).map(|()| Some(Ok(None))),
    }
}

/// Runs the checks with the old test side. If the work can be delivered, says how it rests on changed tests.
pub(super) async fn second_run(
    checker: &Checker,
    copy: &WorkCopy<'_>,
    side: &TestSide,
    results: &[CheckResult],
) -> Flow<Result<Option<String>, Failure>> {
    Ok(match side.second_run(checker, copy, results).await? {
        Reliance::None => Ok(None),
        Reliance::OnChangedTests(how) => Ok(Some(how)),
        Reliance::OnChangedEvidence(why) => Err(failure(FailureKind::Rejected, why)),
    })
}
