//! What is wrong with a change before any check has run.

use divvy_analysis::{broken_syntax, revisions, vanished_name};
use divvy_task_model::{Author, FailureKind, FileChange, Version};

use crate::checks::required::{is_guard, required_checks};
use crate::checks::test_side::TestSide;
use crate::error::Flow;
use crate::hurdle::{Hurdle, failure};
use crate::judging::standard::Standard;
use crate::sync::blocking_here;
use crate::workdir::copies::WorkCopy;
use crate::workdir::merge::conflict;
use crate::workdir::protection::{broken_rule, findings};
use crate::workdir::root::Workdir;

/// A file that the attempt started from, and that is gone from the workspace.
fn overtaken<'c>(workdir: &Workdir, changes: &'c [FileChange]) -> Option<&'c FileChange> {
    let is_lost = |before: &Version| workdir.log.store.open(&before.hash).is_err();
    changes.iter().find(|change| change.before.as_ref().is_some_and(is_lost))
}

pub(super) fn test_side(copy: &WorkCopy<'_>, changes: &[FileChange]) -> Flow<TestSide> {
    TestSide::of(copy, if overtaken(copy.workdir, changes).is_none() { changes } else { &[] })
}

pub(super) async fn review(
    WorkCopy { workdir, files, .. }: &WorkCopy<'_>,
    standard: &Standard,
    changes: &[FileChange],
    side: &TestSide,
) -> Flow<Hurdle> {
    if let Some(change) = overtaken(workdir, changes) {
        return Ok(Hurdle::Failed(conflict(workdir, &change.path)));
    }
    let Standard { index, node, .. } = standard;
    let has_checks = workdir.log.read(|state| {
        required_checks(state, *index, &[])
            .iter()
            .any(|check| check.whole && !is_guard(state, &check.command))
    });
    let needs_change = (!has_checks || node.is_added) && !(node.is_redone && node.has_passed);
    let is_deleted = |path: &str| {
        changes
            .iter()
            .any(|change| change.after.is_none() && std::path::Path::new(&change.path).starts_with(path))
    };
    let missing =
        node.task.outputs.iter().find(|path| !files.exists(path) && !is_deleted(path) && !path.contains('*'));
    let way_out = "leave the tests and their runner as they are (--allow-test-edits)";
    let forbidden = side.forbidden.as_ref().map(|why| format!("{why}; {way_out}"));
    let objection = match missing {
        _ if changes.is_empty() && needs_change => Some("nothing was changed".to_owned()),
        Some(path) if node.author == Author::User || !has_checks => {
            Some(format!("its output {path} was not written"))
        }
        _ => broken_rule(workdir, changes)?.or(forbidden),
    };
    let blocking = findings(workdir, changes)
        .await?
        .into_iter()
        .filter(|finding| finding.blocks)
        .map(|finding| finding.text);
    let revisions = revisions(&workdir.log.store, changes)?;
    // A later leaf may be the one to follow a rename.
    let vanished = || blocking_here(|| vanished_name(&revisions, files, workdir.index()));
    let breakage = broken_syntax(&revisions)
        .or_else(|| if standard.is_partial(&workdir.log) { None } else { vanished() });
    let objections: Vec<String> = objection.into_iter().chain(blocking).chain(breakage).collect();
    Ok(match objections.is_empty() {
        true => Hurdle::Passed,
        false => Hurdle::Failed(failure(FailureKind::Rejected, objections.join("; "))),
    })
}
