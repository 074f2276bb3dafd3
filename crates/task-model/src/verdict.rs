//! What a run's work is called: one pure function of its contract, the work, and what the checks showed.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::{Cause, CheckResult, Contract, Evidence, gained, is_placeholder_check};

const NO_TURN: &str = "no check failed before the work and passes now";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Verified(Evidence),
    /// It is delivered and has broken no check, but nothing vouches for it.
    Unverified(Cause, String),
    Failed(String),
}

/// What is known of the work, apart from the checks' results.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Work {
    /// Why a task has not passed.
    pub failure: Option<String>,
    pub has_changes: bool,
    /// A file among the installed packages that a command has changed.
    pub edited_package: Option<String>,
    /// Why the model did not end an attempt.
    pub unfinished: Option<String>,
    /// How it rests on tests that it has changed, beyond those that the contract lists.
    pub changed_tests: Option<String>,
    pub has_doubt: bool,
    /// The functions that it changes can bring old failures into the contract's scope, and take others out.
    pub into_scope: BTreeSet<String>,
    pub out_of_scope: BTreeSet<String>,
}

/// The maps are by command.
#[derive(Debug, Clone, Copy)]
pub struct Results<'a> {
    pub before: &'a BTreeMap<String, CheckResult>,
    pub after: &'a [CheckResult],
    /// The tests that both failed and passed on the same files.
    pub flaky: &'a BTreeMap<String, BTreeSet<String>>,
    /// The work's own tests that were seen not to pass on the old code.
    pub reproduced: &'a BTreeMap<String, BTreeSet<String>>,
}

/// The first rule that fits decides.
pub fn verdict(contract: &Contract, work: &Work, results: &Results<'_>) -> Verdict {
    use Cause::*;
    if let Some(why) = work.failure.clone().or_else(|| results.breach(contract)) {
        return Verdict::Failed(why);
    }
    if let Some(why) = &work.unfinished {
        let what = "the model did not finish, so this is its last state that passed, and may lack a part of the goal";
        return Verdict::Unverified(Unfinished, format!("{what}. It ended because {why}"));
    }
    if let Some(how) = work.changed_tests.as_ref().filter(|_| !contract.test_edits.any) {
        return Verdict::Unverified(TestsChanged, how.clone());
    }
    let scope = &(&contract.must_turn - &work.out_of_scope) | &work.into_scope;
    if let Some(old) = results.after.iter().flat_map(CheckResult::failures).find(|old| scope.contains(old)) {
        return Verdict::Unverified(
            OldFailures,
            format!("nothing broke, but the goal may mean {old}, which still fails"),
        );
    }
    if work.has_doubt {
        return Verdict::Unverified(Doubted, "nothing broke, but there is a doubt about the change".into());
    }
    let reason = match (&work.edited_package, results.evidence(contract)) {
        (Some(path), _) => format!("a command has changed {path}, so the checks may pass only by that"),
        // A check that has turned is then flaky, or was mended by someone else.
        _ if !work.has_changes => "nothing was changed".to_owned(),
        (_, Evidence::None) => results.why_no_evidence(),
        (_, evidence) => return Verdict::Verified(evidence),
    };
    Verdict::Unverified(if results.after.is_empty() { NoChecks } else { NoEvidence }, reason)
}

impl Results<'_> {
    /// A required check that has not passed, or a guard with a new failure.
    fn breach(&self, contract: &Contract) -> Option<String> {
        let after = |command: &String| self.after.iter().find(|result| result.command == *command);
        let mut unmet = contract.required.iter().filter(|check| after(check).is_none_or(|now| !now.passed));
        let is_worse = |check: &&String| {
            self.before.get(*check).zip(after(check)).is_some_and(|(before, now)| {
                let has_passed = |test| before.passes(test);
                (before.passed && !now.passed) || now.failing().any(has_passed)
            })
        };
        let worse = || contract.guards.iter().chain(&contract.linters).find(is_worse);
        let unmet = unmet.next().map(|check| format!("`{check}` has not passed"));
        unmet.or_else(|| Some(format!("`{}` has a new failure", worse()?)))
    }

    /// The strongest owner of a check that has turned.
    fn evidence(&self, contract: &Contract) -> Evidence {
        let of = |now: &CheckResult| {
            let check = &now.command;
            let has_turned =
                self.before.get(check).is_some_and(|before| gained(before, now, self.flaky.get(check)));
            let mut own_tests = self.reproduced.get(check).into_iter().flatten();
            match () {
                () if has_turned && contract.required.contains(check) => Evidence::User,
                () if has_turned && contract.guards.contains(check) => Evidence::Existing,
                () if contract.linters.contains(check) => Evidence::None,
                () if has_turned && !is_placeholder_check(check) => Evidence::Model,
                () if own_tests.any(|test| now.passes(test)) => Evidence::Model,
                () => Evidence::None,
            }
        };
        self.after.iter().map(of).max().unwrap_or_default()
    }

    fn why_no_evidence(&self) -> String {
        let passing = self.after.iter().filter(|result| result.passed).map(|result| {
            let command: String = result.command.replace('\n', "; ").chars().take(60).collect();
            match result.passing().count() {
                count @ 2.. => format!("`{command}` passes with {count} tests"),
                _ => format!("`{command}` passes"),
            }
        });
        let passing = passing.take(3).join(" and ");
        match () {
            () if !self.flaky.is_empty() => format!("{NO_TURN}, flaky ones aside"),
            () if self.after.is_empty() => "there was no check".to_owned(),
            () if passing.is_empty() => NO_TURN.to_owned(),
            () => format!("{passing}, so nothing broke; but {NO_TURN}, so none shows that the goal is met"),
        }
    }
}
