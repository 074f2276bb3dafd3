//! The drafts of each target that are not tried yet.

use std::collections::{HashMap, HashSet, VecDeque};

use divvy_task_model::Question;
use parking_lot::Mutex;

/// By path and target.
#[derive(Default)]
pub(super) struct Spares(Mutex<HashMap<(String, String), Candidates>>);

impl Spares {
    pub(super) fn with<T>(&self, path: &str, target: String, look: impl FnOnce(&mut Candidates) -> T) -> T {
        look(self.0.lock().entry((path.to_owned(), target)).or_default())
    }

    pub(super) fn holds(&self, path: &str, target: String) -> bool {
        self.with(path, target, |candidates| !candidates.spares.is_empty())
    }

    /// Whether the leaf's last attempt has left drafts that are not tried yet. It says so once.
    pub(super) fn are_left_by(&self, task: &str) -> bool {
        self.0.lock().values_mut().any(|candidates| {
            candidates.drawn_by.take_if(|leaf| leaf == task).is_some() && !candidates.spares.is_empty()
        })
    }

    pub(super) fn drop_those_of(&self, task: &str) {
        let mut all = self.0.lock();
        all.values_mut()
            .filter(|candidates| candidates.drawn_by.as_deref() == Some(task))
            .for_each(|own| own.spares.clear());
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }
}

/// The target of a leaf that writes this file whole.
pub(super) fn whole_file(task: &str, source: &[u8]) -> String {
    format!("{task} {}", divvy_workspace::hash(source))
}

#[derive(Clone)]
pub(super) struct Candidate {
    /// The whole file as it was then, with the draft in it.
    pub(super) content: Vec<u8>,
    pub(super) question: Question,
}

#[derive(Default)]
pub(super) struct Candidates {
    pub(super) spares: VecDeque<Candidate>,
    /// The leaf whose latest attempt has used it.
    pub(super) drawn_by: Option<String>,
    seen: HashSet<Vec<u8>>,
    drawn: usize,
}

impl Candidates {
    pub(super) fn is_fresh(&self) -> bool {
        self.drawn == 0
    }

    /// Takes what is new among the usable drafts of `asked` replies. `source` is the file without them.
    pub(super) fn receive(&mut self, asked: usize, drafts: &[Candidate], source: &[u8]) {
        let is_new = |draft: &&Candidate| {
            draft.content != source && self.seen.insert(own_lines(&draft.content, source))
        };
        self.spares.extend(drafts.iter().filter(is_new).cloned());
        self.drawn += asked;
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
        let mut candidates = Candidates::default();
        candidates.receive(1, &[draft("a\nnew\nz")], b"a\nold\nz");
        candidates.receive(2, &[draft("b\n# why\n\nnew\nz"), draft("b\nother\nz")], b"b\nold\nz");
        assert!(
            candidates
                .spares
                .iter()
                .map(|spare| &spare.content)
                .eq([b"a\nnew\nz".as_slice(), b"b\nother\nz"])
        );
    }
}
