//! Gathering what a fresh context needs to know about a node.

use divvy_agent::{Brief, Earlier};
use divvy_analysis::{by_relevance, file_name, mentions, named_paths, stem};
use divvy_diagnostics::{report_on, root_causes};
use divvy_methods::without_flags;
use divvy_syntax::is_source;
use divvy_task_model::{Failure, FailureKind, State, Status, Task};
use divvy_verifier::detect;
use divvy_workspace::{Files, patch};
use itertools::Itertools;

use crate::checks::checker::Checker;
use crate::checks::required::goal_checks;
use crate::context::attached::{attached, shown_file};
use crate::context::guidance::{guidance_in, package_guidance};
use crate::workdir::root::Workdir;

const WALKED: usize = 2_000;

const DIFF_BYTES: usize = 1500;
const SHOWN_FILES: usize = 6;
const SHOWN_BYTES: usize = 24 << 10;
/// Of a longer file that the user has attached.
const START_BYTES: usize = 3000;
/// A project with no more sources than this is shown whole.
const TINY: usize = 3;
/// An integrator of many tasks learns of the latest.
const DEPENDENCIES: usize = 24;
/// Of the tasks that a chat has finished.
const WORK_LOG: usize = 5;

pub(crate) fn brief(checker: &Checker, index: usize, files: &Files) -> Brief {
    crate::sync::blocking_here(|| read_brief(checker, index, files))
}

fn read_brief(checker: &Checker, index: usize, files: &Files) -> Brief {
    let (mut brief, mut built_on) = checker.workdir.log.read(|state| from_state(state, index));
    // That a repair has run out of ideas tells the next method nothing.
    let is_telling = |failure: &&Failure| failure.kind != FailureKind::Exhausted;
    brief.failure = match checker
        .workdir
        .log
        .read(|state| state.tree[index].failures.iter().rfind(is_telling).cloned())
    {
        Some(mut failure) => {
            // A small model would copy its failed draft.
            failure.changes.retain(|_| failure.method.is_some_and(|method| !method.habits().is_blind));
            let tried = patch(&failure.changes, &checker.workdir.log.store).unwrap_or_default();
            let tried = match tried.floor_char_boundary(DIFF_BYTES) {
                0 => String::new(),
                end => format!("Its change was:\n```diff\n{}\n```\n", tried[..end].trim_end()),
            };
            built_on.extend(failure.changes.iter().map(|change| change.path.clone()));
            // A failure that no check has judged says nothing of what is still wrong.
            let still = match failure.kind {
                FailureKind::Checks => String::new(),
                _ if !failure.detail.is_empty() => String::new(),
                _ => failing_now(checker, &brief.checks, &brief.task.tests),
            };
            format!(
                "An earlier attempt failed, and only what made more tests pass was kept.\n{tried}{}\n{still}",
                told(&failure).trim_end()
            )
        }
        None => failing_now(checker, &brief.checks, &brief.task.tests),
    };
    with_project(&checker.workdir, brief, built_on, files)
}

/// For a task that is not in the tree.
pub(crate) fn brief_of(workdir: &Workdir, task: Task, files: &Files) -> Brief {
    with_project(workdir, Brief { task, ..Brief::default() }, Vec::new(), files)
}

fn with_project(workdir: &Workdir, mut brief: Brief, built_on: Vec<String>, files: &Files) -> Brief {
    let (attached, notes) = workdir.log.read(attached);
    brief.task.inputs.extend(attached.iter().cloned());
    brief.task.constraints.extend(notes);
    brief.images = workdir.log.images().clone();
    let toolchain = detect(files).map(|toolchain| format!("This is a {} project. ", toolchain.name));
    brief.setting = format!("{}Commands run in {}.", toolchain.unwrap_or_default(), workdir.shell.name());
    let all: Vec<String> = files
        .walk("", Some(4))
        .into_iter()
        .flatten()
        .take(WALKED)
        .filter(|path| !path.ends_with('/'))
        .collect();
    brief.files = relevant(&brief, built_on, &all, files);
    let too_long = attached.iter().filter(|path| brief.files.iter().all(|(shown, _)| shown != *path));
    let starts: Vec<String> = too_long.filter_map(|path| shown_file(path, files, START_BYTES)).collect();
    brief.task.constraints.extend(starts);
    let named = named_paths(&brief.task.instructions, files);
    let concerned: Vec<String> =
        brief.files.iter().map(|(path, _)| path).chain(&brief.task.outputs).chain(&named).cloned().collect();
    // The nearer rules come first, since a long text loses its end.
    let own = guidance_in("", files).unwrap_or(workdir.config.guidance.clone());
    brief.guidance = match package_guidance(&concerned, files).collect::<String>() {
        nearer if nearer.is_empty() || own.is_empty() => nearer + &own,
        nearer => format!("{nearer}\nRules for all folders:\n{own}"),
    };
    let words = [&brief.task.instructions, &brief.task.outputs.join(" "), &brief.above.join(" ")]
        .map(String::as_str)
        .join(" ");
    brief.listing = by_relevance(all, &words, workdir.index(), files);
    if brief.listing.is_empty() {
        brief.setting += " The project has no files yet.";
    }
    brief
}

