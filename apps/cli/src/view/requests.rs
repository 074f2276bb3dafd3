//! What waits for a person, as it is shown and as it is answered.

use divvy_engine::{Answer, Pending, State, Topic};
use itertools::Itertools;

use super::ending::plan;
use super::terminal::{Tone, clean, painted};

pub(crate) const REVIEWING: &str = "/approve starts, /add TEXT and /skip ID change the plan, /edit opens it, /abort ends. Or say what to change.";
const YES: &[&str] = &["y", "yes", "/approve", "approve", "ok", "开始", "执行", "确认"];
const NO: &[&str] = &["n", "no", "/abort", "/reject"];

pub(crate) fn shown(pending: &Pending, state: &State) -> String {
    let Pending { node, topic, subject } = pending;
    let indented = || format!("\n    {}", clean(subject.trim_end()).replace('\n', "\n    "));
    let body = match topic {
        Topic::Plan => {
            let warnings: String = state
                .warnings
                .iter()
                .map(|text| format!("{} {}\n", painted(Tone::Wary, "warning:"), clean(text)))
                .collect();
            format!("\n{}{warnings}\n{REVIEWING}", plan(state))
        }
        Topic::Question => format!("\n{} asks:{}", clean(node), indented()),
        Topic::Stall => format!("\n{} is about to fail:{}", clean(node), indented()),
        Topic::Split => format!("\n{} is stuck, and would be cut into:{}", clean(node), indented()),
        Topic::Diff => format!("\n{} has passed its checks:\n{}", clean(node), diff(subject)),
        Topic::TestEdits => {
            format!("\n{} passes only with these changes to tests:\n{}", clean(node), diff(subject))
        }
        Topic::Host => format!("\nA command of {} wants to reach:{}", clean(node), indented()),
        Topic::Write if subject.starts_with("diff ") => format!("\n{}", diff(subject)),
        _ => indented(),
    };
    let always = pending.scope().map(|_| match topic {
        Topic::Command => "this command",
        Topic::PlugIn => "this tool",
        _ => "all changes to files",
    });
    let hint = match (topic, always) {
        (Topic::Plan | Topic::Question, _) => return body,
        (Topic::Stall, _) => "y, or a hint: try again. n: give it up.".to_owned(),
        (Topic::Split, _) => "y: cut it so. n: do not. A hint: try it again as it is.".to_owned(),
        (_, Some(scope)) => format!("y: yes. a: yes to {scope} in this session. n, or a reason: no."),
        (_, None) => "y: yes. n, or a reason for the next try: no.".to_owned(),
    };
    format!("{body}\n{}", painted(Tone::Faint, &hint))
}

pub(crate) fn prompt(topic: Topic) -> &'static str {
    match topic {
        Topic::Plan => "plan> ",
        Topic::Question => "answer> ",
        Topic::Diff => "Merge this? ",
        Topic::TestEdits => "Allow them? ",
        Topic::Host => "Allow this host? ",
        Topic::Stall => "Try again? ",
        Topic::Split => "Cut it? ",
        Topic::Write => "Make this change? ",
        _ => "Run this? ",
    }
}

/// `None` for an empty line, which may have been typed before the request was shown.
pub(crate) fn answer(pending: &Pending, line: &str) -> Option<Answer> {
    let word = line.trim_end_matches(['.', '!', '。', '！']).to_lowercase();

    Some(match word.as_str() {
        "" => return None,
        _ if pending.topic == Topic::Question => Answer::Words(line.to_owned()),
        word if YES.contains(&word) => Answer::Yes,
        word if NO.contains(&word) => Answer::No,
        "a" | "always" if pending.scope().is_some() => Answer::Always,
        _ => Answer::Words(line.to_owned()),
    })
}

pub(crate) fn diff(patch: &str) -> String {
    let mut is_in_hunk = false;
    let line = |line: &str| {
        is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
        match line.chars().next() {
            Some('+') if is_in_hunk => painted(Tone::Good, line),
            Some('-') if is_in_hunk => painted(Tone::Bad, line),
            Some(' ') | None => line.to_owned(),
            _ => painted(Tone::Faint, line),
        }
    };
    clean(patch).lines().map(line).join("\n")
}
