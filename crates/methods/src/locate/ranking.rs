//! Which lines are likeliest to be wrong: by what the tests run, by the trace, and by the words of the report and the test.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::ops::Range;

use divvy_diagnostics::test_function;
use divvy_syntax::{Item, Kind, Statement, TokenKind};
use divvy_task_model::SuspectLine;
use divvy_verifier::{Coverage, Runs, Trials, is_test_path};
use divvy_workspace::Files;
use heck::ToSnakeCase;
use itertools::Itertools;

use crate::locate::source::{Source, dedented};
use crate::locate::symptom::Symptom;
use crate::locate::{Bug, Function};

const MAX_FILES: usize = 60;
const TOLD_SUSPECTS: usize = 30;
const MAX_SUSPECTS: usize = 300;
/// A new test is often the only one to use some harmless helper, so coverage must not decide alone.
const FLATTENING: f64 = 0.33;
/// Each multiplies the score of a line that...
const IS_NAMED: f64 = 6.0;
const IS_IN_TRACE: f64 = 2.5;
const IS_IN_TRACED_FUNCTION: f64 = 1.5;
const IS_IN_TESTED_FILE: f64 = 1.5;
const IS_A_SIGNATURE: f64 = 0.2;
const IS_A_CONSTANT: f64 = 0.6;
const WAS_NOT_RUN: f64 = 0.02;
/// With no coverage, each function that is nearer to the test takes this share of a score.
const FARTHER: f64 = 0.05;
/// Of a table's lines, so many are suspects besides its last.
const TABLE_LINES: usize = 3;

#[derive(Debug, Clone)]
pub(crate) struct Suspect {
    /// The number of its source.
    pub(crate) file: usize,
    pub(crate) statement: Statement,
    /// The lines that are shown with it.
    pub(crate) region: Range<usize>,
    /// The likeliest starts at 1.
    pub(crate) score: f64,
}

pub(crate) struct Ranking {
    pub(crate) symptom: Symptom,
    pub(crate) sources: Vec<Source>,
    /// The likeliest first.
    pub(crate) suspects: Vec<Suspect>,
}

/// All suspects by the `log` of an earlier run, with no test run for it.
pub(crate) fn rank_unrun(bug: &Bug, files: &Files, log: &str) -> Vec<SuspectLine> {
    Ranking::from(bug, files, log, None).all_lines().collect()
}

impl Ranking {
    pub(crate) async fn of(bug: &Bug, files: &Files, trials: &mut Trials<'_>) -> io::Result<Self> {
        let coverage = trials.coverage().await?;
        Ok(Self::from(bug, files, &trials.log, coverage.as_ref()))
    }

    fn from(bug: &Bug, files: &Files, log: &str, coverage: Option<&Coverage>) -> Self {
        let symptom = Symptom::read(bug, log, files);
        let evidence = Evidence { bug, symptom: &symptom, coverage };
        let sources = evidence.sources(files);
        Self { suspects: evidence.suspects(&sources), symptom, sources }
    }

    pub(crate) fn lines(&self) -> Vec<SuspectLine> {
        self.all_lines().take(TOLD_SUSPECTS).collect()
    }

    fn all_lines(&self) -> impl Iterator<Item = SuspectLine> {
        self.suspects.iter().map(|Suspect { file, statement, score, .. }| {
            let (source, lines) = (&self.sources[*file], &statement.lines);
            SuspectLine::new(&source.path, lines.start, dedented(&source.text(lines)).trim_end(), *score)
        })
    }
}

struct Evidence<'a> {
    bug: &'a Bug,
    symptom: &'a Symptom,
    coverage: Option<&'a Coverage>,
}