fn told(failure: &Failure) -> String {
    without_flags(&format!("{}\n{}", failure.summary, failure.detail))
}

/// The brief, and the files of the tasks that this one depends on.
fn from_state(state: &State, index: usize) -> (Brief, Vec<String>) {
    let above = state.tree.lineage(index).skip(1).map(|node| node.task.instructions.clone());
    let mut above = above.dedup().collect_vec();
    above.reverse();
    let unwanted: Vec<String> = state.unwanted_tasks().take(DEPENDENCIES).map(Task::label).collect();
    // The goal still asks for those.
    above.retain(|_| unwanted.is_empty());
    let mut earlier: Vec<_> =
        state.tree.dependencies(index).filter(|node| !node.status.is_omitted()).collect();
    earlier.drain(..earlier.len().saturating_sub(DEPENDENCIES));
    let mut task = state.tree[index].task.clone();
    task.constraints.extend(state.tree.lineage(index).skip(1).flat_map(|node| node.task.constraints.clone()));
    task.constraints.extend((!unwanted.is_empty()).then(|| {
        format!(
            "the user has dropped this work, so leave it undone, and let its tests fail: {}",
            unwanted.join("; ")
        )
    }));
    let answers = state.tree.lineage(index).flat_map(|node| &node.answers);
    task.constraints
        .extend(answers.map(|(question, answer)| format!("to \"{question}\" the user said: {answer}")));
    let built_on = earlier
        .iter()
        .map(|node| Earlier { summary: node.summary.clone(), interface: node.task.interface.clone() });
    let brief = Brief {
        task,
        above,
        dependencies: work_log(state).into_iter().chain(built_on).collect(),
        checks: goal_checks(state, index).into_iter().map(|check| check.command).collect(),
        ..Brief::default()
    };
    let undescribed = earlier.iter().filter(|node| node.task.interface.is_empty());
    (brief, undescribed.flat_map(|node| node.task.outputs.clone()).collect())
}

/// What earlier tasks of a chat have changed, and nothing of what was said.
fn work_log(state: &State) -> Vec<Earlier> {
    let turns = state.chat.iter().flat_map(|chat| chat.remembered()).filter(|turn| !turn.is_undone);
    let run = state.chat.iter().flat_map(|chat| chat.remembered_run()).map(|run| &run.work);
    let done = run
        .chain(turns.flat_map(|turn| &turn.work))
        .filter(|work| matches!(work.status, Status::Verified | Status::Unverified));
    done.tail(WORK_LOG).map(|work| Earlier { summary: work.summary.clone(), ..Earlier::default() }).collect()
}

/// How these checks, or just these tests of theirs, failed before the work.
pub(crate) fn failing_now(checker: &Checker, checks: &[String], tests: &[String]) -> String {
    let failing = checks.iter().filter_map(|check| {
        checker.workdir.log.read(|state| state.standing.get(check).filter(|result| !result.passed).cloned())
    });
    let causes = failing.flat_map(|result| {
        let report =
            report_on(checker.baseline_logs.lock().get(&result.command).unwrap_or(&result.log), tests);
        if report.is_empty() { result.causes } else { root_causes(&report) }
    });
    let causes = causes.map(|cause| format!("\n{cause}")).join("");
    if causes.is_empty() { causes } else { format!("The checks now fail with:{causes}") }
}

fn relevant(brief: &Brief, built_on: Vec<String>, all: &[String], files: &Files) -> Vec<(String, String)> {
    let (task, checks) = (&brief.task, brief.checks.join("\n"));
    let text = format!("{}\n{checks}\n{}", task.instructions, brief.failure);
    let sources: Vec<&String> = all.iter().filter(|path| is_source(path)).collect();
    let is_named = |path: &&String| mentions(&text, file_name(path)) || mentions(&checks, stem(path));
    let is_tiny = sources.len() <= TINY && task.outputs.is_empty();
    let declared =
        task.outputs.iter().chain(&task.inputs).cloned().chain(named_paths(&task.instructions, files));
    let found = sources.iter().copied().filter(|path| is_tiny || is_named(path)).cloned();
    let mut shown: Vec<(String, String)> = Vec::new();
    for path in declared.chain(found).chain(built_on) {
        if shown.len() < SHOWN_FILES.max(task.outputs.len() + task.inputs.len())
            && shown.iter().all(|(known, _)| *known != path)
        {
            let text =
                files.read_text(&path).ok().filter(|text| text.len() <= SHOWN_BYTES && !text.contains('\0'));
            shown.extend(text.map(|text| (path, text)));
        }
    }
    shown
}
