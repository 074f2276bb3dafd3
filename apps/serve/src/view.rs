//! A session's state, as the API gives it.

use divvy_engine::{Contract, Exchange, Node, State, TestStatus};
use serde_json::{Value, json};

use crate::App;
use crate::feed::lock;
use crate::summary::Summary;

pub(crate) fn line(app: &App, id: &str, summary: &Summary) -> Value {
    summary.now(&app.workdir, app.runs.controller(id).is_some(), || app.sessions.is_live(id))
}

pub(crate) fn session(app: &App, state: &State) -> Value {
    let error = lock(&app.runs.errors)
        .get(&state.session)
        .map(|error| json!({"cause": error.cause, "mend": error.mend}));
    let requests = state.requests.iter().map(|(request, pending)| {
        json!({"request": request, "node": pending.node, "topic": pending.topic, "subject": pending.subject})
    });
    let left_out =
        state.left_out.iter().map(|path| format!("a command changed {path} by the way, so that is left out"));
    let mut view = line(app, &state.session, &Summary::of(state));
    view["seq"] = state.seq.into();
    view["error"] = error.into();
    view["outcome"] = json!(state.outcome);
    view["contract"] = json!(state.contract);
    view["clauses"] = json!(state.contract.iter().flat_map(Contract::clauses).collect::<Vec<_>>());
    view["warnings"] = json!([&state.warnings[..], &state.refusals, &Vec::from_iter(left_out)].concat());
    view["kept"] = state.kept.iter().map(|kept| json!(kept.summary())).collect();
    view["best_kept"] = state.best_kept().map(|kept| kept.attempt).into();
    view["requests"] = requests.collect();
    view["tasks"] = state.tree.outline().into_iter().map(|(level, node)| row(level, node)).collect();
    view["turns"] = state.chat.iter().flat_map(|chat| &chat.turns).map(turn).collect();
    let setting = |name: &str| &state.settings[name];
    // An address may have a key in its query.
    let base_url = setting("base-url").as_str().and_then(|url| url.split('?').next());
    view["settings"] = json!({"base_url": base_url, "model": setting("model"), "budget_tokens": setting("budget-tokens"), "max_cost": setting("max-cost")});
    view
}

fn turn(turn: &Exchange) -> Value {
    json!({"request": turn.request, "files": turn.files, "answer": turn.own_answer(), "work": turn.work, "changed": turn.changed(), "is_undone": turn.is_undone})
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
