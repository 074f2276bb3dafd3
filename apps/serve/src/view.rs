//! A session's state, as the API gives it.

use divvy_engine::{Node, State, TestStatus};
use serde_json::{Value, json};

use crate::App;
use crate::feed::lock;

/// What a journal alone tells.
pub(crate) fn summary(state: &State) -> Value {
    let status = state.outcome.as_ref().map(|outcome| outcome.status);
    let chat = state.chat.as_ref().map(|chat| chat.mode);
    json!({"session": state.session, "status": status, "goal": state.goal(), "started": state.started, "usage": state.usage, "chat": chat})
}

/// Adds whether it runs, and where. A session with no result that does not has `stopped`.
pub(crate) fn with_standing(app: &App, id: &str, mut summary: Value) -> Value {
    let is_open = summary["status"].is_null();
    let is_here = is_open && app.runs.controller(id).is_some();
    if is_open {
        summary["status"] = if is_here || app.sessions.is_live(id) { "running" } else { "stopped" }.into();
    }
    summary["here"] = is_here.into();
    summary
}

pub(crate) fn session(app: &App, state: &State) -> Value {
    let error = lock(&app.runs.errors)
        .get(&state.session)
        .map(|error| json!({"cause": error.cause, "mend": error.mend}));
    let requests = state.requests.iter().map(|(request, pending)| {
        json!({"request": request, "node": pending.node, "topic": pending.topic, "subject": pending.subject})
    });
    let mut view = with_standing(app, &state.session, summary(state));
    view["seq"] = state.seq.into();
    view["error"] = error.into();
    view["outcome"] = json!(state.outcome);
    view["warnings"] = json!(state.warnings);
    view["requests"] = requests.collect();
    view["tasks"] = state.tree.outline().into_iter().map(|(level, node)| row(level, node)).collect();
    view
}

fn row(level: usize, node: &Node) -> Value {
    let is_own = |test: &&str| node.task.tests.is_empty() || node.task.tests.iter().any(|own| own == test);
    let count =
        |status| node.results.iter().flat_map(|result| result.tests_with(status)).filter(is_own).count();
    json!({
        "id": node.task.id, "level": level, "label": node.task.label(), "status": node.status,
        "depends_on": node.task.depends_on, "is_leaf": node.is_leaf(), "attempts": node.attempts,
        "usage": node.usage, "doubts": node.doubts.len(),
        "tests": {"passed": count(TestStatus::Passed), "failed": count(TestStatus::Failed)},
    })
}

pub(crate) fn task(node: &Node, diff: String) -> Value {
    json!({"task": node.task, "summary": node.summary, "doubts": node.doubts, "answers": node.answers, "results": node.results, "diff": diff})
}
