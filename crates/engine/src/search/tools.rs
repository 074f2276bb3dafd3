//! The search that gives the model tools. The checks are run for it as soon as it has edited, and it stops once they pass.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use divvy_agent::{Brief, Ending, Lead, Overseer, Purpose};
use divvy_analysis::{asks_for_tests, named_paths};
use divvy_task_model::{FailureKind, FileChange, Method};
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput};

use crate::checks::required::required_checks;
use crate::checks::test_side::TestSide;
use crate::context::briefing::{brief, without_flags};
use crate::error::Flow;
use crate::search::feedback::causes;
use crate::search::leaf::Leaf;
use crate::search::proof::taken_out;
use crate::search::proposal::{Proposal, Search, Work, too_large};
use crate::sync::lock;
use crate::tool_use::guard::{ANNOUNCING, ToolGuard};
use crate::verdict::{Verdict, failure};

/// A slower check is not run after every edit.
const QUICK: Duration = Duration::from_secs(30);
const TOLD_BYTES: usize = 900;

const REGRESSION_TEST: &str = "no test shows this bug yet, so also add one that fails without your fix";

pub(crate) struct Tools<'a>(pub(crate) &'a Leaf<'a>);

#[async_trait]
impl Search for Tools<'_> {
    async fn propose(&mut self) -> Flow<Proposal> {
        let leaf = self.0;
        leaf.begin(Method::Tools)?;
        let (brief, lines) = (leaf.brief_for_tools(), leaf.suspect_lines().await?);
        let guard = ToolGuard::new(&leaf.worker, Some(&leaf.copy)).knowing(&brief.guidance);
        let leader =
            Leader { leaf, guard, has_acted: false.into(), has_edited: false.into(), told: Mutex::default() };
        Ok(Proposal::Failed(match leaf.worker.use_tools(Purpose::Work, &brief, &lines, &leader).await? {
            Ending::Finished(summary) => return Ok(Proposal::Change(Work { summary, ..Work::default() })),
            Ending::GaveUp(why) => failure(FailureKind::GaveUp, format!("the model gave up: {why}")),
            Ending::OutOfSteps => {
                failure(FailureKind::OutOfSteps, "it used up its steps without calling finish (--max-steps)")
            }
            Ending::Unreadable(why) => {
                leaf.models.note_whether_tools_work(false);
                failure(FailureKind::Unreadable, why)
            }
            Ending::TooLarge => too_large(),
        }))
    }
}

/// Follows each edit with the checks.
struct Leader<'a> {
    leaf: &'a Leaf<'a>,
    guard: ToolGuard<'a>,
    /// Since the last lead: a call may have changed files, and a file tool has.
    has_acted: AtomicBool,
    has_edited: AtomicBool,
    /// The files of which it has heard that they are of the test side.
    told: Mutex<HashSet<String>>,
}

#[async_trait]
impl Overseer for Leader<'_> {
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.has_acted.fetch_or(!call.is_read_only() && call.name != "finish", Ordering::Relaxed);
        self.guard.run(call, context).await
    }

    fn note(&self, tool: &str, subject: &str, error: Option<&str>) {
        self.has_edited.fetch_or(error.is_none() && ANNOUNCING.contains(&tool), Ordering::Relaxed);
        self.guard.note(tool, subject, error);
    }

    async fn lead(&self) -> Lead {
        match self.has_acted.swap(false, Ordering::Relaxed) {
            true => self.leaf.log.control.or_halt(self.after_action().await).await,
            false => Lead::Nothing,
        }
    }
}

