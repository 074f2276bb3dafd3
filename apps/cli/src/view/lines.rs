//! Tasks, usage and events as lines of text.

use std::collections::BTreeMap;

use divvy_engine::{Candidate, Event, Ledger, Node, NodeStatus, ROOT, State, Tally, Tokens};
use itertools::Itertools;

use super::terminal::{Tone, clean, painted};

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn usage(tally: &Tally) -> String {
    let cost = tally.cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    let Tokens { input, output } = tally.tokens;
    format!("{}, {input} tokens in, {output} out{cost}", counted(tally.calls, "call"))
}

/// By model, then for the session, and for the last run if that differs.
pub(crate) fn ledger(state: &State) -> String {
    let mut rows: Vec<(&str, &Tally)> =
        state.usage.by_model.iter().map(|(model, tally)| (model.as_str(), tally)).collect();
    rows.push(("session", &state.usage.total));
    rows.extend((state.run_usage.total != state.usage.total).then_some(("last run", &state.run_usage.total)));
    rows.into_iter().map(|(name, tally)| format!("\n{}: {}", clean(name), usage(tally))).collect()
}

pub(crate) fn usage_by_role(state: &State) -> String {
    let rows = |tallies: &BTreeMap<String, Tally>| -> String {
        tallies.iter().map(|(name, tally)| format!("  {}: {}\n", clean(name), usage(tally))).collect()
    };
    let Ledger { by_model, by_role, total, .. } = &state.usage;
    format!("By model\n{}By role\n{}In all: {}", rows(by_model), rows(by_role), usage(total))
}

pub(crate) fn session_line(state: &State, status: &str) -> String {
    let first = state.chat.as_ref().and_then(|chat| chat.turns.first());
    let title = first.map_or(state.tree[0].task.label(), |turn| format!("chat: {}", short(&turn.request)));
    format!("{}  {status:<11}  {}", state.session, clean(&title))
}

pub(super) fn node_line(level: usize, node: &Node) -> String {
    let mark = match node.status {
        NodeStatus::Passed => painted(Tone::Good, "passed "),
        NodeStatus::Failed => painted(Tone::Bad, "failed "),
        NodeStatus::Running => painted(Tone::Wary, "running"),
        NodeStatus::Skipped => painted(Tone::Faint, "skipped"),
        NodeStatus::Undone => painted(Tone::Faint, "undone "),
        _ => painted(Tone::Faint, "pending"),
    };
    let name = if level == 0 { String::new() } else { format!("{}: ", node.task.id) };
    let attempt = (node.attempts > 0).then(|| format!("attempt {}", node.attempts));
    let tokens = (node.usage.calls > 0).then(|| format!("{} tokens", node.usage.tokens.total()));
    let cost = node.usage.cost_usd.map(|cost| format!("${cost:.4}"));
    let facts = [attempt, tokens, cost].into_iter().flatten().join(", ");
    let facts = if facts.is_empty() { facts } else { painted(Tone::Faint, &format!("  ({facts})")) };
    format!("{mark} {}{}{facts}", "  ".repeat(level), clean(&(name + &node.task.label())))
}

pub(crate) fn tree(state: &State) -> Vec<String> {
    state.tree.outline().into_iter().map(|(level, node)| node_line(level, node)).collect()
}

