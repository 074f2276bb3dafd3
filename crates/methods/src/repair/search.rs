//! The loop: find lines that matter by changing them, ask the model about those, and stop at a change that is good enough.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use divvy_llm_client::Model;
use divvy_syntax::{shortcuts, test_knowledge, tweaks};
use divvy_task_model::{Candidate, Event, Origin};
use divvy_verifier::{Trial, Trials};
use divvy_workspace::{Files, hash};
use itertools::Itertools;

use super::agenda::{Agenda, Ask, Question};
use super::choice::{Repair, Survivor, best, choose};
use super::edit::Edit;
use super::prompt::Prompt;
use super::review::Change;
use crate::attempt::{Assignment, Flow};
use crate::locate::Bug;
use crate::locate::ranking::{Ranking, Suspect};
use crate::locate::source::{Source, dedented};
use crate::locate::symptom::Symptom;

const TWEAKED_SUSPECTS: usize = 80;
/// Tweaks get so long before the first question, and then a share of the time.
const FIRST_TWEAKS: Duration = Duration::from_secs(12);
const TWEAK_SHARE: f64 = 0.18;
const MAX_QUESTIONS: usize = 90;
/// The search ends when no question is worth this share of the first.
const FLOOR: f64 = 0.03;
/// Further questions, once a change has passed that the model finds unlikely, or that mends only some tests.
const PATIENCE: usize = 16;
/// Questions in a row whose replies held no code.
const MAX_SILENCES: usize = 3;
/// No more tweaks are tried once so many have turned tests.
const MAX_LEADS: usize = 12;
/// A line at which a change turns a failing test is this much more suspect: for a tweak that breaks another, and otherwise.
const NEAR_MISS: (f64, f64) = (1.3, 3.0);
const TEMPERATURES: (f64, f64) = (0.9, 1.15);
/// For a model that gains nothing from a batch.
const SAMPLES: usize = 2;

#[derive(Debug, Clone, Default)]
pub(crate) struct Limits {
    /// The search ends then with what it has.
    pub(crate) deadline: Option<Instant>,
    pub(crate) seed: Option<u64>,
    pub(crate) temperature: Option<f64>,
    /// Kinds of change that are not tried.
    pub(crate) without: Vec<Origin>,
    /// Hashes of files that were delivered before, and turned down.
    pub(crate) refused: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Found {
    /// The failing tests pass with it, and no other breaks.
    Whole(Repair),
    /// Some of them do.
    Part(Repair),
    Nothing,
}

pub(crate) struct LineSearch<'a> {
    bug: &'a Bug,
    model: &'a dyn Model,
    trials: Trials<'a>,
    limits: Limits,
    task: &'a dyn Assignment,
    prefills: bool,
    symptom: Symptom,
    sources: Vec<Source>,
    suspects: Vec<Suspect>,
    /// Each suspect's score before any near miss.
    first_scores: Vec<f64>,
    /// The whole source of the first failing test.
    test: String,
    /// By the hash of each file that was tried: its number among the survivors, if it is one.
    tried: HashMap<String, Option<usize>>,
    survivors: Vec<Survivor>,
    /// Changes with which only some of the failing tests pass.
    parts: Vec<Survivor>,
    /// The suspects at which a tweak has turned tests and broken none. The tweak itself is neither shown nor delivered.
    leads: Vec<usize>,
    asked: usize,
}

impl<'a> LineSearch<'a> {
    /// Ranks the lines.
    pub(crate) async fn start(
        bug: &'a Bug,
        files: &Files,
        mut trials: Trials<'a>,
        model: &'a dyn Model,
        limits: Limits,
        task: &'a dyn Assignment,
    ) -> Flow<Self> {
        let ranking = Ranking::of(bug, files, &mut trials).await?;
        task.record(Event::Suspected { node: task.node().task.id.clone(), lines: ranking.lines() })?;
        let Ranking { symptom, sources, suspects } = ranking;
        let test = files.read(&symptom.test_path).unwrap_or_default();
        let whole_test =
            bug.test.as_ref().and_then(|(path, lines)| Some(Source::new(path, test)?.text(lines)));
        let test = whole_test.unwrap_or(symptom.test.clone());
        Ok(Self {
            test,
            tried: limits.refused.iter().map(|hash| (hash.clone(), None)).collect(),
            first_scores: suspects.iter().map(|suspect| suspect.score).collect(),
            prefills: model.prefills().await,
            survivors: Vec::new(),
            parts: Vec::new(),
            leads: Vec::new(),
            asked: 0,
            bug,
            model,
            trials,
            limits,
            task,
            symptom,
            sources,
            suspects,
        })
    }

