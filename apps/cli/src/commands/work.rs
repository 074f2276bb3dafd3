//! The commands that run a session: `run`, `plan`, `ask` and `resume`.

use std::path::Path;
use std::sync::Arc;

use divvy_engine::{Engine, Outcome, Plan, Session, State, Task};
use divvy_settings::{Models, Settings, Source};
use itertools::Itertools;

use super::picker::Picker;
use super::watch::{Watched, is_attended, watch};
use super::{Invocation, chat, guided};
use crate::Error;
use crate::no_model::NoModel;
use crate::view::{self, Input};

pub(super) async fn run(invocation: &Invocation<'_>) -> Result<u8, Error> {
    let mut settings = invocation.settings()?;
    let (plan, images) = (plan_of(invocation, &settings)?, invocation.images()?);
    let engine = engine(&mut settings, true).await?;
    run_session(&engine, engine.start(plan)?.with_images(images), &settings).await
}

pub(super) async fn plan(invocation: &Invocation<'_>) -> Result<u8, Error> {
    fn has_large(tasks: &[Task]) -> bool {
        tasks.iter().any(|task| task.large || has_large(&task.tasks))
    }
    let mut settings = invocation.settings()?;
    let (plan, images) = (plan_of(invocation, &settings)?, invocation.images()?);
    let session = engine(&mut settings, plan.tasks.is_empty() || has_large(&plan.tasks))
        .await?
        .start(plan)?
        .with_images(images);
    let (code, state) =
        shown(session, &settings, &mut Input::new(&settings, Vec::new()), Session::plan).await?;
    if let Some(path) = invocation.text("out").filter(|_| code == 0) {
        let text = serde_json::to_string_pretty(&state.tree.plan()).map_err(std::io::Error::from)? + "\n";
        std::fs::write(path, text).map_err(|error| {
            Error::new(format!("{path} cannot be written: {error}"), "name another file with --out")
        })?;
    }
    Ok(code.max(u8::from(invocation.matches.get_flag("strict") && !state.warnings.is_empty())))
}

pub(super) async fn ask(invocation: &Invocation<'_>) -> Result<u8, Error> {
    let mut settings = invocation.settings()?;
    let images = invocation.images()?;
    let session =
        engine(&mut settings, true).await?.ask(&invocation.words().unwrap_or_default())?.with_images(images);
    Ok(shown(session, &settings, &mut Input::new(&settings, Vec::new()), Session::run).await?.0)
}

pub(super) async fn resume(mut invocation: Invocation<'_>) -> Result<u8, Error> {
    let (sessions, placed) = invocation.sessions()?;
    let is_open = invocation.text("session").is_none() && !placed.json();
    let picker = is_open.then(|| Picker::offer(&sessions, &placed.workdir(), 2, |_| true)).flatten();
    let picked = picker.map(|picker| picker.ask()).transpose()?.map(|state| state.session);
    let id = sessions.find_own(&sessions.find(picked.as_deref().or(invocation.text("session")))?)?;
    let state = sessions.state(&id)?;
    let mut settings = invocation.settings_of_session(&state.settings)?;
    if state.chat.is_some() {
        return chat::resume(settings, state).await;
    }
    let checks = if settings.source("check") == Some(&Source::Flag) { settings.checks() } else { Vec::new() };
    let standing = sessions.standing(&state, &settings.workdir());
    if state.outcome.as_ref().is_some_and(|outcome| outcome.status.name() != standing.status) {
        view::note(&format!("the session is {}: {}", standing.status, standing.verdict));
    }
    let is_over = state.outcome.is_some_and(|outcome| outcome.status.is_final());
    let may_be_amended = settings.guided();
    let engine = engine(&mut settings, !is_over || may_be_amended).await?;
    run_session(&engine, engine.resume(&id, checks)?, &settings).await
}

fn plan_of(invocation: &Invocation<'_>, settings: &Settings) -> Result<Plan, Error> {
    let mut plan = match invocation.text("plan-file") {
        None => Plan::new(""),
        Some(path) => Plan::parse(&Settings::read_file(Path::new(path))?)
            .map_err(|error| Error::from(error).at(path))?,
    };
    plan.goal = invocation.words().unwrap_or(plan.goal);
    let further = settings.checks().into_iter().filter(|check| !plan.checks.contains(check)).collect_vec();
    plan.checks.extend(further);
    Ok(plan.validated()?)
}

async fn engine(settings: &mut Settings, needs_model: bool) -> Result<Engine, Error> {
    if needs_model {
        let host = &mut view::Terminal::default();
        let engine = Models::connect(settings, host).await?.engine(settings, host)?;
        let mut config = settings.config();
        config.attended = is_attended(settings);
        Ok(engine.with_config(config))
    } else {
        Ok(Engine::new(settings.config(), Arc::new(NoModel)))
    }
}

/// Runs the session, and for a person who guides it, again after each amendment.
async fn run_session(engine: &Engine, mut session: Session, settings: &Settings) -> Result<u8, Error> {
    let input = &mut Input::new(settings, guided::COMMANDS.to_vec());
    loop {
        let (code, state) = shown(session, settings, input, Session::run).await?;
        let is_over = state.outcome.as_ref().is_some_and(|outcome| outcome.status.is_final());
        if !(settings.guided() && is_over && state.is_under_way()) {
            return Ok(code);
        }
        let Some(amendment) = guided::amendment(input, &state).await? else { return Ok(code) };
        session = engine.resume(&state.session, Vec::new())?;
        session.controller().send(amendment);
    }
}

async fn shown(
    session: Session,
    settings: &Settings,
    input: &mut Input,
    start: impl AsyncFnOnce(Session) -> Result<Outcome, Error>,
) -> Result<(u8, State), Error> {
    let Watched { code, state, .. } = watch(session, settings, input, start).await?;
    if !settings.json() {
        view::print(&view::ending(&state, settings));
    }
    Ok((code, state))
}
