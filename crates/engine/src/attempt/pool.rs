//! The drafts of each target that are not tried yet.

use std::collections::{HashMap, HashSet, VecDeque};

use divvy_task_model::{NodeStatus, Question};

use crate::run::{Run, lock};

/// By path and target.
pub(crate) type Pool = HashMap<(String, String), Stock>;

/// Whether the leaf's last attempt has failed, and left drafts that are not tried yet.
pub(crate) fn has_spares(run: &Run, index: usize) -> bool {
    let has_failed = run.read(|state| state.tree[index].status == NodeStatus::Pending);
    has_failed
        && lock(&run.pool)
            .values_mut()
            .any(|stock| stock.drawn_by.take_if(|leaf| *leaf == index).is_some() && !stock.spares.is_empty())
}

/// The target, in a pool, of a leaf that writes this file whole.
pub(super) fn whole_file(index: usize, source: &[u8]) -> String {
    format!("{index} {}", divvy_workspace::hash(source))
}

pub(super) fn holds_spares(run: &Run, path: &str, target: &str) -> bool {
    lock(&run.pool).get(&(path.to_owned(), target.to_owned())).is_some_and(|stock| !stock.spares.is_empty())
}

/// What was drafted before a person spoke cannot have heeded them.
pub(super) fn drop_spares(run: &Run, index: usize) {
    lock(&run.pool)
        .values_mut()
        .filter(|stock| stock.drawn_by == Some(index))
        .for_each(|stock| stock.spares.clear());
}

#[derive(Clone)]
pub(super) struct Candidate {
    /// The whole file as it was then, with the draft in it.
    pub(super) content: Vec<u8>,
    pub(super) question: Question,
}

#[derive(Default)]
pub(crate) struct Stock {
    pub(super) spares: VecDeque<Candidate>,
    /// The leaf whose latest attempt has used it.
    pub(super) drawn_by: Option<usize>,
    seen: HashSet<Vec<u8>>,
    drawn: usize,
}

impl Stock {
    pub(super) fn is_fresh(&self) -> bool {
        self.drawn == 0
    }

    /// Takes what is new among the usable drafts of `asked` replies. `source` is the file without them.
    pub(super) fn receive(&mut self, asked: usize, drafts: &[Candidate], source: &[u8]) {
        let new: Vec<_> = drafts
            .iter()
            .filter(|draft| draft.content != source && self.seen.insert(own_lines(&draft.content, source)))
            .cloned()
            .collect();
        self.drawn += asked;
        self.spares.extend(new);
    }
}

/// What tells one draft from another, whatever else has changed in the file: its lines, without blanks and comments.
fn own_lines(content: &[u8], source: &[u8]) -> Vec<u8> {
    let [new, old] = [content, source].map(|text| text.split(|&byte| byte == b'\n').collect::<Vec<_>>());
    let start = new.iter().zip(&old).take_while(|(new, old)| new == old).count();
    let end = new[start..].iter().rev().zip(old.iter().rev()).take_while(|(new, old)| new == old).count();
    let is_code = |line: &[u8]| !line.is_empty() && !line.starts_with(b"# ") && !line.starts_with(b"//");
    new[start..new.len() - end]
        .iter()
        .copied()
        .filter(|line| is_code(line.trim_ascii()))
        .collect::<Vec<_>>()
        .join(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_dropped_whatever_its_comments_and_surroundings() {
        let draft = |code: &str| Candidate { content: code.into(), question: Question::Plain };
        let mut stock = Stock::default();
        stock.receive(1, &[draft("a\nnew\nz")], b"a\nold\nz");
        stock.receive(2, &[draft("b\n# why\n\nnew\nz"), draft("b\nother\nz")], b"b\nold\nz");
        assert!(
            stock.spares.iter().map(|spare| &spare.content).eq([b"a\nnew\nz".as_slice(), b"b\nother\nz"])
        );
    }
}
