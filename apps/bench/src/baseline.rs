//! Asking for whole files, or for a real bug whole functions: once, or again and again until the checks pass.

use std::time::{Duration, Instant};

use divvy_agent::sample_until;
use divvy_engine::{Message, Reply, Request, Tokens};
use divvy_settings::explained;
use divvy_verifier::run_check;

use crate::Error;
use crate::case::{Delivery, End};
use crate::results::Effort;
use crate::rewrite::{rewrites, symptoms};
use crate::tree::Tree;
use crate::trial::Trial;

const SYSTEM: &str = "You are an expert programmer.";
/// The first sample is the likeliest.
const TEMPERATURES: (f64, f64) = (0.0, 0.8);
const FENCE: &str = "\n```";
/// A sample that loops, in its text or when it is run, is cut off, as in divvy.
const SPARE_BYTES: usize = 3 << 10;
const PYTHON_CHECK: Duration = Duration::from_secs(3);

struct Sampler<'a> {
    trial: &'a Trial<'a>,
    started: Instant,
    calls: u64,
    tokens: Tokens,
    transcript: String,
    /// For a real bug: its failing tests, and what they print.
    symptoms: String,
}

/// Delivers the first sample that passes, else the one that passes the most tests.
pub(crate) async fn sample(trial: &Trial<'_>, goes_on: bool) -> Result<(Delivery, Effort), Error> {
    let Trial { case, config, models, .. } = trial;
    let started = Instant::now();
    let symptoms = if case.fix.is_some() { symptoms(trial).await? } else { String::new() };
    let usual = if case.language == "Python" { PYTHON_CHECK } else { 10 * PYTHON_CHECK };
    let check_limit = usual + 3 * started.elapsed();
    let mut sampler =
        Sampler { trial, started, symptoms, calls: 0, tokens: Tokens::default(), transcript: String::new() };
    let (mut delivery, mut best, mut tried) =
        (Delivery { end: End::Stopped, ..Delivery::default() }, None, Vec::new());
    if case.end == End::Answered {
        let replies = sampler.ask(&case.goal, String::new(), 1, 0).await?;
        (delivery.end, delivery.answer) =
            (End::Answered, replies.into_iter().map(|reply| reply.text).collect());
    }
    for round in 0.. {
        if delivery.end != End::Stopped || sampler.is_spent() {
            break;
        }
        let count = models.main.info().await.batch.filter(|_| round > 0).unwrap_or(1);
        let samples = match case.fix {
            Some(_) => sampler.functions(count, round).await?,
            None => sampler.files(count, round).await?,
        };
        let Some(samples) = samples else {
            delivery.end = End::Failed;
            break;
        };
        for files in samples {
            if delivery.end == End::Stopped && !tried.contains(&files) {
                let (passes, tests) = score(trial, &files, check_limit).await?;
                best = best.filter(|(most, _)| *most >= tests && !passes).or(Some((tests, files.clone())));
                delivery.end = if passes { End::Done } else { End::Stopped };
                tried.push(files);
            }
        }
        if !goes_on && delivery.end == End::Stopped {
            delivery.end = End::Failed;
        }
    }
    best.into_iter().try_for_each(|(_, files)| case.start.under(&files).write(&config.workdir))?;
    std::fs::write(trial.transcript, &sampler.transcript)?;
    delivery.passed_checks.clone_from(&case.checks);
    let cost_usd = config.prices.find(models.main.name()).map(|price| price.of(sampler.tokens));
    let (calls, tokens, retries) =
        (Some(sampler.calls), Some(sampler.tokens), tried.len().saturating_sub(1) as u64);
    Ok((delivery, Effort { calls, tokens, cost_usd, retries, leaves: 1, ..Effort::default() }))
}

/// Whether the checks pass, and how many tests do.
async fn score(
    Trial { case, config, shell, .. }: &Trial<'_>,
    files: &Tree,
    limit: Duration,
) -> Result<(bool, usize), Error> {
    case.start.under(files).write(&config.workdir)?;
    let (processes, mut tests) = (shell.scope(&config.workdir), 0);
    for check in &case.checks {
        let result = run_check(&processes, check, limit, true).await?.result;
        tests += result.passing().count();
        if !result.passed {
            return Ok((false, tests));
        }
    }
    Ok((true, tests))
}

