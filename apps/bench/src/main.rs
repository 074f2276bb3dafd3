//! The `divvy-bench` command.

mod agent;
mod baseline;
mod case;
mod corpus;
mod grade;
mod grammar;
mod history;
mod mbpp;
mod packages;
mod relay;
mod replay;
mod report;
mod results;
mod reuse;
mod rewrite;
mod scratch;
mod sweep;
mod tree;
mod trial;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgMatches;
use divvy_engine::EngineError as Error;
use divvy_settings::{Sources, flags_of};
use divvy_workspace::Shell;

use crate::case::Case;

const USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let matches = grammar::command().get_matches();
    let result = tokio::select! {
        result = run(&matches) => result,
        Ok(()) = tokio::signal::ctrl_c() => Ok(INTERRUPTED),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        tell(&format!("error: {}\n  help: {}", error.cause, error.mend));
        USAGE
    }))
}

async fn run(matches: &ArgMatches) -> Result<u8, Error> {
    let sources = Sources::of_process(flags_of(matches))?;
    if let Some(report) = replay::run(matches, &sources).await? {
        print(&report);
        return Ok(0);
    }
    let mut cases = chosen(matches)?;
    if matches.get_flag("list") {
        cases.iter().for_each(|case| print(&format!("{:32}{:12}{}", case.id, case.language, case.shape)));
        return Ok(0);
    }
    let shell = Shell::new(tempfile::tempdir()?.path(), sources.environment.clone());
    for case in cases.iter_mut().filter(|case| case.fix.is_some()) {
        history::fetch(case, &sources.home.cache.join("bench"), &sources.environment).await?;
    }
    if let Some(bench) = matches.get_one::<String>("without-model") {
        print(&replay::on_bugs(bench, &cases, matches, &sources).await?);
        return Ok(0);
    }
    if !matches.get_flag("prove") {
        return sweep::sweep(matches, &cases, &sources, &shell).await.map(|()| 0);
    }
    let mut is_sound = true;
    for case in &cases {
        let faults = grade::prove(case, &case.shell(&shell)).await?;
        let verdict = if faults.is_empty() { "proved".to_owned() } else { faults.join("\n") };
        print(&format!("{:32}{verdict}", case.id));
        is_sound &= faults.is_empty();
    }
    Ok(u8::from(!is_sound))
}

fn chosen(matches: &ArgMatches) -> Result<Vec<Case>, Error> {
    let path = |name: &str| matches.get_one::<PathBuf>(name);
    let is_test = matches.get_one::<String>("part").is_some_and(|part| part == "test");
    let mut cases = match (path("mbpp"), path("history")) {
        (Some(file), _) => mbpp::load(file, is_test)?,
        (_, Some(list)) => history::load(list, is_test)?,
        _ => corpus::load(path("corpus").unwrap_or(&PathBuf::from("bench")))?,
    };
    let mut wanted = Vec::new();
    for glob in matches.get_many::<String>("case").into_iter().flatten().flat_map(|globs| globs.split(',')) {
        let matcher = globset::Glob::new(glob.trim()).ok().map(|glob| glob.compile_matcher());
        let matcher = matcher.filter(|matcher| cases.iter().any(|case| matcher.is_match(&case.id)));
        wanted.push(
            matcher.ok_or_else(|| Error::new(format!("no case is called `{glob}`"), "--list shows them"))?,
        );
    }
    cases.retain(|case| wanted.is_empty() || wanted.iter().any(|matcher| matcher.is_match(&case.id)));
    cases.truncate(matches.get_one("limit").copied().unwrap_or(usize::MAX));
    Ok(cases)
}

fn print(text: &str) {
    _ = writeln!(std::io::stdout(), "{text}");
}

fn tell(text: &str) {
    _ = writeln!(std::io::stderr(), "{text}");
}