    pub(crate) async fn run(mut self) -> Flow<Found> {
        let (mut tweaks, mut agenda) = (self.tweaks(), Agenda::new(&self.sources, &self.suspects));
        let (started, mut tweaking) = (Instant::now(), Duration::ZERO);
        let (mut last_question, mut silences) = (MAX_QUESTIONS, 0);
        while self.limits.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let is_tweaks_turn = tweaking < FIRST_TWEAKS.max(started.elapsed().mul_f64(TWEAK_SHARE));
            if let Some((suspect, edit)) = tweaks.pop_if(|_| is_tweaks_turn && self.leads.len() < MAX_LEADS) {
                let began = Instant::now();
                self.try_edit(suspect, &edit, Origin::Tweak).await?;
                tweaking += began.elapsed();
                continue;
            }
            if best(&self.survivors).or(best(&self.parts)).is_some() {
                last_question = last_question.min(self.asked + PATIENCE);
            }
            let question = self.next_question(&mut agenda);
            let Some(question) = question.filter(|_| self.asked < last_question && silences < MAX_SILENCES)
            else {
                break;
            };
            silences = if self.ask(&question).await? { 0 } else { silences + 1 };
        }
        Ok(match (choose(&self.survivors, &self.sources), choose(&self.parts, &self.sources)) {
            (Some(whole), _) => Found::Whole(whole),
            (None, Some(part)) => Found::Part(part),
            (None, None) => Found::Nothing,
        })
    }

    /// Each lead is put to the model first. A likely change needs no more questions.
    fn next_question(&self, agenda: &mut Agenda) -> Option<Question> {
        let (best, is_wanted) = (best(&self.survivors), |question: &Question| {
            !self.limits.without.contains(&origin(&question.ask))
        });
        let is_lead = |question: &Question| {
            self.leads.contains(&question.suspect) && question.round == 0 && question.ask == Ask::Rewrite
        };
        if best.is_some_and(Survivor::is_likely) {
            return None;
        }
        let lead = agenda.next(&self.suspects, 0.0, |question| is_wanted(question) && is_lead(question));
        lead.or_else(|| agenda.next(&self.suspects, FLOOR, is_wanted))
    }

    /// The most promising last.
    fn tweaks(&self) -> Vec<(usize, Edit)> {
        let mut all = Vec::new();
        let count = if self.limits.without.contains(&Origin::Tweak) { 0 } else { TWEAKED_SUSPECTS };
        let suspects = self.suspects.iter().enumerate().take(count);
        let by_region =
            suspects.map(|(number, own)| ((own.file, own.region.clone()), number)).into_group_map();
        for ((file, region), numbers) in by_region {
            let source = &self.sources[file];
            let lines: Vec<_> =
                numbers.iter().map(|&number| self.suspects[number].statement.lines.clone()).collect();
            for ((number, lines), found) in
                numbers.iter().zip(&lines).zip(tweaks(source.language, &source.bytes, &region, &lines))
            {
                let score = self.suspects[*number].score;
                all.extend(
                    found
                        .iter()
                        .map(|tweak| (score * tweak.weight, *number, Edit::of_tweak(source, lines, tweak))),
                );
            }
        }
        all.sort_by(|one, other| one.0.total_cmp(&other.0).then(other.1.cmp(&one.1)));
        all.into_iter().map(|(_, number, edit)| (number, edit)).collect()
    }

    fn prompt(&self, suspect: usize) -> Prompt<'_> {
        let suspect = &self.suspects[suspect];
        let source = &self.sources[suspect.file];
        Prompt { report: &self.bug.report, symptom: &self.symptom, source, suspect, prefills: self.prefills }
    }

    /// Says whether the replies held code.
    async fn ask(&mut self, Question { suspect, ask, round, .. }: &Question) -> Flow<bool> {
        let (prompt, count) = (self.prompt(*suspect), self.model.info().await.batch.unwrap_or(SAMPLES));
        let temperature =
            self.limits.temperature.or(Some(if *round == 0 { TEMPERATURES.0 } else { TEMPERATURES.1 }));
        let seed = self.limits.seed.map(|seed| (seed + (self.asked * count) as u64) % (1 << 31));
        let mut request = prompt.request(ask);
        (request.temperature, request.seed) = (temperature, seed);
        let replies = prompt.sample(self.model, &request, count).await?;
        let edits: Vec<Edit> = replies.iter().flat_map(|reply| prompt.edits(ask, &request, reply)).collect();
        let has_code = !edits.is_empty() || (self.prefills && !replies.is_empty());
        self.asked += 1;
        for edit in edits {
            self.try_edit(*suspect, &edit, origin(ask)).await?;
        }
        Ok(has_code)
    }

    async fn try_edit(&mut self, suspect: usize, edit: &Edit, origin: Origin) -> Flow<()> {
        let (source, is_tweak) = (&self.sources[self.suspects[suspect].file], origin == Origin::Tweak);
        let (old, plain) = (source.text(&edit.lines), edit.applied(source));
        let (change, key) = (Change::new(source.language, &old, &edit.text), hash(&plain));
        if let Some(known) = self.tried.get(&key) {
            known.iter().filter(|_| !is_tweak).for_each(|&number| self.survivors[number].votes += 1);
            return Ok(());
        }
        self.tried.insert(key.clone(), None);
        if change.size() == 0 || (is_tweak && !self.trials.is_warm() && !edit.parses(source)) {
            return Ok(());
        }
        let (replaced, code) = (dedented(&old), dedented(&edit.text));
        let candidate =
            Candidate::new(&source.path, edit.lines.start, replaced.trim_end(), code.trim_end(), origin);
        let knows_test = || {
            let given = [&String::from_utf8_lossy(&source.bytes), self.bug.report.as_str()].join("\n");
            test_knowledge(source.language, (&replaced, &code), &given, &self.test).is_some()
        };
        let switches_off =
            || shortcuts(source.language, &plain).len() > shortcuts(source.language, &source.bytes).len();
        let objection = match () {
            () if change.only_deletes() => Some("it only deletes code"),
            // Tweaks are too many to parse, and are never delivered.
            () if is_tweak => None,
            () if knows_test() => Some("it singles out a value of the test"),
            () => switches_off().then_some("it switches code off"),
        };
        if let Some(objection) = objection {
            return self.tell(candidate, format!("turned down: {objection}"));
        }
        let content = if is_tweak { plain } else { edit.applied_with_imports(source) };
        if self.limits.refused.contains(&hash(&content)) {
            return Ok(());
        }
        let trial = self.trials.try_version(&source.path, &content).await?;
        let (suspicion, mut outcome) = (self.first_scores[suspect], trial.to_string());
        let is_clean = matches!(trial, Trial::Passes | Trial::PassesSome(_));
        if trial != Trial::Fails {
            let boost = if is_tweak && !is_clean { NEAR_MISS.0 } else { NEAR_MISS.1 };
            self.suspects[suspect].score = self.suspects[suspect].score.max(suspicion * boost);
        }
        if is_tweak && is_clean {
            outcome += ", so the model is asked about this line";
            self.leads.push(suspect);
            // The model may write the same by itself.
            self.tried.remove(&key);
        }
        // Tweaks that change nothing are too many to tell of.
        if trial != Trial::Fails || !is_tweak {
            self.tell(candidate.clone(), outcome)?;
        }
        if is_tweak || !is_clean {
            return Ok(());
        }
        let (size, log_probability) = (change.size(), self.likelihood(suspect, edit).await);
        let survivor = Survivor { candidate, content, size, suspicion, log_probability, votes: 1 };
        match trial {
            Trial::Passes => {
                self.tried.insert(key, Some(self.survivors.len()));
                self.survivors.push(survivor);
            }
            _ => self.parts.push(survivor),
        }
        Ok(())
    }

    fn tell(&self, candidate: Candidate, outcome: String) -> Flow<()> {
        self.task.record(Event::Tried { node: self.task.node().task.id.clone(), candidate, outcome })
    }

    /// Of the model writing just this, when it is asked about these lines.
    async fn likelihood(&self, suspect: usize, edit: &Edit) -> Option<f64> {
        let prompt = self.prompt(suspect);
        let asks = [Ask::Rewrite, Ask::InsertBefore, Ask::InsertAfter];
        let ask = asks
            .into_iter()
            .find(|ask| prompt.target(ask) == edit.lines)
            .unwrap_or(Ask::Block(edit.lines.clone()));
        let likelihood = self.model.likelihood(&prompt.request(&ask), dedented(&edit.text).trim_end()).await;
        likelihood.map(|likelihood| likelihood.log_probability)
    }
}

fn origin(ask: &Ask) -> Origin {
    match ask {
        Ask::Rewrite => Origin::Line,
        Ask::InsertBefore | Ask::InsertAfter => Origin::Insertion,
        Ask::Block(_) => Origin::Block,
    }
}
