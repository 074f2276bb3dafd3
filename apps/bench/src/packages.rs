//! Installing what a real project's tests need, once, outside its workspace.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Error;
use crate::case::Case;

/// An install that was cut short lacks this file.
const COMPLETE: &str = "complete";
const MEND: &str = "check that it is installed, and that it reaches its registry";

/// Gives the variables with which the case's commands find the packages.
pub(crate) async fn install(
    case: &Case,
    from_pypi: &[String],
    cache: &Path,
    environment: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, Error> {
    let mut variables = BTreeMap::new();
    let programs = match serde_json::from_str::<Value>(&case.start.text("package.json")) {
        _ if case.language.eq_ignore_ascii_case("python") => python(from_pypi, cache).await?,
        Ok(manifest) => {
            let modules = node(&manifest, cache).await?;
            variables.insert("NODE_PATH".to_owned(), modules.to_string_lossy().into_owned());
            modules.join(".bin")
        }
        Err(_) => return Ok(variables),
    };
    let others = std::env::split_paths(environment.get("PATH").map_or("", String::as_str));
    let path = std::env::join_paths([programs].into_iter().chain(others)).map_err(std::io::Error::other)?;
    variables.insert("PATH".to_owned(), path.to_string_lossy().into_owned());
    Ok(variables)
}

async fn python(packages: &[String], cache: &Path) -> Result<PathBuf, Error> {
    let folder = folder_for(cache, "python", &packages.join(" "));
    let programs = folder.join(if cfg!(windows) { "Scripts" } else { "bin" });
    if !folder.join(COMPLETE).exists() {
        run_tool("python3", &["-m", "venv", &folder.to_string_lossy()], MEND).await?;
        if !packages.is_empty() {
            crate::tell(&format!("note: installing {}", packages.join(", ")));
            let arguments =
                ["install", "--quiet", "--"].into_iter().chain(packages.iter().map(String::as_str));
            run_tool(&programs.join("pip").to_string_lossy(), &arguments.collect::<Vec<_>>(), MEND).await?;
        }
        fs::write(folder.join(COMPLETE), "")?;
    }
    Ok(programs)
}

async fn node(manifest: &Value, cache: &Path) -> Result<PathBuf, Error> {
    let listed = |key: &str| manifest.get(key).cloned().unwrap_or(json!({}));
    let wanted =
        json!({"dependencies": listed("dependencies"), "devDependencies": listed("devDependencies")});
    let folder = folder_for(cache, "node", &wanted.to_string());
    if !folder.join(COMPLETE).exists() {
        crate::tell(&format!("note: installing the packages of {}", manifest["name"]));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("package.json"), wanted.to_string())?;
        let prefix = folder.to_string_lossy();
        let flags =
            ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--prefix", &prefix];
        run_tool("npm", &[&["install"], &flags[..]].concat(), MEND).await?;
        fs::write(folder.join(COMPLETE), "")?;
    }
    Ok(folder.join("node_modules"))
}

fn folder_for(cache: &Path, kind: &str, wanted: &str) -> PathBuf {
    cache.join(format!("{kind}-{}", &divvy_workspace::hash(wanted.as_bytes())[..16]))
}

pub(crate) async fn run_tool(program: &str, arguments: &[&str], mend: &str) -> Result<(), Error> {
    let failed = |why: &str| Error::new(format!("`{program} {}` failed: {why}", arguments.join(" ")), mend);
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env("GIT_TERMINAL_PROMPT", "0").kill_on_drop(true);
    match command.output().await.map_err(|error| failed(&error.to_string()))? {
        output if output.status.success() => Ok(()),
        output => Err(failed(String::from_utf8_lossy(&output.stderr).trim())),
    }
}
