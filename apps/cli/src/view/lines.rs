//! Tasks, usage and events as lines of text.

use std::collections::BTreeMap;

use divvy_engine::{Event, Ledger, Method, Node, NodeStatus, State, Tally};

use super::terminal::{Tone, clean, painted};

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn usage(tally: &Tally) -> String {
    let cost = tally.cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    format!(
        "{}, {} tokens in, {} out{cost}",
        counted(tally.calls, "call"),
        tally.tokens.input,
        tally.tokens.output
    )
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
    let request = state
        .chat
        .as_ref()
        .and_then(|chat| chat.turns.first())
        .map(|turn| format!("chat: {}", short(&turn.request)));
    format!(
        "{}  {status:<11}  {}",
        state.session,
        clean(&request.unwrap_or_else(|| state.tree[0].task.label()))
    )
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
    let facts: Vec<String> = [attempt, tokens, node.usage.cost_usd.map(|cost| format!("${cost:.4}"))]
        .into_iter()
        .flatten()
        .collect();
    let facts = if facts.is_empty() {
        String::new()
    } else {
        painted(Tone::Faint, &format!("  ({})", facts.join(", ")))
    };
    format!("{mark} {}{}{facts}", "  ".repeat(level), clean(&(name + &node.task.label())))
}

pub(crate) fn tree(state: &State) -> Vec<String> {
    state.tree.outline().into_iter().map(|(level, node)| node_line(level, node)).collect()
}

/// `None` for an event that is not worth a line.
pub(super) fn event_line(event: &Event) -> Option<String> {
    let (tone, node, text) = match event {
        Event::Warning { text } => (Tone::Wary, "warning", text.clone()),
        Event::Refused { text } => (Tone::Wary, "sandbox", text.clone()),
        Event::Installed { folder } => (Tone::Faint, "installed", folder.clone()),
        Event::Baseline { result, .. } => {
            let failing = result.tests_with(divvy_engine::TestStatus::Failed).count();
            let tests = if failing == 0 {
                String::new()
            } else {
                format!(" ({failing} of {})", counted(result.tests.len() as u64, "test"))
            };
            (
                Tone::Faint,
                "before",
                format!(
                    "`{}` {}{tests}",
                    short(&result.command),
                    if result.passed { "passes" } else { "fails" }
                ),
            )
        }
        Event::Planned { node, tasks, .. } if tasks.len() > 1 => {
            let ids: Vec<&str> = tasks.iter().take(12).map(|task| task.id.as_str()).collect();
            (Tone::Faint, node.as_str(), format!("cut into {} tasks: {}", tasks.len(), ids.join(", ")))
        }
        Event::AttemptStarted { node, attempt, method, model } => (
            Tone::Faint,
            node.as_str(),
            format!(
                "attempt {attempt}, {model} {}",
                match method {
                    Method::Draft => "drafts",
                    Method::Repair => "repairs",
                    _ => "with tools",
                }
            ),
        ),
        Event::ToolCalled { node, tool, subject, error } => (
            Tone::Faint,
            node.as_str(),
            format!(
                "{tool} {subject}{}",
                error.as_ref().map(|error| format!(": {error}")).unwrap_or_default()
            ),
        ),
        Event::Retrying { node, cause, wait_ms } => {
            (Tone::Wary, node.as_str(), format!("{cause}; trying again in {:.1} s", *wait_ms as f64 / 1e3))
        }
        Event::Suspected { node, lines } if !lines.is_empty() => {
            let places: Vec<String> =
                lines.iter().take(3).map(|line| format!("{}:{}", line.path, line.line)).collect();
            (Tone::Faint, node.as_str(), format!("suspects {} first", places.join(", ")))
        }
        Event::Chose { node, candidate, reason } => {
            let place = format!("{}:{}", candidate.path, candidate.line);
            (Tone::Faint, node.as_str(), format!("takes `{}` at {place}: {reason}", short(&candidate.code)))
        }
        Event::Reproduced { node, tests, .. } => (
            Tone::Faint,
            node.as_str(),
            format!("its own test fails without the change: {}", tests.join(", ")),
        ),
        Event::Gained { node, gain } => (
            Tone::Faint,
            node.as_str(),
            format!("keeps work that makes {} pass", counted(gain.tests.len() as u64, "test")),
        ),
        Event::Flaky { check, tests } if tests.is_empty() => {
            (Tone::Wary, "flaky", format!("`{}`", short(check)))
        }
        Event::Flaky { tests, .. } => (Tone::Wary, "flaky", tests.join(", ")),
        Event::Added { task } => (Tone::Faint, task.id.as_str(), format!("is added: {}", task.label())),
        Event::Redone { node } => (Tone::Faint, node.as_str(), "is to be done again".to_owned()),
        Event::Skipped { node } => (Tone::Faint, node.as_str(), "is skipped".to_owned()),
        Event::RedoDropped { node, reason } => {
            (Tone::Wary, node.as_str(), format!("keeps its earlier work, since {reason}"))
        }
        Event::Recalled { run } => (Tone::Faint, "earlier run", short(&run.work.task)),
        Event::Hinted { node, text } => (Tone::Faint, node.as_str(), format!("is told: {text}")),
        Event::Dispatched { goal } => (Tone::Faint, "task", goal.clone()),
        Event::Compacted { before, after } => {
            (Tone::Faint, "compacted", format!("from {before} tokens to {after}"))
        }
        Event::Doubted { node, text } => (Tone::Wary, node.as_str(), format!("doubt: {text}")),
        Event::TestsChanged { node, text } => (Tone::Wary, node.as_str(), text.clone()),
        Event::Objected { node, text } => (Tone::Wary, node.as_str(), format!("is sent back: {text}")),
        Event::Unfinished { node, reason } => {
            (Tone::Wary, node.as_str(), format!("goes back to its last state that passed, since {reason}"))
        }
        Event::Applied { attempt, .. } => (Tone::Faint, "applied", format!("attempt {attempt}")),
        Event::AttemptFailed { node, failure } => (Tone::Wary, node.as_str(), failure.summary.clone()),
        Event::Reopened { node, failure, .. } => {
            (Tone::Wary, node.as_str(), format!("is opened again: {}", failure.summary))
        }
        Event::NodePassed { node, summary, .. } if node != divvy_engine::ROOT => {
            (Tone::Good, node.as_str(), format!("passed. {summary}"))
        }
        Event::NodeFailed { node, reason } => (Tone::Bad, node.as_str(), format!("failed: {reason}")),
        _ => return None,
    };
    Some(format!(
        "{} {}",
        painted(tone, &format!("{}:", clean(node.trim_matches(['(', ')'])))),
        clean(text.trim_end())
    ))
}

/// The start of a command, on one line.
pub(super) fn short(command: &str) -> String {
    let line = command.trim().replace('\n', "; ");
    line.char_indices().nth(100).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]))
}
