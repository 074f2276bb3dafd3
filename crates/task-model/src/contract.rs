//! What a goal's work is held to. It comes from flags, a plan file, the baseline and a person's answers.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::listed;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Contract {
    /// The user's checks, which must pass whole.
    pub required: Vec<String>,
    /// What failed before the work, and must pass for it to be verified. See [`CheckResult::failures`](crate::CheckResult::failures).
    pub must_turn: BTreeSet<String>,
    /// The project's own checks, which may get no worse.
    pub guards: Vec<String>,
    /// These may get no worse either, but one that gets better shows nothing about the goal.
    pub linters: Vec<String>,
    pub test_edits: TestEdits,
    /// The tasks that a person has dropped, skipped or taken back, by id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<String>,
}

/// Which of the old tests may be changed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TestEdits {
    pub any: bool,
    /// The outputs of the user's tasks. A source among them is there for its code, and not for the tests inside it.
    pub planned: BTreeSet<String>,
    /// The files to whose change a person has said yes.
    pub approved: BTreeSet<String>,
}

impl Contract {
    /// Each clause that says something, as a heading and its text.
    pub fn clauses(&self) -> Vec<(&'static str, String)> {
        let commands = |lists: &[&Vec<String>]| {
            let mut all = lists.iter().copied().flatten().map(|command| format!("`{command}`"));
            all.join(", ")
        };
        let TestEdits { any, planned, approved } = &self.test_edits;
        let planned = (!planned.is_empty()).then_some("files of tests among the plan's outputs");
        let allowed: Vec<&str> = approved.iter().map(String::as_str).chain(planned).collect();
        let test_edits = match () {
            () if *any => "may be changed".to_owned(),
            () if allowed.is_empty() => "stay as they are".to_owned(),
            () => format!("stay as they are, except in {}", listed(&allowed)),
        };
        let all = [
            ("must pass", commands(&[&self.required])),
            ("must turn", listed(&Vec::from_iter(&self.must_turn))),
            ("no worse", commands(&[&self.guards, &self.linters])),
            ("old tests", test_edits),
            ("left out", listed(&self.omitted)),
        ];
        all.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}

#[test]
fn each_clause_that_says_something_is_shown() {
    let shown = |contract: &Contract| {
        Vec::from_iter(contract.clauses().into_iter().map(|(heading, text)| format!("{heading}: {text}")))
    };
    let mut contract = Contract::default();
    assert_eq!(shown(&contract), ["old tests: stay as they are"]);
    contract.test_edits.approved.insert("t.py".into());
    assert_eq!(shown(&contract), ["old tests: stay as they are, except in t.py"]);
    (contract.required, contract.linters, contract.test_edits.any) =
        (vec!["a".into()], vec!["b".into()], true);
    assert_eq!(shown(&contract), ["must pass: `a`", "no worse: `b`", "old tests: may be changed"]);
}
