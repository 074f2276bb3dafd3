//! Choosing among the model's changes that pass: the smallest that it finds likely.

use divvy_task_model::Candidate;
use itertools::Itertools;

use crate::locate::source::Source;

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
pub(crate) struct Repair {
    pub(crate) candidate: Candidate,
    /// The whole file, without the change and with it.
    pub(crate) original: Vec<u8>,
    pub(crate) content: Vec<u8>,
    /// Why it won.
    pub(crate) reason: String,
    pub(crate) doubts: Vec<String>,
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
        let code = code.split_whitespace().join(" ");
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

#[cfg(test)]
mod tests {
    use divvy_task_model::Origin;

    use super::*;

    /// From each rival's size, suspicion, log-probability and votes: the number of the winner, and whether it is doubted.
    fn chosen(rivals: &[(usize, f64, Option<f64>, u32)]) -> (u8, bool) {
        let survivor = |(number, &(size, suspicion, log_probability, votes))| {
            let candidate = Candidate::new("a.py", 1, "old", "new", Origin::Line);
            Survivor { candidate, content: vec![number], size, suspicion, log_probability, votes }
        };
        let survivors: Vec<Survivor> = (0..).zip(rivals).map(survivor).collect();
        let repair = choose(&survivors, &[Source::new("a.py", b"old\n".to_vec()).unwrap()]).unwrap();
        (repair.content[0], !repair.doubts.is_empty())
    }

    #[test]
    fn the_likeliest_change_for_its_size_wins_and_a_close_rival_casts_a_doubt() {
        assert_eq!(chosen(&[(2, 1.0, Some(-9.0), 1), (2, 1.0, Some(-1.0), 1)]), (1, false));
        assert_eq!(chosen(&[(30, 1.0, Some(-1.0), 1), (2, 1.0, Some(-2.0), 1)]), (1, false));
        assert_eq!(chosen(&[(2, 0.01, Some(-1.0), 1), (2, 1.0, Some(-2.0), 1)]), (1, false));
        assert_eq!(chosen(&[(2, 1.0, None, 1), (2, 1.0, None, 3)]), (1, true));
        assert_eq!(chosen(&[(2, 1.0, None, 1), (2, 1.0, None, 1)]), (0, true));
    }
}
