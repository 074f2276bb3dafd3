//! The routes under `/api`. `docs/api.md` is their reference.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, JsonRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use divvy_engine::{ChatInput, Command, Engine, EngineError, Image, Plan, Session};
use divvy_llm_client::Endpoint;
use divvy_settings::{discover, explained};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::feed::Read;
use crate::problem::{Problem, blocking};
use crate::runs::{Choices, launch};
use crate::summary::Summary;
use crate::{App, hunks, stream, view};

const MAX_ENTRIES: usize = 5_000;

type Shared = State<Arc<App>>;
type Body<T> = Result<Json<T>, JsonRejection>;
type Reply = Result<Json<Value>, Problem>;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/settings", get(settings))
        .route("/models", post(models))
        .route("/files", get(files))
        .route("/images", post(image).layer(DefaultBodyLimit::max(Image::READ_BYTES as usize)))
        .route("/sessions", get(list).post(start))
        .route("/sessions/{id}", get(session))
        .route("/sessions/{id}/events", get(events))
        .route("/sessions/{id}/task", get(task))
        .route("/sessions/{id}/transcripts/{hash}", get(transcript))
        .route("/sessions/{id}/diff", get(diff))
        .route("/sessions/{id}/commands", post(command))
        .route("/sessions/{id}/resume", post(resume))
        .route("/sessions/{id}/turns", post(say))
        .route("/sessions/{id}/turns/undo", post(undo_turn))
        .route("/sessions/{id}/undo", post(undo))
        .route("/sessions/{id}/apply", post(apply))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "there is no such route", "see the API reference")
        })
}

async fn look(
    app: Arc<App>,
    id: String,
    at: impl FnOnce(&App, &Read) -> Result<Value, Problem> + Send + 'static,
) -> Reply {
    blocking(move || {
        let feed = app.feeds.of(&app.sessions, &id)?;
        let read = feed.current()?;
        at(&app, &read).map(Json)
    })
    .await
}

async fn settings(State(app): Shared) -> Reply {
    let settings = app.sources.settings(&Value::Null)?;
    let shown = |wanted| settings.shown().find(|(name, ..)| *name == wanted).map(|(_, value, _)| value);
    Ok(Json(json!({
        "workdir": settings.workdir().to_string_lossy(), "base_url": shown("base-url"), "model": shown("model"),
        "checks": settings.checks(), "approve": shown("approve"), "notes": settings.notes,
        "has_key": settings.has_key(),
    })))
}

async fn models(State(app): Shared, choices: Body<Choices>) -> Reply {
    let mut settings = choices?.settings(&app, &Value::Null)?;
    let Some(url) = settings.base_url().map(str::to_owned) else {
        let found = discover(&settings).await.into_iter().flat_map(|server| server.models);
        return Ok(Json(json!({"models": found.collect::<Vec<_>>()})));
    };
    let endpoint =
        Endpoint::new(&url, settings.api_key()?.as_deref(), settings.proxies()).map_err(explained)?;
    Ok(Json(json!({"models": endpoint.models().await.map_err(explained)?})))
}

#[derive(Deserialize)]
struct PathQuery {
    #[serde(default)]
    path: String,
    /// Of a file's text, in bytes.
    limit: Option<usize>,
}

async fn image(State(app): Shared, bytes: Result<Bytes, BytesRejection>) -> Reply {
    let bytes = bytes.map_err(|error| {
        Problem::new(error.status(), "that is over the limit of 5 MiB for an image", "paste a smaller one")
    })?;
    Ok(Json(json!({"image": app.images.add(&bytes)?})))
}

