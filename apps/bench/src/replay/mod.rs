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

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ArgMatches;
use divvy_engine::{Config, Engine, Model, Plan, Session};
use divvy_settings::{Home, Settings, flags_of};
use serde::Serialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::Error;
use crate::case::Case;

/// Gives the report, or `None` if neither bench is asked for.
pub(crate) async fn run(
    matches: &ArgMatches,
    environment: &BTreeMap<String, String>,
) -> Result<Option<String>, Error> {
    if !["commits", "recording"].iter().any(|name| matches.contains_id(name)) {
        return Ok(None);
    }
    let ((config, out), cache) = (settings(matches, environment)?, Home::of_user()?.cache.join("bench"));
    Ok(Some(match matches.contains_id("commits") {
        true => commits::run(matches, &config, &cache, &out).await?,
        false => recordings::run(matches, &config, &out).await?,
    }))
}

pub(crate) async fn on_bugs(
    bench: &str,
    cases: &[Case],
    matches: &ArgMatches,
    environment: &BTreeMap<String, String>,
) -> Result<String, Error> {
    let (config, out) = settings(matches, environment)?;
    match bench {
        "ranks" => ranks::run(cases, &config, &out).await,
        "silence" => silence::run(cases, &config, &out).await,
        _ => wrong_work::run(cases, &config, &out).await,
    }
}

/// With the folder for the results.
fn settings(
    matches: &ArgMatches,
    environment: &BTreeMap<String, String>,
) -> Result<(Config, PathBuf), Error> {
    let (home, here) = (Home::of_user()?, std::env::current_dir()?);
    let settings = Settings::resolve(&flags_of(matches), &Value::Null, environment.clone(), home, &here)?;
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
    // Outside any project, since build tools look upward.
    let folder = tempfile::Builder::new().prefix("divvy-bench").tempdir()?;
    let (mut config, mut plan) = (within(config, folder.path()), Plan::new(&case.goal));
    config.environment.extend(case.environment.clone());
    plan.checks.clone_from(&case.checks);
    case.start.write(&config.workdir)?;
    Ok((Engine::new(config.clone(), Arc::new(model)).start(plan)?, config, folder))
}

/// The same settings, with all folders under `folder`.
fn within(config: &Config, folder: &Path) -> Config {
    let mut config = config.clone();
    (config.workdir, config.scratch) = (folder.join("work/project"), folder.join("mirrors"));
    (config.datadir, config.guidance) = (folder.join("record"), String::new());
    config
}

/// Each result is saved as it comes.
fn save(file: &mut std::fs::File, result: &impl Serialize) -> std::io::Result<()> {
    writeln!(file, "{}", serde_json::to_string(result)?)
}

fn percent(part: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}
