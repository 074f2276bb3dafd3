//! Recorded runs of real models, replayed to count the calls that divvy turns down.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ArgMatches;
use divvy_engine::{Config, Engine, Event, Plan, Reply};
use serde::Serialize;

use super::script::{Afterwards, Script};
use super::{percent, recording, save};
use crate::scratch::within;
use crate::tree::Tree;
use crate::{Error, scratch, tell};

const GOAL: &str = "Carry out the recorded work.";
const LOOKING_TOOLS: [&str; 2] = ["read_file", "list_dir"];

#[derive(Default, Serialize)]
struct Replayed {
    recording: String,
    replies: usize,
    /// The replies that the first attempt asked for. Fewer than all means that it was cut off.
    played: usize,
    calls: usize,
    /// Calls that looked for a file which is not there. Any agent fails those.
    missing: usize,
    /// Calls that were refused, held back or not understood.
    turned_down: usize,
    refusals: Vec<String>,
}

pub(super) async fn run(matches: &ArgMatches, config: &Config, out: &Path) -> Result<String, Error> {
    let (mut file, mut all) = (std::fs::File::create(out.join("recordings.jsonl"))?, Vec::new());
    let roots: Vec<&str> =
        matches.get_many::<String>("root").into_iter().flatten().map(String::as_str).collect();
    let start = match matches.get_one::<PathBuf>("start") {
        Some(folder) if !folder.is_dir() => {
            return Err(
                Error::new("it is not a folder", "give --start the project's folder").at(folder.display())
            );
        }
        Some(folder) => Tree::read(folder)?,
        None => Tree::default(),
    };
    for path in matches.get_many::<PathBuf>("recording").into_iter().flatten() {
        let folder = scratch::folder()?;
        let mut config = within(config, &folder.path().canonicalize()?);
        // The commands are a stranger's, and they name the workspace by its absolute path.
        (config.sandbox, config.no_network, config.in_place) = (true, true, true);
        start.write(&config.workdir)?;
        let replies = moved(recording::read(path)?, &roots, &config.workdir);
        let recording = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let replayed = Replayed { recording, ..replay(replies, config).await? };
        tell(&line(&replayed));
        save(&mut file, &replayed)?;
        all.push(replayed);
    }
    Ok(report(&all))
}

/// With the workspace in place of the folders in which the model worked.
fn moved(mut replies: Vec<Reply>, roots: &[&str], workspace: &Path) -> Vec<Reply> {
    for call in replies.iter_mut().flat_map(|reply| &mut reply.tool_calls) {
        // JSON has no raw NUL, so no root is found again in what has replaced another.
        let marked = roots.iter().fold(call.arguments.clone(), |text, root| text.replace(root, "\0"));
        call.arguments = marked.replace('\0', &workspace.to_string_lossy());
    }
    replies
}

async fn replay(replies: Vec<Reply>, config: Config) -> Result<Replayed, Error> {
    let mut replayed = Replayed { replies: replies.len(), ..Replayed::default() };
    let (script, workspace) = (Arc::new(Script::new(replies, Afterwards::Stops)), config.workdir.clone());
    let session = Engine::new(config, script.clone()).start(Plan::new(GOAL))?;
    let (mut events, mut carried_out) = (session.events(), 0);
    let listen = async {
        while let Some(record) = events.next().await {
            let Event::ToolCalled { tool, subject, error, .. } = record.event else { continue };
            match error {
                None => carried_out += 1,
                Some(_) if LOOKING_TOOLS.contains(&tool.as_str()) && is_missing(&workspace, &subject) => {
                    replayed.missing += 1;
                }
                Some(error) => replayed.refusals.push(format!("{tool} {subject}: {error}")),
            }
        }
    };
    let work = async {
        tokio::select! {
            outcome = session.run() => outcome.map(drop),
            () = script.over.notified() => Ok(()),
        }
    };
    tokio::join!(work, listen).0?;
    replayed.played = script.given().len();
    replayed.calls = script.given().iter().map(|reply| reply.tool_calls.len()).sum();
    replayed.turned_down = replayed.calls.saturating_sub(carried_out + replayed.missing);
    Ok(replayed)
}

fn is_missing(workspace: &Path, subject: &str) -> bool {
    let path = workspace.join(subject);
    path.starts_with(workspace) && !path.exists()
}

fn line(Replayed { recording, replies, played, calls, missing, turned_down, .. }: &Replayed) -> String {
    format!(
        "{recording}: {played} of {replies} replies, {calls} calls, {turned_down} turned down, {missing} for missing files"
    )
}

fn report(all: &[Replayed]) -> String {
    let sum = |count: fn(&Replayed) -> usize| all.iter().map(count).sum::<usize>();
    let (calls, turned_down) = (sum(|one| one.calls), sum(|one| one.turned_down));
    let mut lines = vec![
        format!("Turned down: {turned_down} of {calls} calls ({})", percent(turned_down, calls)),
        format!("Cut off: {} of {} recordings", sum(|one| usize::from(one.played < one.replies)), all.len()),
    ];
    for replayed in all {
        lines.push(format!("\n{}", line(replayed)));
        lines.extend(
            replayed.refusals.iter().map(|why| format!("  {}", why.lines().next().unwrap_or_default())),
        );
    }
    lines.join("\n")
}
