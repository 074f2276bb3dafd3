//! How a run ended: what changed, what was checked, and what to do next.

use divvy_engine::{CheckSummary, Contract, NodeStatus, Outcome, State, Status, first_of};
use divvy_settings::{Settings, Source};

use super::kept::{kept_line, offered};
use super::lines::{counted, short, usage};
use super::terminal::{Tone, clean, painted};

const LISTED: usize = 12;

pub(crate) fn ending(state: &State, settings: &Settings) -> String {
    let Some(outcome) = &state.outcome else { return "The session has no result yet.".to_owned() };
    if outcome.status == Status::Answered {
        return clean(&outcome.answer);
    }
    let mut lines = verdict(state, outcome);
    lines.push(row_of("used", &usage(&outcome.usage)));
    lines.extend((outcome.this_run != outcome.usage).then(|| row_of("this run", &usage(&outcome.this_run))));
    lines.extend((!outcome.session.is_empty()).then(|| row_of("next", &next(state, outcome, settings))));
    lines.join("\n")
}

fn row_of(name: &str, text: &str) -> String {
    format!("  {name:<8} {}", clean(text))
}

pub(super) fn verdict(state: &State, outcome: &Outcome) -> Vec<String> {
    let mut lines = match outcome.status {
        Status::Planned => vec![plan(state)],
        _ => vec![String::new(), headline(outcome)],
    };
    let mut row = |name: &str, text: String| lines.push(row_of(name, &text));
    if outcome.status != Status::Planned && !outcome.session.is_empty() {
        row(
            "changed",
            if outcome.changed.is_empty() { "nothing".to_owned() } else { listed(&outcome.changed) },
        );
    }
    if !matches!(outcome.status, Status::Verified | Status::Unverified) {
        let leaves =
            state.tree.nodes().iter().filter(|node| node.is_leaf() && node.status == NodeStatus::Passed);
        let kept: Vec<String> = leaves.map(|node| node.task.id.clone()).collect();
        (!kept.is_empty()).then(|| row("kept", format!("{}, which passed", listed(&kept))));
    }
    if let Some(kept) = offered(state, outcome) {
        let commands = format!("; /diff {} shows it, and /apply puts it in", kept.attempt);
        row(
            "aside",
            format!("kept {}{}", kept_line(kept), if state.chat.is_some() { &commands } else { "" }),
        );
    }
    for check in outcome.checks.iter().take(LISTED) {
        row("checked", checked(check));
        (!check.tests_failed.is_empty())
            .then(|| row("", format!("still failing: {}", listed(&check.tests_failed))));
    }
    outcome.doubts.iter().for_each(|doubt| row("doubt", doubt.clone()));
    (!outcome.left_out.is_empty()).then(|| {
        row("left out", format!("{}, which commands changed by the way", listed(&outcome.left_out)))
    });
    let refused = outcome.refused.iter().filter(|_| outcome.status != Status::Verified);
    refused.for_each(|text| row("sandbox", text.clone()));
    (!outcome.flaky.is_empty()).then(|| row("flaky", listed(&outcome.flaky)));
    lines
}

fn headline(outcome: &Outcome) -> String {
    let tone = match outcome.status {
        Status::Verified => Tone::Good,
        Status::Failed => Tone::Bad,
        _ => Tone::Wary,
    };
    format!("{}: {}", painted(tone, outcome.status.name()), clean(&outcome.verdict()))
}

pub(super) fn listed(names: &[String]) -> String {
    first_of(names, LISTED)
}

pub(crate) fn checked(check: &CheckSummary) -> String {
    let before = match check.passed_before {
        Some(true) => ", passed before",
        Some(false) => ", failed before",
        None => "",
    };
    let tests = if check.tests_passed > 0 {
        format!(" ({} passed)", counted(check.tests_passed as u64, "test"))
    } else {
        String::new()
    };
    format!("`{}` {}{tests}{before}", short(&check.command), if check.passed { "passes" } else { "fails" })
}

fn next(state: &State, outcome: &Outcome, settings: &Settings) -> String {
    let given =
        ["workdir", "datadir"].into_iter().filter(|name| settings.source(name) == Some(&Source::Flag));
    let place: String = given
        .filter_map(|name| Some(format!(" --{name} {}", shlex::try_quote(settings.text(name)?).ok()?)))
        .collect();
    match outcome.status {
        Status::Failed | Status::Unverified | Status::Verified
            if let Some(kept) = offered(state, outcome) =>
        {
            format!(
                "`divvy diff --attempt {}{place}` shows what was kept aside, and `divvy apply{place}` puts it in; `report` shows each attempt",
                kept.attempt
            )
        }
        Status::Verified | Status::Applied => {
            format!("`divvy diff{place}` shows the change, and `undo` takes it back")
        }
        Status::Unverified => format!("read `divvy diff{place}`; with --check CMD, a run can prove its work"),
        Status::Planned => format!("`divvy resume{place}` does the work"),
        Status::Undone => "a new run starts from the files as they are".to_owned(),
        Status::Failed if !outcome.refused.is_empty() => {
            format!(
                "allow what the sandbox has refused, if the goal needs it; `divvy report{place}` shows each attempt"
            )
        }
        Status::Failed => {
            format!("`divvy report{place}` shows each attempt; a smaller goal or --strong-model may help")
        }
        _ => format!("`divvy resume{place}` goes on"),
    }
}

pub(super) fn plan(state: &State) -> String {
    let lines = state.tree.outline().into_iter().flat_map(|(level, node)| {
        let (task, indent) = (&node.task, "  ".repeat(level));
        let name = if level == 0 { String::new() } else { format!("{}: ", task.id) };
        let lists = [("writes", &task.outputs), ("after", &task.depends_on), ("tests", &task.tests)];
        let facts = lists
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(word, list)| format!("{word} {}", listed(list)));
        let facts: Vec<String> =
            facts.chain(task.checks.iter().map(|check| format!("check `{}`", short(check)))).collect();
        [clean(&format!("{indent}{name}{}\n", task.label()))].into_iter().chain(
            facts
                .into_iter()
                .map(move |fact| painted(Tone::Faint, &format!("{indent}    {}", clean(&fact))) + "\n"),
        )
    });
    let clauses = state.contract.iter().flat_map(Contract::clauses);
    lines
        .chain(clauses.map(|(heading, text)| format!("\n{heading:<10} {}", clean(&text))))
        .collect::<String>()
        + "\n"
}