impl Leader<'_> {
    async fn after_action(&self) -> Flow<Lead> {
        let (leaf, changes) = (self.leaf, self.leaf.changes().await?);
        let (side, has_edited) = (leaf.test_side(&changes)?, self.has_edited.swap(false, Ordering::Relaxed));
        let is_complete =
            leaf.node.task.outputs.iter().all(|path| path.contains('*') || leaf.files.exists(path));
        let is_due = has_edited && is_complete && !changes.is_empty();
        if (is_due || side.forbidden.is_some())
            && let Verdict::Failed(objection) = leaf.review(&changes, &side).await?
        {
            return Ok(Lead::Object(format!(
                "This would be turned down: {}.",
                without_flags(&objection.summary)
            )));
        }
        let lead = if is_due { leaf.checked(&changes, &side).await? } else { Lead::Nothing };
        let untold: Vec<&str> = side
            .altered
            .iter()
            .filter(|path| lock(&self.told).insert(path.to_string()))
            .map(String::as_str)
            .collect();
        Ok(match lead {
            Lead::Nothing if !untold.is_empty() => Lead::Tell(format!(
                "{} belongs to the tests. The checks must also pass with it as it was, so fix the code.",
                untold.join(", ")
            )),
            lead => lead,
        })
    }
}

impl Leaf<'_> {
    fn brief_for_tools(&self) -> Brief {
        let mut brief = brief(self.checker, self.index, &self.files);
        if self.bug().is_some_and(|case| case.bug.failing.is_empty() && !case.check.tests.is_empty()) {
            brief.task.constraints.push(REGRESSION_TEST.to_owned());
        }
        let is_new = |path: &String| {
            divvy_syntax::is_source(path)
                && !self.files.exists(path)
                && brief.listing.iter().all(|known| !known.ends_with(path))
        };
        // Else a model may only run the new code in a shell.
        let new = brief
            .task
            .outputs
            .iter()
            .cloned()
            .chain(named_paths(&brief.task.instructions, &self.files))
            .find(|path| is_new(path) && !path.contains('*'));
        brief
            .task
            .constraints
            .extend(new.map(|path| format!("{path} does not exist yet; write_file creates a file")));
        brief
    }

    /// What the checks say now, where they are quick.
    async fn checked(&self, changes: &[FileChange], side: &TestSide) -> Flow<Lead> {
        let Self { node, files, copy, latest_results, .. } = self;
        let commands = self.log.read(|state| required_checks(state, self.index, &state.defaults));
        let is_slow = |command: &String| self.checker.longest_time(command).is_some_and(|time| time > QUICK);
        let has_tests =
            |command: &String| latest_results.get(command).is_some_and(|before| !before.tests.is_empty());
        // A check that is no test suite may leave files, which only a mirror can be rid of.
        let are_suites = commands.iter().all(|check| has_tests(&check.command));
        if commands.is_empty()
            || commands.iter().any(|check| is_slow(&check.command))
            || (copy.in_place && !are_suites)
        {
            return Ok(Lead::Nothing);
        }
        let judging = async {
            let (results, verdict) = self.judge(changes, false).await?;
            let may_stay = !verdict.has_passed() || side.holds(self.checker, (copy, files), &results).await?;
            Ok((self.has_turned(&results), verdict, may_stay))
        };
        let (has_turned, verdict, may_stay) =
            if are_suites { judging.await? } else { copy.without_traces(files, judging).await? };
        if !may_stay {
            side.put_back(copy, files)?;
            return Ok(Lead::Object(without_flags(&taken_out(side)) + "."));
        }
        let has_new_test = changes.iter().any(|change| divvy_verifier::is_test_path(&change.path));
        let owes_test = asks_for_tests(&node.task.instructions) && !has_new_test;
        Ok(match verdict {
            Verdict::Failed(failure) => {
                let causes = causes(&failure);
                Lead::Object(format!(
                    "The checks were run, and fail:\n{}",
                    &causes[..causes.floor_char_boundary(TOLD_BYTES)]
                ))
            }
            // Any other check may cover only a part of the task.
            Verdict::Passed if has_turned && are_suites && !owes_test => {
                Lead::Done("The checks pass.".to_owned())
            }
            Verdict::Passed => {
                Lead::Tell("The checks were run, and pass. If the task is done, call finish.".to_owned())
            }
        })
    }
}