impl Evidence<'_> {
    /// The product's files that the evidence points at.
    fn sources(&self, files: &Files) -> Vec<Source> {
        let covered: BTreeSet<&String> =
            self.coverage.iter().flat_map(|coverage| coverage.lines.keys()).map(|(path, _)| path).collect();
        let reached = self.bug.reached.iter().filter(|_| covered.is_empty()).map(|(function, _)| function);
        let listed = self.bug.named.iter().chain(reached);
        let paths = self.symptom.trace.iter().map(|(path, _)| path).chain(listed.map(|(path, _)| path));
        let paths = paths.chain(covered.iter().copied()).filter(|path| !is_test_path(path)).unique();
        paths.filter_map(|path| Source::new(path, files.read(path).ok()?)).take(MAX_FILES).collect()
    }

    fn suspects(&self, sources: &[Source]) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        for (file, source) in sources.iter().enumerate() {
            let own = source.statements.iter().filter(|statement| is_product(source, statement));
            let runs: Vec<(&Statement, f64)> =
                own.map(|statement| (statement, self.run_score(source, statement))).collect();
            let function =
                |statement: &Statement| source.item_at(statement.lines.start).map(|item| item.lines.start);
            let peaks = runs.iter().map(|&(statement, run)| (function(statement), run)).into_grouping_map();
            let peaks = peaks.max_by(|_, one, other| one.total_cmp(other));
            for (statement, run) in runs {
                // A line that only the failing test runs is often the effect of one above it, which all tests run.
                let score =
                    (run * peaks[&function(statement)]).powf(FLATTENING) * self.factor(source, statement);
                if score > 0.0 {
                    suspects.push(Suspect { file, statement: statement.clone(), region: 0..0, score });
                }
            }
        }
        let words = Words::new(self, sources, &suspects);
        suspects
            .iter_mut()
            .for_each(|suspect| suspect.score *= words.factor(&sources[suspect.file], &suspect.statement));
        suspects.sort_by(|one, other| other.score.total_cmp(&one.score));
        suspects.truncate(MAX_SUSPECTS);
        suspects.extend(constants(sources, &suspects, &words));
        suspects.sort_by(|one, other| other.score.total_cmp(&one.score));
        let top = suspects.first().map_or(1.0, |first| first.score);
        for suspect in &mut suspects {
            suspect.score /= top;
            suspect.region = sources[suspect.file].region(suspect.statement.lines.start);
        }
        suspects
    }

    fn traced<'s>(&'s self, source: &'s Source) -> impl Iterator<Item = &'s usize> {
        self.symptom.trace.iter().filter(|(path, _)| *path == source.path).map(|(_, line)| line)
    }

    /// How special the line is to the failing tests, from 0 to 1.
    fn run_score(&self, source: &Source, statement: &Statement) -> f64 {
        let holds = |function: &Function| is_in(function, source, statement);
        let run = match self.coverage.filter(|coverage| !coverage.lines.is_empty()) {
            Some(Coverage { failing, lines, .. }) => {
                let runs = statement.lines.clone().filter_map(|line| lines.get(&(source.path.clone(), line)));
                runs.map(|runs| ochiai(runs, *failing)).reduce(f64::max)
            }
            None => self.bug.reached.iter().enumerate().find(|(_, (function, _))| holds(function)).map(
                |(distance, (_, runs))| {
                    ochiai(runs, self.bug.failing.len()) / (1.0 + FARTHER * distance as f64)
                },
            ),
        };
        let is_traced = self.traced(source).any(|line| statement.lines.contains(line));
        run.or(is_traced.then_some(0.5))
            .or(self.bug.named.iter().any(holds).then_some(WAS_NOT_RUN))
            .unwrap_or(0.0)
    }

    fn factor(&self, source: &Source, statement: &Statement) -> f64 {
        let (lines, traced) = (&statement.lines, || self.traced(source));
        let item = source.item_at(lines.start);
        let is_traced = traced().any(|line| lines.contains(line));
        let is_named = self.bug.named.iter().any(|function| is_in(function, source, statement));
        let is_near_trace = item.is_some_and(|item| traced().any(|line| item.lines.contains(line)));
        let stem = |path: &str| {
            words_of(path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default())
        };
        let is_signature = item.is_some_and(|item| {
            item.kind == Kind::Function && item.signature.contains('(') && is_head(source, item, lines)
        });
        let factors = [
            (is_named, IS_NAMED),
            (is_traced, IS_IN_TRACE),
            (is_near_trace, IS_IN_TRACED_FUNCTION),
            (!stem(&source.path).is_disjoint(&stem(&self.symptom.test_path)), IS_IN_TESTED_FILE),
            (is_signature, IS_A_SIGNATURE),
        ];
        factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product::<f64>()
    }
}

fn is_in((path, lines): &Function, source: &Source, statement: &Statement) -> bool {
    *path == source.path && lines.contains(&statement.lines.start)
}

/// Not an import, and not a test that stands in a product's file.
fn is_product(source: &Source, statement: &Statement) -> bool {
    let is_foreign = |item: &Item| {
        matches!(item.kind, Kind::Import | Kind::Test)
            || (item.kind == Kind::Container && item.name == "tests")
    };
    !source.items.iter().any(|item| item.lines.contains(&statement.lines.start) && is_foreign(item))
}

/// Whether the lines hold only the function's comments, decorators or signature.
fn is_head(source: &Source, item: &Item, lines: &Range<usize>) -> bool {
    item.lines.len() > 1 && item.symbol(&source.bytes).is_some_and(|symbol| lines.start <= symbol.lines.start)
}

/// High for a line that all failing tests run, and few passing ones.
fn ochiai(runs: &Runs, failing: usize) -> f64 {
    runs.failed / (failing.max(1) as f64 * (runs.failed + runs.passed)).sqrt()
}

