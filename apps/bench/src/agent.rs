//! The agents that are measured, and one run of one of them.

use std::time::{Duration, Instant};

use divvy_engine::{Config, Event, Outcome, Plan, ROOT, Status, Tally, Technique};
use divvy_workspace::Shell;
use itertools::Itertools;

use crate::case::{Delivery, End};
use crate::relay::Relay;
use crate::results::Effort;
use crate::trial::Trial;
use crate::{Error, baseline};

const TECHNIQUES: &[(&str, Technique)] = &[
    ("survey", Technique::Survey),
    ("gains", Technique::Gains),
    ("guards", Technique::Guards),
    ("repair", Technique::Repair),
    ("tweaks", Technique::Tweaks),
    ("insertions", Technique::Insertions),
    ("blocks", Technique::Blocks),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Agent {
    Divvy { without: Vec<Technique> },
    OneShot,
    BestOfN,
    Command(String),
}

impl Agent {
    /// With its name.
    pub(crate) fn parse(text: &str) -> Result<(String, Self), Error> {
        let technique =
            |name: &str| TECHNIQUES.iter().find(|(known, _)| *known == name).map(|(_, technique)| *technique);
        let without =
            text.strip_prefix("divvy-without-").and_then(|names| names.split('-').map(technique).collect());
        let agent = match (text, text.split_once('='), without) {
            (_, Some((name, command)), _) => {
                return Ok((name.trim().to_owned(), Self::Command(command.to_owned())));
            }
            (_, _, Some(without)) => Self::Divvy { without },
            ("divvy", ..) => Self::Divvy { without: Vec::new() },
            ("one-shot", ..) => Self::OneShot,
            ("best-of-n", ..) => Self::BestOfN,
            _ => {
                let names = TECHNIQUES.iter().map(|(name, _)| name).join(", ");
                let mend = format!(
                    "use divvy, one-shot, best-of-n, NAME=COMMAND, or divvy-without- and one of {names}"
                );
                return Err(Error::new(format!("there is no agent `{text}`"), mend));
            }
        };
        Ok((text.to_owned(), agent))
    }

    pub(crate) async fn run(&self, mut trial: Trial<'_>) -> Result<(Delivery, Effort), Error> {
        let (delivery, effort) = match self {
            Self::Divvy { without } => {
                trial.config.without.clone_from(without);
                divvy(&trial).await?
            }
            Self::OneShot | Self::BestOfN => baseline::sample(&trial, *self == Self::BestOfN).await?,
            Self::Command(command) => outside(&trial, command).await?,
        };
        let files = trial.case.start.reread(&trial.config.workdir)?;
        Ok((Delivery { files, ..delivery }, effort))
    }
}

async fn divvy(Trial { case, engine, config, .. }: &Trial<'_>) -> Result<(Delivery, Effort), Error> {
    let (engine, mut plan) = ((*engine).clone().with_config(config.clone()), Plan::new(&case.goal));
    plan.checks.clone_from(&case.checks);
    let session = if case.end == End::Answered { engine.ask(&case.goal)? } else { engine.start(plan)? };
    let (mut events, mut state, mut effort) = (session.events(), session.state(), Effort::default());
    let fold = async {
        let mut questions = std::collections::HashMap::new();
        while let Some(record) = events.next().await {
            state.apply(&record);
            match record.event {
                Event::AttemptStarted { attempt, .. } => effort.retries += u64::from(attempt > 1),
                Event::Planned { node, tasks, .. } if node != ROOT => {
                    effort.splits += u64::from(tasks.len() > 1);
                    effort.stalls += u64::from(
                        tasks.len() > 1
                            && state.tree.find(&node).is_some_and(|at| state.tree[at].attempts > 0),
                    );
                }
                Event::NodeFailed { node, .. } => {
                    let has_stalled =
                        |at: usize| state.tree[at].is_leaf() && config.limits.may_go_on(&state.tree[at]);
                    effort.stalls += u64::from(state.tree.find(&node).is_some_and(has_stalled))
                }
                Event::Drafted { node, question, .. } => {
                    effort.questions.entry(question).or_default().tried += 1;
                    questions.insert(node, question);
                }
                Event::NodePassed { node, .. } => questions
                    .remove(&node)
                    .into_iter()
                    .for_each(|question| effort.questions.entry(question).or_default().passed += 1),
                _ => {}
            }
        }
    };
    let started = Instant::now();
    let outcome = tokio::join!(session.run(), fold).0?;
    let end = match outcome.status {
        Status::Verified => End::Done,
        Status::Answered => End::Answered,
        Status::Unverified => End::Unverified,
        Status::Failed => End::Failed,
        _ if is_capped(config, &outcome.usage, started) => End::Stopped,
        _ => return Err(Error::new(outcome.reason, "mend that, and run the same command to go on")),
    };
    effort.leaves = state.tree.nodes().iter().filter(|node| node.is_leaf()).count() as u64;
    (effort.calls, effort.tokens, effort.cost_usd) =
        (Some(outcome.usage.calls), Some(outcome.usage.tokens), outcome.usage.cost_usd);
    let passed_checks =
        outcome.checks.into_iter().filter(|check| check.passed).map(|check| check.command).collect();
    let Outcome { answer, doubts, .. } = outcome;
    Ok((Delivery { end, answer, doubts, passed_checks, ..Delivery::default() }, effort))
}

fn is_capped(config: &Config, used: &Tally, started: Instant) -> bool {
    config.max_time.is_some_and(|most| started.elapsed() >= most)
        || config.budget_tokens.is_some_and(|most| used.tokens.input + used.tokens.output >= most)
        || config.max_cost.is_some_and(|most| used.cost_usd >= Some(most))
}

/// The task reaches the command only through variables, so its text stays text.
async fn outside(
    Trial { case, models, config, transcript, .. }: &Trial<'_>,
    command: &str,
) -> Result<(Delivery, Effort), Error> {
    let mut relay = Relay::start(models.main.clone(), config.seed).await?;
    let writes = case.files_to_write();
    // A real project is too large to show whole.
    let others = case.start.0.keys().map(String::as_str).filter(|_| case.fix.is_none());
    let reads: Vec<&str> = others.filter(|path| !writes.contains(path)).collect();
    let told = [
        ("GOAL", case.goal.clone()),
        ("CHECK", case.checks.join(" && ")),
        ("WRITE", writes.join(" ")),
        ("READ", reads.join(" ")),
        ("MODEL", models.main.name().to_owned()),
        ("URL", relay.url.clone()),
    ];
    let environment = config
        .environment
        .clone()
        .into_iter()
        .chain(told.map(|(name, value)| (format!("BENCH_{name}"), value)));
    let processes = Shell::new(&config.workdir, environment.collect()).scope(&config.workdir);
    let output =
        processes.run(command, config.max_time.unwrap_or(Duration::from_secs(u32::MAX.into()))).await?;
    std::fs::write(transcript, &output.text)?;
    let end = match output.exit_code {
        Some(0) if case.end == End::Answered => End::Answered,
        Some(0) => End::Done,
        Some(127) => {
            return Err(Error::new(
                format!("the agent cannot run: {}", output.text.trim()),
                "check the command of --agent",
            ));
        }
        _ if output.timed_out => End::Stopped,
        _ => End::Failed,
    };
    let mut effort = Effort::default();
    while let Ok(usage) = relay.calls.try_recv() {
        *effort.calls.get_or_insert(0) += 1;
        let tokens = effort.tokens.get_or_insert_default();
        (tokens.input, tokens.output) = (tokens.input + usage.input, tokens.output + usage.output);
    }
    effort.cost_usd =
        config.prices.find(models.main.name()).zip(effort.tokens).map(|(price, tokens)| price.of(tokens));
    Ok((
        Delivery { end, answer: output.text, passed_checks: case.checks.clone(), ..Delivery::default() },
        effort,
    ))
}