async fn files(State(app): Shared, Query(PathQuery { path, limit }): Query<PathQuery>) -> Reply {
    blocking(move || {
        let files = app.sources.settings(&Value::Null)?.config().files()?;
        let refused =
            |cause: String| Problem::new(StatusCode::NOT_FOUND, cause, "name a path in the workspace");
        if files.is_dir(&path) {
            let entries = files.walk(&path, Some(1)).map_err(|error| refused(error.to_string()))?;
            return Ok(Json(json!({"entries": entries.take(MAX_ENTRIES).collect::<Vec<_>>()})));
        }
        let text = files.read_text(&path).map_err(|error| refused(error.to_string()))?;
        let start = &text[..text.floor_char_boundary(limit.unwrap_or(usize::MAX))];
        Ok(Json(json!({"text": Some(start).filter(|_| !text.contains('\0')), "left_out": text.len() - start.len()})))
    })
    .await
}

/// The latest first. One that cannot be read is left out.
async fn list(State(app): Shared) -> Reply {
    blocking(move || {
        let line = |id: String| {
            let (size, mut listed) = (app.sessions.size(&id), app.feeds.listed.lock());
            if listed.get(&id).is_none_or(|(known, _)| *known != size) {
                let summary = match app.runs.controller(&id) {
                    Some(_) => Summary::of(&app.feeds.of(&app.sessions, &id).ok()?.current().ok()?.state),
                    None => Summary::of(&app.sessions.state(&id).ok()?),
                };
                listed.insert(id.clone(), (size, summary));
            }
            Some(view::line(&app, &id, &listed.get(&id)?.1))
        };
        Ok(Json(app.sessions.list().into_iter().rev().filter_map(line).collect()))
    })
    .await
}

async fn start(State(app): Shared, choices: Body<Choices>) -> Reply {
    let Json(mut choices) = choices?;
    let (mut plan, prompt) = (Plan::new(&choices.goal), choices.prompt(false));
    plan.checks.clone_from(&choices.checks);
    let plan = plan.validated().map_err(EngineError::from)?;
    let open = |engine: &Engine| match prompt {
        Some(prompt) => engine.open_chat(None, prompt, plan.checks),
        None => engine.start(plan),
    };
    Ok(Json(json!({"session": launch(app, None, choices, open).await?})))
}

async fn say(State(app): Shared, Path(id): Path<String>, choices: Body<Choices>) -> Reply {
    let Json(mut choices) = choices?;
    let input = ChatInput::Prompt(choices.prompt(true).unwrap_or_default());
    go_on(app, &id, choices, |engine, id, checks| engine.continue_chat(id, input, checks)).await
}

async fn undo_turn(
    State(app): Shared,
    Path(id): Path<String>,
    Query(Part { turn, .. }): Query<Part>,
) -> Reply {
    go_on(app, &id, Choices::default(), move |engine, id, checks| {
        engine.continue_chat(id, turn.map_or(ChatInput::Undo, ChatInput::UndoTurn), checks)
    })
    .await
}

/// `open` gets the session's id, and the checks that were chosen.
async fn go_on(
    app: Arc<App>,
    id: &str,
    choices: Choices,
    open: impl FnOnce(&Engine, &str, Vec<String>) -> Result<Session, EngineError> + Send + 'static,
) -> Reply {
    let (id, checks) = (app.feeds.of(&app.sessions, id)?.id.clone(), choices.checks.clone());
    Ok(Json(
        json!({"session": launch(app, Some(id.clone()), choices, move |engine| open(engine, &id, checks)).await?}),
    ))
}

async fn session(State(app): Shared, Path(id): Path<String>) -> Reply {
    look(app, id, |app, read| Ok(view::session(app, &read.state))).await
}

#[derive(Deserialize)]
struct Since {
    after: Option<u64>,
}

async fn events(
    State(app): Shared,
    Path(id): Path<String>,
    Query(since): Query<Since>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let last = headers.get("last-event-id").and_then(|value| value.to_str().ok()?.parse().ok());
    let feed = app.feeds.of(&app.sessions, &id)?;
    Ok(stream::events(app, feed, last.or(since.after).unwrap_or(0)))
}

#[derive(Deserialize)]
struct Named {
    id: String,
}

