//! The commands over stored sessions: `status`, `report`, `diff`, `apply`, `undo`, `sessions` and `prune`.

use divvy_engine::{Sessions, Standing, State, Undone};
use divvy_settings::Settings;
use serde_json::{Value, json};

use super::Invocation;
use crate::{Error, view};

pub(super) fn inspect(command: &str, mut invocation: Invocation<'_>) -> Result<u8, Error> {
    let (sessions, settings) = invocation.sessions()?;
    let id = || sessions.find(invocation.text("session"));
    let (json, attempt) =
        (settings.json(), invocation.matches.try_get_one::<u32>("attempt").ok().flatten().copied());
    let diff =
        || attempt.map_or_else(|| sessions.diff(&id()?), |attempt| sessions.diff_of_attempt(&id()?, attempt));
    match command {
        "sessions" => list(&sessions, &settings),
        "prune" => prune(&sessions, &invocation, json)?,
        "undo" => return undo(&sessions, &id()?, &settings),
        "diff" if json => view::print_json(&json!({"session": id()?, "diff": diff()?})),
        "diff" => view::print_raw(&diff()?),
        "apply" => match sessions.apply(&id()?, attempt, &settings.workdir())? {
            kept if json => view::print_json(
                &json!({"session": id()?, "attempt": kept.attempt, "applied": kept.summary().paths}),
            ),
            kept => {
                view::print(&view::clean(&format!("{} `divvy undo` takes it back.", view::applied(&kept))))
            }
        },
        "report" if json => {
            sessions.records(&id()?)?.iter().for_each(|record| view::print_json(&json!(record)))
        }
        "report" => view::print(&view::report(&sessions, &id()?, &settings)?),
        _ => status(&sessions, &sessions.state(&id()?)?, &settings),
    }
    Ok(0)
}

fn summary(state: &State, Standing { status, verdict, .. }: &Standing) -> Value {
    json!({"session": state.session, "status": status, "verdict": verdict, "goal": state.goal(), "started": state.started, "usage": state.usage})
}

fn status(sessions: &Sessions, state: &State, settings: &Settings) {
    let standing = sessions.standing(state, &settings.workdir());
    if settings.json() {
        let task = |node: &divvy_engine::Node| {
            let parent = node.parent.map(|parent| &state.tree[parent].task.id);
            json!({"id": node.task.id, "parent": parent, "status": node.status, "attempts": node.attempts, "usage": node.usage, "summary": node.summary})
        };
        let mut summary = summary(state, &standing);
        summary["tasks"] = state.tree.outline().into_iter().map(|(_, node)| task(node)).collect();
        summary["kept"] = state.kept.iter().map(|kept| json!(kept.summary())).collect();
        return view::print_json(&summary);
    }
    view::print(&format!(
        "{}: {}\n{}\n{}\n{}",
        state.session,
        standing.status,
        view::clean(&standing.verdict).lines().flat_map(|line| [line, "\n"]).collect::<String>(),
        [view::tree(state), view::kept_lines(state)].concat().join("\n"),
        view::ledger(state)
    ));
}

fn list(sessions: &Sessions, settings: &Settings) {
    let (ids, json) = (sessions.list(), settings.json());
    let standing = |state: &State| sessions.standing(state, &settings.workdir());
    if ids.is_empty() && !json {
        view::print("There are no sessions here.");
    }
    for id in ids {
        match sessions.state(&id) {
            Ok(state) if json => view::print_json(&summary(&state, &standing(&state))),
            Ok(state) => view::print(&view::session_line(&state, standing(&state).status)),
            Err(error) => view::note(&error.cause),
        }
    }
}

fn prune(sessions: &Sessions, invocation: &Invocation<'_>, json: bool) -> Result<(), Error> {
    let keep = invocation.matches.get_one::<usize>("keep").copied().unwrap_or(1);
    let dry_run = invocation.matches.get_flag("dry-run");
    let ids = if dry_run { sessions.old(keep) } else { sessions.prune(keep)? };
    match (json, &ids[..]) {
        (true, _) => view::print_json(&json!({"sessions": ids, "deleted": !dry_run})),
        (_, []) => view::print("There is nothing to delete."),
        _ => ids.iter().for_each(|id| {
            view::print(&format!("{} {id}", if dry_run { "would delete" } else { "deleted" }))
        }),
    }
    Ok(())
}

fn undo(sessions: &Sessions, id: &str, settings: &Settings) -> Result<u8, Error> {
    let undone = sessions.undo(id, &settings.workdir())?;
    if settings.json() {
        let Undone { restored, skipped, removed, partly, .. } = &undone;
        view::print_json(
            &json!({"session": id, "restored": restored, "skipped": skipped, "removed": removed, "partly": partly}),
        );
    } else {
        view::print(&view::clean(&undone.lines().join("\n")));
    }
    Ok(u8::from(!undone.skipped.is_empty()))
}
