//! Runs summed up by suite, model and agent: as a table, as JSON and as a page.

use std::collections::BTreeMap;
use std::io;

use divvy_engine::Question;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::grade::{Grade, Part};
use crate::results::{Drafts, Results, Run};

const PAGE: &str = include_str!("report.html");
/// For 95% of a normal distribution.
const Z: f64 = 1.96;
const COLUMNS: [&str; 19] = [
    "suite",
    "model",
    "agent",
    "solved",
    "95%",
    "parts right",
    "false passes",
    "false parts",
    "right but warned",
    "false claims",
    "seconds",
    "calls",
    "tokens",
    "cost",
    "leaves",
    "retries",
    "stalls",
    "splits",
    "equal to the fix",
];

/// Time, calls, tokens and cost are means of a run. All else is a sum.
#[derive(Serialize)]
struct Summary<'a> {
    suite: &'a str,
    model: &'a str,
    agent: &'a str,
    runs: usize,
    solved: usize,
    interval: (f64, f64),
    parts: usize,
    parts_right: usize,
    parts_visible: usize,
    false_passes: usize,
    /// Parts whose visible checks pass, that are wrong, and that had no warning.
    false_parts: usize,
    right_but_warned: usize,
    false_claims: usize,
    seconds: f64,
    calls: Option<f64>,
    tokens: Option<f64>,
    cost_usd: Option<f64>,
    leaves: u64,
    retries: u64,
    stalls: u64,
    splits: u64,
    equal_to_fix: usize,
    questions: BTreeMap<Question, Drafts>,
}

fn summaries(runs: &[Run]) -> Vec<Summary<'_>> {
    let mut groups: BTreeMap<[&str; 3], Vec<&Run>> = BTreeMap::new();
    runs.iter()
        .for_each(|run| groups.entry([&run.suite, &run.key.model, &run.key.agent]).or_default().push(run));
    groups.into_iter().map(|(names, runs)| summary(names, &runs)).collect()
}

fn summary<'a>([suite, model, agent]: [&'a str; 3], runs: &[&Run]) -> Summary<'a> {
    let count = |is: fn(&Run) -> bool| runs.iter().filter(|run| is(run)).count();
    let parts =
        |is: fn(&Part) -> bool| runs.iter().flat_map(|run| &run.grade.parts).filter(|part| is(part)).count();
    let sum = |of: fn(&Run) -> u64| runs.iter().map(|run| of(run)).sum();
    let mean = |of: fn(&Run) -> Option<f64>| {
        Some(runs.iter().map(|run| of(run)).sum::<Option<f64>>()? / runs.len() as f64)
    };
    let mut questions: BTreeMap<Question, Drafts> = BTreeMap::new();
    for (question, drafts) in runs.iter().flat_map(|run| &run.effort.questions) {
        let all = questions.entry(*question).or_default();
        (all.tried, all.passed) = (all.tried + drafts.tried, all.passed + drafts.passed);
    }
    let solved = count(|run| run.grade.solved);
    Summary {
        suite,
        model,
        agent,
        runs: runs.len(),
        solved,
        interval: wilson(solved, runs.len()),
        parts: parts(|_| true),
        parts_right: parts(|part| part.right),
        parts_visible: parts(|part| part.visible),
        false_passes: count(|run| run.grade.false_pass),
        false_parts: parts(|part| part.visible && !part.right && !part.warned),
        right_but_warned: parts(|part| part.right && part.warned),
        false_claims: count(|run| run.grade.false_claim),
        seconds: mean(|run| Some(run.seconds)).unwrap_or_default(),
        calls: mean(|run| Some(run.effort.calls? as f64)),
        tokens: mean(|run| Some(run.effort.tokens?.total() as f64)),
        cost_usd: mean(|run| run.effort.cost_usd),
        leaves: sum(|run| run.effort.leaves),
        retries: sum(|run| run.effort.retries),
        stalls: sum(|run| run.effort.stalls),
        splits: sum(|run| run.effort.splits),
        equal_to_fix: count(|run| run.grade.equals_fix),
        questions,
    }
}

/// The Wilson score interval, which stays sound at few runs and at 0 or all.
fn wilson(hits: usize, tries: usize) -> (f64, f64) {
    let (hits, tries) = (hits as f64, tries as f64);
    let (centre, spread) = (hits + Z * Z / 2.0, Z * (hits * (tries - hits) / tries + Z * Z / 4.0).sqrt());
    (((centre - spread) / (tries + Z * Z)).max(0.0), ((centre + spread) / (tries + Z * Z)).min(1.0))
}

fn cells(row: &Summary<'_>) -> Vec<String> {
    let known =
        |value: Option<f64>, digits: usize| value.map_or("-".to_owned(), |value| format!("{value:.digits$}"));
    let texts = [
        row.suite.to_owned(),
        row.model.to_owned(),
        row.agent.to_owned(),
        format!("{}/{}", row.solved, row.runs),
        format!("{:.0}-{:.0}%", 100.0 * row.interval.0, 100.0 * row.interval.1),
        format!("{}/{}", row.parts_right, row.parts),
    ];
    let faults = [row.false_passes, row.false_parts, row.right_but_warned, row.false_claims]
        .map(|count| count.to_string());
    let means =
        [known(Some(row.seconds), 1), known(row.calls, 1), known(row.tokens, 0), known(row.cost_usd, 4)];
    let counts = [row.leaves, row.retries, row.stalls, row.splits].map(|count| count.to_string());
    [&texts[..], &faults, &means, &counts, &[row.equal_to_fix.to_string()]].concat()
}

pub(crate) fn table(runs: &[Run]) -> String {
    let rows: Vec<Vec<String>> =
        [COLUMNS.map(str::to_owned).to_vec()].into_iter().chain(summaries(runs).iter().map(cells)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column))).collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).join("\n")
}

pub(crate) fn line(Run { key, grade, seconds, end, .. }: &Run) -> String {
    let verdict = match grade {
        Grade { equals_fix: true, .. } => "solved as the real fix",
        Grade { solved: true, .. } => "solved",
        Grade { false_pass: true, .. } => "FALSE PASS",
        _ => "not solved",
    };
    let (right, all) = (grade.parts.iter().filter(|part| part.right).count(), grade.parts.len());
    format!("{} {}: {verdict}, {right} of {all} right ({end:?}, {seconds:.1} s)", key.agent, key.case)
}

pub(crate) fn json(results: &Results) -> Value {
    json!({"settings": results.settings, "summary": summaries(&results.runs), "runs": results.runs})
}

pub(crate) fn write(results: &Results) -> io::Result<()> {
    let mut report = json(results);
    std::fs::write(results.folder.join("report.json"), serde_json::to_string_pretty(&report)? + "\n")?;
    (report["columns"], report["rows"]) =
        (json!(COLUMNS), summaries(&results.runs).iter().map(cells).collect());
    // The name's ending turns escaping on.
    let page =
        minijinja::Environment::new().render_named_str("report.html", PAGE, minijinja::value::Serde(report));
    std::fs::write(results.folder.join("report.html"), page.map_err(io::Error::other)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn intervals_are_wilsons() {
        for (hits, tries, low, high) in [(0, 10, 0.0, 0.2775), (3, 10, 0.1078, 0.6032), (50, 50, 0.9286, 1.0)]
        {
            let interval = super::wilson(hits, tries);
            assert!((interval.0 - low).abs() < 1e-4 && (interval.1 - high).abs() < 1e-4, "{interval:?}");
        }
    }
}
