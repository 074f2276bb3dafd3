//! A session's state, as the API gives it.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use divvy_engine::{Contract, Exchange, FileChange, Node, Standing, State, TestStatus, Topic};
use serde_json::{Value, json};

use crate::summary::Summary;
use crate::{App, hunks};

pub(crate) fn line(app: &App, id: &str, summary: &Summary) -> Value {
    summary.now(&app.workdir, app.runs.controller(id).is_some(), || app.sessions.is_live(id))
}

pub(crate) fn session(app: &App, state: &State) -> Value {
    let error = app
        .runs
        .errors
        .lock()
        .get(&state.session)
        .map(|error| json!({"cause": error.cause, "mend": error.mend}));
    let requests = state.requests.iter().map(|(request, pending)| {
        let is_patch = [Topic::Diff, Topic::Write, Topic::TestEdits].contains(&pending.topic);
        let files = hunks::files(if is_patch { &pending.subject } else { "" });
        json!({"request": request, "node": pending.node, "topic": pending.topic, "subject": pending.subject, "files": files})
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
    view["turns"] = state
        .chat
        .iter()
        .flat_map(|chat| &chat.turns)
        .enumerate()
        .map(|(at, own)| turn(own, &state.changes_of_turn(at)))
        .collect();
    view["earlier_run"] = json!(state.chat.as_ref().and_then(|chat| Some(&chat.earlier_run.as_ref()?.work)));
    let outdated =
        state.net_changes().into_iter().filter(|change| Standing::of_file(change, &app.workdir).is_some());
    view["outdated"] = outdated.map(|change| change.path).collect();
    view["this_run"] = json!(state.run_usage.total);
    let setting = |name: &str| &state.settings[name];
    // An address may have a key in its query.
    let base_url = setting("base-url").as_str().and_then(|url| url.split('?').next());
    view["settings"] = json!({"base_url": base_url, "model": setting("model"), "budget_tokens": setting("budget-tokens"), "max_cost": setting("max-cost")});
    view
}

/// `changes` are those of it that stand.
fn turn(turn: &Exchange, changes: &[FileChange]) -> Value {
    let changed = BTreeSet::from_iter(
        turn.changed().into_iter().chain(changes.iter().map(|change| change.path.clone())),
    );
    let mut hasher = DefaultHasher::new();
    changes
        .iter()
        .for_each(|change| (&change.path, change.after.as_ref().map(|after| &after.hash)).hash(&mut hasher));
    json!({
        "request": turn.request, "files": turn.files, "answer": turn.own_answer(), "work": turn.work, "changed": changed,
        "is_undone": turn.is_undone, "skipped": turn.skipped, "version": (!changes.is_empty()).then(|| format!("{:x}", hasher.finish())),
    })
}

fn row(level: usize, node: &Node) -> Value {
    let count = |status| node.count_tests(status);
    json!({
        "id": node.task.id, "level": level, "label": node.task.label(), "status": node.status,
        "depends_on": node.task.depends_on, "is_leaf": node.is_leaf(), "attempts": node.attempts,
        "usage": node.usage, "doubts": node.doubts.len(),
        "tests": {"passed": count(TestStatus::Passed), "failed": count(TestStatus::Failed)},
    })
}

pub(crate) fn task(node: &Node, diff: Value) -> Value {
    json!({"task": node.task, "summary": node.summary, "doubts": node.doubts, "answers": node.answers, "results": node.results, "diff": diff["diff"], "files": diff["files"]})
}
