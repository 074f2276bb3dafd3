//! The benches that need no model. A script stands in for it, so they measure what divvy does to given work.

mod commit_script;
mod commits;
mod recording;
mod recordings;
mod script;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use divvy_engine::Config;
use divvy_settings::{Home, Settings, flags_of};
use serde::Serialize;
use serde_json::Value;

use crate::Error;

/// Gives the report, or `None` if neither bench is asked for.
pub(crate) async fn run(
    matches: &ArgMatches,
    environment: &BTreeMap<String, String>,
) -> Result<Option<String>, Error> {
    if !["commits", "recording"].iter().any(|name| matches.contains_id(name)) {
        return Ok(None);
    }
    let (home, here) = (Home::of_user()?, std::env::current_dir()?);
    let cache = home.cache.join("bench");
    let config =
        Settings::resolve(&flags_of(matches), &Value::Null, environment.clone(), home, &here)?.config();
    let out = matches.get_one::<PathBuf>("out").cloned().unwrap_or_default();
    std::fs::create_dir_all(&out)?;
    Ok(Some(match matches.contains_id("commits") {
        true => commits::run(matches, &config, &cache, &out).await?,
        false => recordings::run(matches, &config, &out).await?,
    }))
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
