//! Choosing among the model's changes that pass: the smallest that it finds likely.

use divvy_task_model::Candidate;

use crate::source::Source;

/// A change above this log-probability ends the search.
const LIKELY: f64 = -7.0;
/// Stands in for that where the model cannot say.
const WRITTEN: f64 = -4.0;
const COST_OF_A_TOKEN: f64 = 0.25;
/// A rival within this of the best one is worth telling of.
const CLOSE: f64 = 3.0;

/// A change that the model wrote, and that passes.
#[derive(Debug, Clone)]
pub(crate) struct Survivor {
    pub(crate) candidate: Candidate,
    pub(crate) content: Vec<u8>,
    /// Tokens added and removed.
    pub(crate) size: usize,
    /// Of its line, as the search began.
    pub(crate) suspicion: f64,
    pub(crate) log_probability: Option<f64>,
    /// How often the model wrote it.
    pub(crate) votes: u32,
}

/// The change that the search settles on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Repair {
    pub candidate: Candidate,
    /// The whole file, without the change and with it.
    pub original: Vec<u8>,
    pub content: Vec<u8>,
    /// Why it won.
    pub reason: String,
    pub doubts: Vec<String>,
}

impl Survivor {
    fn likelihood(&self) -> f64 {
        self.log_probability.unwrap_or(WRITTEN + f64::from(self.votes).ln())
    }

    pub(crate) fn is_likely(&self) -> bool {
        self.likelihood() >= LIKELY
    }

    fn merit(&self) -> f64 {
        self.likelihood() + self.suspicion.ln() - COST_OF_A_TOKEN * self.size as f64
    }
}

pub(crate) fn best(survivors: &[Survivor]) -> Option<&Survivor> {
    survivors.iter().rev().max_by(|one, other| one.merit().total_cmp(&other.merit()))
}

pub(crate) fn choose(survivors: &[Survivor], sources: &[Source]) -> Option<Repair> {
    let best = best(survivors)?;
    let Candidate { path, line, .. } = &best.candidate;
    let rivals: Vec<Survivor> =
        survivors.iter().filter(|other| other.content != best.content).cloned().collect();
    let mut doubts = Vec::new();
    if let Some(rival) = self::best(&rivals).filter(|rival| rival.merit() > best.merit() - CLOSE) {
        let Candidate { path: other, line: at, code, .. } = &rival.candidate;
        let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
        doubts.push(format!(
            "the tests do not tell the change at {path}:{line} from another, at {other}:{at}: `{code}`"
        ));
    }
    let rank = match rivals.len() {
        0 => "no other change passed".to_owned(),
        count => format!("of the {} changes that passed, it is the likeliest for its size", count + 1),
    };
    let original = sources.iter().find(|source| source.path == *path)?.bytes.clone();
    Some(Repair {
        candidate: best.candidate.clone(),
        original,
        content: best.content.clone(),
        reason: format!("the model wrote it, and {rank}"),
        doubts,
    })
}