impl Sampler<'_> {
    fn is_spent(&self) -> bool {
        let config = &self.trial.config;
        config.max_time.is_some_and(|cap| self.started.elapsed() >= cap)
            || config.budget_tokens.is_some_and(|cap| self.tokens.total() >= cap)
    }

    /// The samples in which every file is whole. `None` if the project does not fit the window.
    async fn files(&mut self, count: usize, round: u64) -> Result<Option<Vec<Tree>>, Error> {
        let (case, mut samples) = (self.trial.case, vec![Tree::default(); count]);
        let paths = case.files_to_write();
        for path in &paths {
            let question = format!(
                "{}\n\nReply with one fenced code block that holds the complete file {path}, and nothing else.",
                case.goal
            );
            let tag = if path.ends_with(".toml") || path.ends_with(".mod") {
                String::new()
            } else {
                case.language.to_lowercase()
            };
            let replies = self.ask(&question, format!("```{tag}"), count, round).await?;
            if replies.is_empty() {
                return Ok(None);
            }
            for (sample, reply) in samples.iter_mut().zip(replies) {
                sample.0.extend(
                    block(&reply.text).map(|code| (path.to_string(), format!("{code}\n").into_bytes())),
                );
            }
        }
        samples.retain(|sample| sample.0.len() == paths.len());
        Ok(Some(samples))
    }

    /// The samples in which every function that the real fix changes is written anew.
    async fn functions(&mut self, count: usize, round: u64) -> Result<Option<Vec<Tree>>, Error> {
        let (case, mut samples) = (self.trial.case, vec![Some(Tree::default()); count]);
        let rewrites = rewrites(case);
        for rewrite in &rewrites {
            let opening = format!("```{}", case.language.to_lowercase());
            let replies = self.ask(&rewrite.question(case, &self.symptoms), opening, count, round).await?;
            if replies.is_empty() {
                return Ok(None);
            }
            for (sample, reply) in samples.iter_mut().zip(replies) {
                *sample = sample.take().and_then(|mut files| {
                    let source = files.0.get(&rewrite.path).or(case.start.0.get(&rewrite.path))?;
                    let rewritten = rewrite.applied(source, block(&reply.text)?)?;
                    files.0.insert(rewrite.path.clone(), rewritten);
                    Some(files)
                });
            }
        }
        Ok((!rewrites.is_empty()).then(|| samples.into_iter().flatten().collect()))
    }

    /// With the whole project before the question, unless it is a real one. No replies if that does not fit.
    async fn ask(
        &mut self,
        question: &str,
        opening: String,
        count: usize,
        round: u64,
    ) -> Result<Vec<Reply>, Error> {
        let Trial { case, config, models, .. } = self.trial;
        let (written, mut paths) = (case.files_to_write(), Vec::from_iter(case.start.0.keys()));
        paths.retain(|_| case.fix.is_none());
        paths.sort_by_key(|path| self.trial.target_last && written.iter().any(|other| other == path));
        let project: String =
            paths.into_iter().map(|path| format!("{path}:\n```\n{}```\n\n", case.start.text(path))).collect();
        let request = Request {
            temperature: config.temperature.or(Some(if round == 0 {
                TEMPERATURES.0
            } else {
                TEMPERATURES.1
            })),
            seed: config.seed.map(|seed| seed.wrapping_mul(1_000_003).wrapping_add(16 * round) % (1 << 31)),
            messages: vec![Message::system(SYSTEM), Message::user(format!("{project}{question}"))],
            opening,
            ..Request::default()
        };
        let (deadline, longest) = (
            config.max_time.map(|cap| self.started + cap),
            SPARE_BYTES + 2 * project.len().max(question.len()),
        );
        let is_late = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let is_enough = |text: &str| is_late() || text.len() > longest || block(text).is_some();
        let replies =
            sample_until(&*models.main, &request, count, None, &is_enough).await.map_err(explained)?;
        self.calls += 1;
        self.tokens.input += replies.iter().map(|reply| reply.usage.input).sum::<u64>();
        self.tokens.output += replies.iter().map(|reply| reply.usage.output).sum::<u64>();
        self.transcript += &format!("{}\n", serde_json::json!({"request": request, "replies": replies}));
        Ok(replies)
    }
}

/// The first fenced block, if it is closed.
fn block(text: &str) -> Option<&str> {
    Some(text.split_once("```")?.1.split_once('\n')?.1.split_once(FENCE)?.0)
}
