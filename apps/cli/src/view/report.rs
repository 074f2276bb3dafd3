//! A session's post-mortem.

use divvy_engine::{Event, Node, Sessions};
use divvy_settings::Settings;
use itertools::Itertools;
use serde_json::Value;

use super::ending::ending;
use super::lines::{event_line, ledger, tree};
use super::terminal::clean;
use crate::Error;

/// With `-v`, each call's last message and replies are in it too.
pub(crate) fn report(sessions: &Sessions, id: &str, settings: &Settings) -> Result<String, Error> {
    let state = sessions.state(id)?;
    let mut lines = vec![format!("Session {id}\n"), tree(&state).join("\n"), String::new()];
    for record in sessions.records(id)? {
        let line = match &record.event {
            Event::ModelCalled { transcript, .. } if settings.verbose() => {
                Some(exchange(&sessions.transcript(id, transcript)?))
            }
            Event::Resumed { .. } if state.chat.is_none() => Some("resumed".to_owned()),
            Event::Said { text } => Some(clean(&format!("> {text}"))),
            Event::Result(outcome) if state.chat.is_some() => {
                Some(clean(&format!("{}{}", outcome.answer, outcome.reason)))
            }
            event => event_line(event),
        };
        let seconds = record.time.saturating_sub(state.started) / 1000;
        lines.extend(line.map(|line| format!("{:>4}:{:02}  {line}", seconds / 60, seconds % 60)));
    }
    let open = state.tree.nodes().iter().filter(|node| !node.status.is_settled());
    lines.extend(open.filter_map(last_failure));
    lines.extend(super::kept_lines(&state));
    lines.extend([ledger(&state), ending(&state, settings)]);
    Ok(lines.join("\n"))
}

fn last_failure(node: &Node) -> Option<String> {
    let failure = node.failures.iter().rfind(|failure| !failure.detail.is_empty())?;
    Some(clean(&format!("\nThe last failure of {}:\n{}", node.task.id, quoted("  ", &failure.detail))))
}

fn exchange(transcript: &Value) -> String {
    let asked = transcript["request"]["messages"]
        .as_array()
        .and_then(|messages| messages.last()?["content"].as_str());
    let replies = transcript["replies"].as_array().into_iter().flatten();
    let said: Vec<String> = replies.map(|reply| quoted("    < ", &words_and_calls(reply))).collect();
    clean(&format!("model call\n{}\n{}", quoted("    > ", asked.unwrap_or_default()), said.join("\n\n")))
}

fn words_and_calls(reply: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let calls = reply["tool_calls"].as_array().into_iter().flatten();
    let calls = calls.map(|call| format!("\n{} {}", text(&call["name"]), text(&call["arguments"])));
    (text(&reply["text"]) + &calls.collect::<String>()).trim_start_matches('\n').to_owned()
}

fn quoted(mark: &str, text: &str) -> String {
    text.trim_end().lines().map(|line| format!("{mark}{line}")).join("\n")
}