/// Tables and patterns are made before any test runs, so they are suspects through the lines that use them.
fn constants(sources: &[Source], suspects: &[Suspect], words: &Words) -> Vec<Suspect> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for user in suspects {
        let source = &sources[user.file];
        let names: HashSet<&String> = source.tokens(&user.statement.lines).map(|token| &token.text).collect();
        let used =
            source.items.iter().filter(|item| item.kind == Kind::Definition && names.contains(&item.name));
        for item in used.filter(|item| seen.insert((user.file, item.lines.start))) {
            let is_new = |statement: &&Statement| {
                suspects.iter().all(|known| known.file != user.file || known.statement != **statement)
            };
            let own =
                source.statements.iter().filter(|statement| item.lines.contains(&statement.lines.start));
            let mut own: Vec<(f64, &Statement)> =
                own.filter(is_new).map(|line| (words.factor(source, line), line)).collect();
            let last = own.pop();
            own.sort_by(|one, other| other.0.total_cmp(&one.0));
            found.extend(own.into_iter().take(TABLE_LINES).chain(last).map(|(factor, statement)| Suspect {
                statement: statement.clone(),
                score: user.score * IS_A_CONSTANT * factor.sqrt(),
                ..user.clone()
            }));
        }
    }
    found
}

/// How much each word of the report and the failing test says. One that few suspects have says more.
struct Words(HashMap<String, f64>);

impl Words {
    fn new(Evidence { bug, symptom, .. }: &Evidence<'_>, sources: &[Source], suspects: &[Suspect]) -> Self {
        let name = bug.failing.first().map_or("", |test| test_function(test));
        let texts = [
            (&*symptom.test, 0.4),
            (&symptom.failing_line, 0.7),
            (&symptom.error, 0.7),
            (name, 1.0),
            (&bug.report, 1.0),
        ];
        let mut weights: HashMap<String, f64> = texts
            .into_iter()
            .flat_map(|(text, weight)| words_of(text).into_iter().map(move |word| (word, weight)))
            .collect();
        let words = suspects.iter().map(|suspect| words_at(&sources[suspect.file], &suspect.statement));
        let counts = words.flat_map(|(own, function)| &own | &function).counts();
        let all = suspects.len() as f64 + 1.0;
        for (word, weight) in &mut weights {
            *weight *= (all / *counts.get(word).unwrap_or(&1) as f64).ln() / (all + 1.0).ln();
        }
        Self(weights)
    }

    fn factor(&self, source: &Source, statement: &Statement) -> f64 {
        let sum =
            |words: BTreeSet<String>| words.iter().filter_map(|word| self.0.get(word)).sum::<f64>().min(1.5);
        let (own, function) = words_at(source, statement);
        (1.0 + sum(own)) * (1.0 + sum(function))
    }
}

/// Those of a statement, and those of its function's name.
fn words_at(source: &Source, statement: &Statement) -> (BTreeSet<String>, BTreeSet<String>) {
    let own = source.tokens(&statement.lines).filter(|token| token.kind != TokenKind::Sign);
    let function = source.item_at(statement.lines.start).map(Item::path).unwrap_or_default();
    (own.flat_map(|token| words_of(&token.text)).collect(), words_of(&function))
}

/// `parseHeaders` and `parse_header` have the same words.
fn words_of(text: &str) -> BTreeSet<String> {
    let spaced = text.to_snake_case();
    let words = spaced.split(|c: char| !c.is_alphabetic()).map(|word| word.trim_end_matches('s').to_owned());
    words.filter(|word| word.len() > 1 && !["test", "self", "the", "thi"].contains(&word.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "import os\n\ndef first(a):\n    return a + 1\n\ndef second(a):\n    return a * 2\n";

    /// The line that ranks first. `passed` says how many passing tests run lines 4 and 7, beside the failing one.
    fn top(passed: [f64; 2], report: &str, log: &str) -> usize {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.py"), CODE).unwrap();
        let runs = [3..5, 6..8]
            .into_iter()
            .zip(passed)
            .map(|(lines, passed)| (("a.py".to_owned(), lines), Runs { failed: 1.0, passed }));
        let bug = Bug {
            report: report.into(),
            failing: vec!["test_it".into()],
            reached: runs.collect(),
            ..Bug::default()
        };
        let lines = rank_unrun(&bug, &Files::open(folder.path(), Vec::new()).unwrap(), log);
        assert!(lines.iter().all(|own| own.line != 1));
        lines[0].line
    }

    #[test]
    fn a_line_gains_by_few_passing_tests_by_the_trace_and_by_the_reports_words() {
        assert_eq!(top([1.0, 1.0], "", ""), 4);
        assert_eq!(top([9.0, 1.0], "", ""), 7);
        assert_eq!(top([1.0, 1.0], "the second is wrong", ""), 7);
        let trace = "Traceback (most recent call last):\n  File \"a.py\", line 7, in second\nTypeError: no\n";
        assert_eq!(top([1.0, 1.0], "", trace), 7);
    }
}
