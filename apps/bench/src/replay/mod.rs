//! The benches that need no model. A script stands in for it, so they measure what divvy does to given work.

mod commit_script;
mod commits;
mod ranks;
mod recording;
mod recordings;
mod script;
mod silence;
mod wrong_patches;
mod wrong_work;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use clap::ArgMatches;
use divvy_engine::{Config, Engine, Event, Model, Outcome, Plan, Session};
use divvy_settings::Sources;
use serde::Serialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::case::Case;
use crate::scratch::within;
use crate::{Error, scratch};

/// Gives the report, or `None` if neither bench is asked for.
pub(crate) async fn run(matches: &ArgMatches, sources: &Sources) -> Result<Option<String>, Error> {
    if !["commits", "recording"].iter().any(|name| matches.contains_id(name)) {
        return Ok(None);
    }
    let ((config, out), cache) = (settings(matches, sources)?, sources.home.cache.join("bench"));
    Ok(Some(match matches.contains_id("commits") {
        true => commits::run(matches, &config, &cache, &out).await?,
        false => recordings::run(matches, &config, &out).await?,
    }))
}

pub(crate) async fn on_bugs(
    bench: &str,
    cases: &[Case],
    matches: &ArgMatches,
    sources: &Sources,
) -> Result<String, Error> {
    let (config, out) = settings(matches, sources)?;
    match bench {
        "ranks" => ranks::run(cases, &config, &out).await,
        "silence" => silence::run(cases, &config, &out).await,
        _ => wrong_work::run(cases, &config, &out).await,
    }
}

/// With the folder for the results.
fn settings(matches: &ArgMatches, sources: &Sources) -> Result<(Config, PathBuf), Error> {
    let settings = sources.settings(&Value::Null)?;
    let out = matches.get_one::<PathBuf>("out").cloned().unwrap_or_default();
    std::fs::create_dir_all(&out)?;
    Ok((settings.config(), out))
}

/// A session on a real bug, in a folder that goes when it is dropped.
fn start(
    case: &Case,
    config: &Config,
    model: impl Model + 'static,
) -> Result<(Session, Config, TempDir), Error> {
    let folder = scratch::folder()?;
    let (mut config, mut plan) = (within(config, folder.path()), Plan::new(&case.goal));
    config.environment.extend(case.environment.clone());
    plan.checks.clone_from(&case.checks);
    case.start.write(&config.workdir)?;
    Ok((Engine::new(config.clone(), Arc::new(model)).start(plan)?, config, folder))
}

/// Runs the session to its end, and shows `hear` each event.
async fn run_hearing(session: Session, mut hear: impl FnMut(Event)) -> Result<Outcome, Error> {
    let mut events = session.events();
    let listen = async {
        while let Some(record) = events.next().await {
            hear(record.event);
        }
    };
    tokio::join!(session.run(), listen).0
}

/// Each result is saved as it comes.
fn save(file: &mut std::fs::File, result: &impl Serialize) -> std::io::Result<()> {
    writeln!(file, "{}", serde_json::to_string(result)?)
}

fn percent(part: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}