async fn task(State(app): Shared, Path(session): Path<String>, Query(Named { id }): Query<Named>) -> Reply {
    look(app, session, move |app, Read { state, .. }| {
        let unknown = || {
            Problem::new(StatusCode::NOT_FOUND, format!("there is no task `{id}`"), "the session lists them")
        };
        let node = &state.tree[state.tree.find(&id).ok_or_else(unknown)?];
        Ok(view::task(node, hunks::diff(app, &state.session, &node.changes())?))
    })
    .await
}

async fn transcript(State(app): Shared, Path((id, hash)): Path<(String, String)>) -> Reply {
    look(app, id, move |app, read| Ok(app.sessions.transcript(&read.state.session, &hash)?)).await
}

#[derive(Deserialize)]
struct Part {
    turn: Option<usize>,
    attempt: Option<u32>,
}

async fn diff(
    State(app): Shared,
    Path(id): Path<String>,
    Query(Part { turn, attempt }): Query<Part>,
) -> Reply {
    look(app, id, move |app, Read { state, .. }| {
        if let Some(attempt) = attempt {
            let diff = app.sessions.diff_of_attempt(&state.session, attempt);
            let diff = diff.map_err(|error| Problem(StatusCode::NOT_FOUND, error))?;
            return Ok(json!({"files": hunks::files(&diff), "diff": diff}));
        }
        let changes = turn.map_or_else(|| state.net_changes(), |turn| state.changes_of_turn(turn));
        hunks::diff(app, &state.session, &changes)
    })
    .await
}

async fn command(State(app): Shared, Path(id): Path<String>, command: Body<Command>) -> Reply {
    let Json(command) = command?;
    let answered = if let Command::Answer { request, .. } = command { Some(request) } else { None };
    let waits = look(app.clone(), id.clone(), move |_, Read { state, .. }| {
        Ok((state.outcome.is_none() && answered.is_none_or(|request| state.requests.contains_key(&request)))
            .into())
    });
    let waits = waits.await?.0 == true;
    if !waits && command.is_amendment() {
        app.runs.cleared_up(&id).await;
    }
    match (waits, app.runs.controller(&id), command) {
        (true, Some(controller), command) => controller.send(command),
        (_, None, amendment) if amendment.is_amendment() => {
            let open = |engine: &Engine, id: &str, checks| {
                engine.resume(id, checks).inspect(|session| session.controller().send(amendment))
            };
            _ = go_on(app, &id, Choices::default(), open).await?;
        }
        _ => {
            let mend = "resume the session here; if it runs in a terminal, pause it there first";
            return Err(Problem::new(StatusCode::CONFLICT, "nothing here waits for that", mend));
        }
    }
    Ok(Json(json!({})))
}

async fn resume(State(app): Shared, Path(id): Path<String>, choices: Body<Choices>) -> Reply {
    go_on(app, &id, choices?.0, Engine::resume).await
}

async fn undo(State(app): Shared, Path(id): Path<String>) -> Reply {
    look(app, id, |app, read| {
        let undone = app.sessions.undo(&read.state.session, &app.workdir);
        let undone = undone.map_err(|error| Problem(StatusCode::CONFLICT, error))?;
        Ok(json!({
            "restored": undone.restored, "skipped": undone.skipped, "removed": undone.removed, "partly": undone.partly,
            "lines": undone.lines(),
        }))
    })
    .await
}

async fn apply(State(app): Shared, Path(id): Path<String>, part: Body<Part>) -> Reply {
    let Json(Part { attempt, .. }) = part?;
    look(app, id, move |app, read| {
        let kept = app.sessions.apply(&read.state.session, attempt, &app.workdir);
        let kept = kept.map_err(|error| Problem(StatusCode::CONFLICT, error))?;
        Ok(json!({"attempt": kept.attempt, "applied": kept.summary().paths}))
    })
    .await
}
