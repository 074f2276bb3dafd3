//! Which question to put to the model next: the one that promises the most for the time that it takes.

use std::ops::Range;

use crate::locate::ranking::Suspect;
use crate::locate::source::Source;

/// A question that has been put is worth this share the next time.
const REPEATED: f64 = 0.35;
/// So is a region, for each question about it that brought nothing.
const TIRED: f64 = 0.96;
/// Reading a line of a new region costs about this share of a question. The next few questions share that.
const READING: f64 = 0.02;
const MAX_BLOCK: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Ask {
    /// The statement is quoted, and the model writes it anew.
    Rewrite,
    InsertBefore,
    InsertAfter,
    /// These lines around the statement are quoted, and the model writes them anew.
    Block(Range<usize>),
}

#[derive(Debug, Clone)]
pub(crate) struct Question {
    /// The number of its suspect.
    pub(crate) suspect: usize,
    pub(crate) ask: Ask,
    /// How often it has been put.
    pub(crate) round: u32,
    worth: f64,
}

pub(crate) struct Agenda {
    questions: Vec<Question>,
    /// The file and region that the model has just read.
    read: Option<(usize, Range<usize>)>,
}

impl Agenda {
    pub(crate) fn new(sources: &[Source], suspects: &[Suspect]) -> Self {
        let mut questions: Vec<Question> = Vec::new();
        for (number, suspect) in suspects.iter().enumerate() {
            for (ask, worth) in asks(&sources[suspect.file], suspect) {
                let is_same =
                    |known: &Question| known.ask == ask && suspects[known.suspect].file == suspect.file;
                if !matches!(ask, Ask::Block(_)) || !questions.iter().any(is_same) {
                    questions.push(Question { suspect: number, ask, round: 0, worth });
                }
            }
        }
        Self { questions, read: None }
    }

    /// The best of those that are `wanted`, and worth at least `floor`.
    pub(crate) fn next(
        &mut self,
        suspects: &[Suspect],
        floor: f64,
        wanted: impl Fn(&Question) -> bool,
    ) -> Option<Question> {
        let place = |question: &Question| {
            (suspects[question.suspect].file, suspects[question.suspect].region.clone())
        };
        let promise = |question: &Question| question.worth * suspects[question.suspect].score;
        let value = |question: &Question| match place(question) {
            place if self.read.as_ref() == Some(&place) => promise(question),
            (_, region) => promise(question) / (1.0 + READING * region.len().min(40) as f64),
        };
        let open = self
            .questions
            .iter()
            .enumerate()
            .filter(|(_, question)| promise(question) >= floor && wanted(question));
        let (best, _) = open.rev().max_by(|(_, one), (_, other)| value(one).total_cmp(&value(other)))?;
        let chosen = self.questions[best].clone();
        self.read = Some(place(&chosen));
        for question in self.questions.iter_mut().filter(|question| place(question) == place(&chosen)) {
            question.worth *= TIRED;
        }
        self.questions[best].worth *= REPEATED;
        self.questions[best].round += 1;
        Some(chosen)
    }
}

/// Each with its worth: how often such a question brings a fix, for its cost. A block comes only after its lines.
fn asks(source: &Source, Suspect { statement, region, .. }: &Suspect) -> Vec<(Ask, f64)> {
    let lines = &statement.lines;
    let mut asks = vec![(Ask::Rewrite, 1.0)];
    let next = source.statements.iter().find(|other| other.lines.start >= lines.end);
    let ends_block =
        next.is_none_or(|next| source.indent(next.lines.start).len() < source.indent(lines.start).len());
    let leaves = source
        .tokens(lines)
        .next()
        .is_some_and(|first| ["return", "raise", "throw"].contains(&first.text.as_str()));
    asks.extend(statement.is_start.then_some((Ask::InsertBefore, 0.45)));
    asks.extend((statement.is_start && ends_block && !leaves).then_some((Ask::InsertAfter, 0.45)));
    let around = source.statements.iter().map(|other| &other.whole_lines).filter(|whole| {
        (2..=MAX_BLOCK).contains(&whole.len())
            && *whole != lines
            && whole.contains(&lines.start)
            && whole.start >= region.start
    });
    let neighbours = next
        .filter(|next| !ends_block && next.whole_lines.len() < MAX_BLOCK / 2)
        .map(|next| lines.start..next.whole_lines.end);
    asks.extend(
        around.min_by_key(|whole| whole.len()).cloned().or(neighbours).map(|block| (Ask::Block(block), 0.25)),
    );
    asks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_likeliest_line_comes_first_and_no_question_is_put_for_ever() {
        let source = Source::new("a.py", b"def f(a):\n    b = a + 1\n    return b\n".to_vec()).unwrap();
        let suspect = |(line, score)| {
            let statement = source.statements.iter().find(|own| own.lines.start == line).unwrap().clone();
            Suspect { file: 0, statement, region: 1..4, score }
        };
        let suspects = [(2, 0.5), (3, 1.0)].map(suspect);
        let mut agenda = Agenda::new(&[source], &suspects);
        let questions = std::iter::from_fn(|| agenda.next(&suspects, 0.03, |_| true));
        let asked: Vec<_> = questions.take(100).map(|own| (own.suspect, own.ask, own.round)).collect();
        assert_eq!(
            asked[..4],
            [(1, Ask::Rewrite, 0), (0, Ask::Rewrite, 0), (1, Ask::InsertBefore, 0), (1, Ask::Rewrite, 1)]
        );
        // Nothing after a `return` would run.
        assert!(asked.len() < 20 && asked.iter().all(|(_, ask, _)| *ask != Ask::InsertAfter), "{asked:?}");
    }
}
