//! Where the line that a real fix changes stands in divvy's ranking.

use std::path::Path;

use divvy_engine::{CheckResult, Command, Config, Event, SuspectLine};
use serde_json::json;
use similar::{DiffTag, TextDiff};

use super::silence::Silent;
use super::{save, start};
use crate::Error;
use crate::case::Case;

pub(super) async fn run(cases: &[Case], config: &Config, out: &Path) -> Result<String, Error> {
    let (mut file, mut ranks) = (std::fs::File::create(out.join("ranks.jsonl"))?, Vec::new());
    for case in cases {
        let lines = ranked(case, config).await?.1;
        let rank = lines.iter().position(|line| is_fixed(case, line)).map(|at| at + 1);
        save(&mut file, &json!({"case": case.id, "rank": rank}))?;
        ranks.extend(rank);
    }
    let within = |top| {
        format!("In the top {top}: {} of {}", ranks.iter().filter(|&&rank| rank <= top).count(), cases.len())
    };
    Ok([1, 5, 10, 30].map(within).join("\n"))
}

/// The baseline of the case's check, and the lines at which a repair starts.
pub(super) async fn ranked(case: &Case, config: &Config) -> Result<(CheckResult, Vec<SuspectLine>), Error> {
    let (session, _, _folder) = start(case, config, Silent { consents: false })?;
    let (mut events, controller) = (session.events(), session.controller());
    let mut found: (CheckResult, Vec<SuspectLine>) = Default::default();
    let listen = async {
        while let Some(record) = events.next().await {
            match record.event {
                Event::Baseline { result, .. } if case.checks.contains(&result.command) => found.0 = result,
                Event::Suspected { lines, .. } if found.1.is_empty() => {
                    found.1 = lines;
                    controller.send(Command::Interrupt);
                }
                _ => {}
            }
        }
    };
    tokio::join!(session.run(), listen).0?;
    Ok(found)
}

/// Whether the fix changes these lines, or inserts just before or after them.
fn is_fixed(case: &Case, SuspectLine { path, line, code, .. }: &SuspectLine) -> bool {
    let (old, new) = (case.start.text(path), case.right.text(path));
    let (start, end) = (line - 1, line - 1 + code.lines().count());
    let touches = |step: &similar::DiffOp| match (step.tag(), step.old_range()) {
        (DiffTag::Equal, _) => false,
        (DiffTag::Insert, at) => (start..=end).contains(&at.start),
        (_, lines) => lines.start < end && start < lines.end,
    };
    !new.is_empty() && TextDiff::from_lines(&old, &new).ops().iter().any(touches)
}
