//! Real commits, made by a script. Each is right work, so whatever divvy does not deliver is a loss.

use std::path::Path;
use std::sync::Arc;

use clap::ArgMatches;
use divvy_engine::{Config, Engine, Event, Outcome, Plan};
use divvy_workspace::Shell;
use git2::Repository;
use itertools::Itertools;
use serde::Serialize;

use super::script::{Afterwards, Script};
use super::{commit_script, percent, save};
use crate::case::Case;
use crate::history::{cloned, files};
use crate::scratch::within;
use crate::tree::Tree;
use crate::{Error, packages, scratch, tell};

const USUAL_COUNT: usize = 25;

struct Commit {
    hash: String,
    message: String,
    before: Tree,
    after: Tree,
}

#[derive(Serialize)]
struct Replayed {
    project: String,
    commit: String,
    status: &'static str,
    /// The project's checks fail on the commit itself, so it is left out.
    own_tests_fail: bool,
    /// The files that are not as the commit has them.
    lost: Vec<String>,
    /// Each refusal and objection, and then the reason for the status.
    causes: Vec<String>,
}

pub(super) async fn run(
    matches: &ArgMatches,
    config: &Config,
    cache: &Path,
    out: &Path,
) -> Result<String, Error> {
    let (mut file, mut all) = (std::fs::File::create(out.join("commits.jsonl"))?, Vec::new());
    let count = matches.get_one("limit").copied().unwrap_or(USUAL_COUNT);
    for source in matches.get_many::<String>("commits").into_iter().flatten() {
        let (address, newest) = source.rsplit_once('#').unwrap_or((source, "HEAD"));
        let commits = latest(&cloned(address, cache).await?, newest, count).map_err(|error| {
            Error::new(
                format!("{source} cannot be read: {}", error.message()),
                "check the revision after `#`",
            )
        })?;
        let start = commits.first().map(|tip| tip.after.clone()).unwrap_or_default();
        let tip = Case { start, ..Case::default() };
        let mut config = config.clone();
        config.environment.extend(packages::install(&tip, &[], cache, &config.environment).await?);
        let project = address.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        for commit in &commits {
            let replayed = replay(project, commit, &config).await?;
            let Replayed { commit, status, lost, .. } = &replayed;
            tell(&format!("{project} {commit}: {status}, {} files lost", lost.len()));
            save(&mut file, &replayed)?;
            all.push(replayed);
        }
    }
    Ok(report(&all))
}

/// Newest first. A merge, or a commit that changes no file's content, is no piece of work.
fn latest(clone: &Path, newest: &str, count: usize) -> Result<Vec<Commit>, git2::Error> {
    let (repository, mut commits) = (Repository::open_bare(clone)?, Vec::new());
    let mut walk = repository.revwalk()?;
    walk.push(repository.revparse_single(newest)?.peel_to_commit()?.id())?;
    while let Some(id) = walk.next().filter(|_| commits.len() < count) {
        let commit = repository.find_commit(id?)?;
        if commit.parent_count() != 1 {
            continue;
        }
        let (before, after) =
            (files(&repository, &commit.parent(0)?.tree()?)?, files(&repository, &commit.tree()?)?);
        if before != after {
            let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
            commits.push(Commit { hash: format!("{:.8}", commit.id().to_string()), message, before, after });
        }
    }
    Ok(commits)
}

async fn replay(project: &str, commit: &Commit, config: &Config) -> Result<Replayed, Error> {
    let folder = scratch::folder()?;
    let config = within(config, folder.path());
    commit.before.write(&config.workdir)?;
    let script = Script::new(commit_script::replies(&commit.before, &commit.after), Afterwards::Insists);
    let session = Engine::new(config.clone(), Arc::new(script)).start(Plan::new(&commit.message))?;
    let (mut causes, mut checks, mut linters) = (Vec::new(), Vec::new(), Vec::new());
    let hear = |event| match event {
        Event::Contracted { contract } => linters = contract.linters,
        Event::ToolCalled { tool, subject, error: Some(error), .. } => {
            causes.push(format!("{tool} {subject}: {error}"));
        }
        Event::Objected { text, .. } | Event::Warning { text } => causes.push(text),
        Event::Baseline { result, .. } => checks.push(result.command),
        _ => {}
    };
    let outcome = super::run_hearing(session, hear).await?;
    let delivered = commit.before.under(&commit.after).reread(&config.workdir)?;
    let lost = delivered.differences(&commit.after);
    // What a linter costs is a loss like any other.
    checks.retain(|check| !linters.contains(check));
    let own_tests_fail = match lost.is_empty() {
        true => has_failures(&outcome, &linters),
        false => fails(&commit.after, &checks, &config).await?,
    };
    causes.extend(Some(outcome.reason).filter(|reason| !reason.is_empty()));
    let causes = causes.into_iter().unique().collect();
    let (project, commit, status) = (project.to_owned(), commit.hash.clone(), outcome.status.name());
    Ok(Replayed { project, commit, status, own_tests_fail, lost, causes })
}

fn has_failures(outcome: &Outcome, linters: &[String]) -> bool {
    outcome
        .checks
        .iter()
        .filter(|check| !linters.contains(&check.command))
        .any(|check| !check.passed || !check.tests_failed.is_empty())
}

async fn fails(tree: &Tree, checks: &[String], config: &Config) -> Result<bool, Error> {
    let folder = scratch::folder()?;
    let project = folder.path().join("project");
    tree.write(&project)?;
    let processes = Shell::new(&project, config.environment.clone()).scope(&project);
    for check in checks {
        if processes.run(check, config.check_timeout).await?.exit_code != Some(0) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn report(all: &[Replayed]) -> String {
    let counted: Vec<&Replayed> = all.iter().filter(|replayed| !replayed.own_tests_fail).collect();
    let statuses = counted.iter().counts_by(|replayed| replayed.status);
    let losses: Vec<_> = counted.iter().filter(|replayed| !replayed.lost.is_empty()).collect();
    let whole = counted.len() - losses.len();
    let mut lines = vec![
        format!("Delivered whole: {whole} of {} ({})", counted.len(), percent(whole, counted.len())),
        format!("Left out, since their own tests fail: {}", all.len() - counted.len()),
    ];
    lines.extend(statuses.iter().sorted().map(|(status, count)| format!("{status}: {count}")));
    for Replayed { project, commit, status, lost, causes, .. } in losses {
        lines.push(format!("\n{project} {commit} ({status}) lost {}", lost.join(", ")));
        lines.extend(causes.iter().map(|cause| format!("  {}", cause.lines().next().unwrap_or_default())));
    }
    lines.join("\n")
}