/// `None` for an event that is not worth a line.
pub(super) fn event_line(event: &Event) -> Option<String> {
    use Tone::*;
    let (tone, node, text): (_, &str, String) = match event {
        Event::Warning { text } => (Wary, "warning", text.clone()),
        Event::Refused { text } => (Wary, "sandbox", text.clone()),
        Event::Installed { folder } => (Faint, "installed", folder.clone()),
        Event::Baseline { result, .. } => {
            let (failing, all) = (result.failing().count(), counted(result.tests.len() as u64, "test"));
            let tests = if failing == 0 { String::new() } else { format!(" ({failing} of {all})") };
            let verdict = if result.passed { "passes" } else { "fails" };
            (Faint, "before", format!("`{}` {verdict}{tests}", short(&result.command)))
        }
        Event::Planned { node, tasks, .. } if tasks.len() > 1 => {
            let ids = tasks.iter().take(12).map(|task| &task.id).join(", ");
            (Faint, node, format!("cut into {} tasks: {ids}", tasks.len()))
        }
        Event::AttemptStarted { node, attempt, method, model } => {
            (Faint, node, format!("attempt {attempt}, {model} {}", method.habits().verb))
        }
        Event::ToolCalled { node, tool, subject, error: None } => (Faint, node, format!("{tool} {subject}")),
        Event::ToolCalled { node, tool, subject, error: Some(error) } => {
            (Faint, node, format!("{tool} {subject}: {error}"))
        }
        Event::Retrying { node, cause, wait_ms } => {
            (Wary, node, format!("{cause}; trying again in {:.1} s", *wait_ms as f64 / 1e3))
        }
        Event::Suspected { node, lines } if !lines.is_empty() => {
            let places = lines.iter().take(3).map(|line| format!("{}:{}", line.path, line.line)).join(", ");
            (Faint, node, format!("suspects {places} first"))
        }
        Event::Chose { node, candidate: Candidate { path, line, code, .. }, reason } => {
            (Faint, node, format!("takes `{}` at {path}:{line}: {reason}", short(code)))
        }
        Event::Reproduced { node, tests, .. } => {
            (Faint, node, format!("its own test fails without the change: {}", tests.join(", ")))
        }
        Event::Gained { node, gain } => {
            (Faint, node, format!("keeps work that makes {} pass", counted(gain.tests.len() as u64, "test")))
        }
        Event::Flaky { check, tests } if tests.is_empty() => (Wary, "flaky", format!("`{}`", short(check))),
        Event::Flaky { tests, .. } => (Wary, "flaky", tests.join(", ")),
        Event::Added { task } => (Faint, &task.id, format!("is added: {}", task.label())),
        Event::Redone { node } => (Faint, node, "is to be done again".to_owned()),
        Event::Skipped { node } => (Faint, node, "is skipped".to_owned()),
        Event::RedoDropped { node, reason } => {
            (Wary, node, format!("keeps its earlier work, since {reason}"))
        }
        Event::Recalled { run } => (Faint, "earlier run", short(&run.work.task)),
        Event::Hinted { node, text } => (Faint, node, format!("is told: {text}")),
        Event::Dispatched { goal } => (Faint, "task", goal.clone()),
        Event::Compacted { before, after } => {
            (Faint, "compacted", format!("from {before} tokens to {after}"))
        }
        Event::Doubted { node, text } => (Wary, node, format!("doubt: {text}")),
        Event::TestsChanged { node, text } => (Wary, node, text.clone()),
        Event::Objected { node, text } => (Wary, node, format!("is sent back: {text}")),
        Event::Unfinished { node, reason } => {
            (Wary, node, format!("goes back to its last state that passed, since {reason}"))
        }
        Event::Applied { attempt, .. } => (Faint, "applied", format!("attempt {attempt}")),
        Event::AttemptFailed { node, failure } => (Wary, node, failure.summary.clone()),
        Event::Reopened { node, failure, .. } => {
            (Wary, node, format!("is opened again: {}", failure.summary))
        }
        Event::NodePassed { node, summary, .. } if node != ROOT => (Good, node, format!("passed. {summary}")),
        Event::NodeFailed { node, reason } => (Bad, node, format!("failed: {reason}")),
        _ => return None,
    };
    let label = painted(tone, &format!("{}:", clean(node.trim_matches(['(', ')']))));
    Some(format!("{label} {}", clean(text.trim_end())))
}

/// The start of a command, on one line.
pub(super) fn short(command: &str) -> String {
    let line = command.trim().replace('\n', "; ");
    line.char_indices().nth(100).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]))
}
