//! The commands that run a session: `run`, `plan`, `ask` and `resume`.

use std::path::Path;
use std::sync::Arc;

use divvy_engine::{Command, Engine, Event, Outcome, Plan, Session, State, Status, Task};
use divvy_settings::{Models, Settings, Source};

use super::Invocation;
use crate::no_model::NoModel;
use crate::view::{self, Screen};
use crate::{Error, signals};

pub(super) async fn run(invocation: &Invocation<'_>) -> Result<u8, Error> {
    let mut settings = invocation.settings()?;
    let plan = plan_of(invocation, &settings)?;
    let session = engine(&mut settings, true).await?.start(plan)?;
    Ok(watch(session, &settings, Session::run).await?.0)
}

pub(super) async fn plan(invocation: &Invocation<'_>) -> Result<u8, Error> {
    fn has_large(tasks: &[Task]) -> bool {
        tasks.iter().any(|task| task.large || has_large(&task.tasks))
    }
    let mut settings = invocation.settings()?;
    let plan = plan_of(invocation, &settings)?;
    let session =
        engine(&mut settings, plan.tasks.is_empty() || has_large(&plan.tasks)).await?.start(plan)?;
    let (code, state) = watch(session, &settings, Session::plan).await?;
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
    let session = engine(&mut settings, true).await?.ask(&invocation.words().unwrap_or_default())?;
    Ok(watch(session, &settings, Session::run).await?.0)
}

pub(super) async fn resume(mut invocation: Invocation<'_>) -> Result<u8, Error> {
    let (sessions, _) = invocation.sessions()?;
    let id = sessions.find_own(&sessions.find(invocation.text("session"))?)?;
    let State { settings: remembered, outcome, .. } = sessions.state(&id)?;
    let mut settings = invocation.settings_of_session(&remembered)?;
    let checks =
        if settings.source("check") == Some(&Source::Flag) { settings.list("check") } else { Vec::new() };
    let is_over = outcome.is_some_and(|outcome| outcome.status.is_final());
    let session = engine(&mut settings, !is_over).await?.resume(&id, checks)?;
    Ok(watch(session, &settings, Session::run).await?.0)
}

fn plan_of(invocation: &Invocation<'_>, settings: &Settings) -> Result<Plan, Error> {
    let mut plan = match invocation.text("plan-file") {
        None => Plan::new(""),
        Some(path) => Plan::parse(&Settings::read_file(Path::new(path))?)
            .map_err(|error| Error::from(error).at(path))?,
    };
    plan.goal = invocation.words().unwrap_or(plan.goal);
    plan.checks.extend(
        settings.list("check").into_iter().filter(|check| !plan.checks.contains(check)).collect::<Vec<_>>(),
    );
    Ok(plan.validated()?)
}

async fn engine(settings: &mut Settings, needs_model: bool) -> Result<Engine, Error> {
    if needs_model {
        let host = &mut view::Terminal::default();
        let engine = Models::connect(settings, host).await?.engine(settings, host)?;
        let mut config = settings.config();
        config.attended = view::is_attended();
        Ok(engine.with_config(config))
    } else {
        Ok(Engine::new(settings.config(), Arc::new(NoModel)))
    }
}

/// Shows the session as it runs, and stops it on a signal.
async fn watch(
    session: Session,
    settings: &Settings,
    start: impl AsyncFnOnce(Session) -> Result<Outcome, Error>,
) -> Result<(u8, State), Error> {
    let (mut events, controller, stop) = (session.events(), session.controller(), signals::stop()?);
    let (interrupter, (stopped, mut has_stopped)) = (controller.clone(), tokio::sync::watch::channel(false));
    let signalled = tokio::spawn(async move {
        let code = stop.await;
        interrupter.send(Command::Interrupt);
        stopped.send_replace(true);
        code
    });
    let mut screen = Screen::new(settings, session.state());
    let show = async {
        while let Some(record) = events.next().await {
            screen.show(&record);
            if let Event::Requested { request, command, .. } = &record.event {
                tokio::select! {
                    approved = screen.ask_leave(command) => controller.send(Command::Answer { request: *request, approved }),
                    _ = has_stopped.wait_for(|stopped| *stopped) => {}
                }
            }
        }
    };
    let outcome = tokio::join!(start(session), show).0;
    let state = screen.close();
    let code = match outcome?.status {
        Status::Verified | Status::Answered | Status::Planned => 0,
        Status::Paused => 3,
        Status::Unverified => 4,
        Status::Interrupted => signalled.await.unwrap_or(130),
        _ => 1,
    };
    if !settings.is_on("json") {
        view::print(&view::ending(&state, settings));
    }
    Ok((code, state))
}
