//! Where the line that a real fix changes stands in divvy's ranking.

use std::collections::BTreeSet;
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
        let (_, lines, leads) = ranked(case, config, true).await?;
        let (mut asked, mut rest): (Vec<_>, Vec<_>) =
            lines.iter().partition(|line| leads.contains(&(line.path.clone(), line.line)));
        asked.append(&mut rest);
        let rank =
            |lines: Vec<&SuspectLine>| lines.iter().position(|line| is_fixed(case, line)).map(|at| at + 1);
        let own = [rank(lines.iter().collect()), rank(asked)];
        let row = json!({"case": case.id, "rank": own[0], "after_tweaks": own[1], "leads": leads.len()});
        save(&mut file, &row)?;
        ranks.push(own);
    }
    let within = |top| {
        let [plain, tweaked] =
            [0, 1].map(|at| ranks.iter().filter(|own| own[at].is_some_and(|rank| rank <= top)).count());
        format!("In the top {top}: {plain} of {}, and {tweaked} after tweaks", cases.len())
    };
    Ok([1, 5, 10, 30].map(within).join("\n"))
}

type Ranked = (CheckResult, Vec<SuspectLine>, BTreeSet<(String, usize)>);

/// The baseline of the case's check, and the lines at which a repair starts.
/// If it `waits` for the first question, also the lines at which a tweak has passed by then.
pub(super) async fn ranked(case: &Case, config: &Config, waits: bool) -> Result<Ranked, Error> {
    let (session, _, _folder) = start(case, config, Silent { consents: false })?;
    let (controller, mut found) = (session.controller(), Ranked::default());
    let hear = |event| match event {
        Event::Baseline { result, .. } if case.checks.contains(&result.command) => found.0 = result,
        Event::Suspected { lines, .. } if found.1.is_empty() => {
            found.1 = lines;
            if !waits {
                controller.send(Command::Interrupt);
            }
        }
        Event::Tried { candidate, outcome, .. } if outcome.starts_with("passes") => {
            found.2.insert((candidate.path, candidate.line));
        }
        Event::ModelCalled { .. } => controller.send(Command::Interrupt),
        _ => {}
    };
    super::run_hearing(session, hear).await?;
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
