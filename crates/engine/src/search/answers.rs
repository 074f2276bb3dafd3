//! Comparing drafts in a language that has no probe: the project's own tests call each on varied inputs.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use divvy_syntax::{Language, call_label, with_varied_calls};
use divvy_verifier::{Comparison, scratch_folder};

use crate::context::briefing::brief;
use crate::error::Flow;
use crate::search::leaf::Leaf;
use crate::search::targets::DraftTarget;

/// A draft may never end on a new input. What it has logged by then still counts.
const LIMIT: Duration = Duration::from_secs(20);
const SHOWN: usize = 120;

/// By the text of the call. One that failed has no answer.
type Answers = BTreeMap<String, String>;

/// Runs versions of one function, and remembers what each answered.
pub(super) struct AnswerTable<'a> {
    leaf: &'a Leaf<'a>,
    target: &'a DraftTarget,
    known: Vec<(Vec<u8>, Answers)>,
}

impl<'a> AnswerTable<'a> {
    pub(super) fn new(leaf: &'a Leaf<'a>, target: &'a DraftTarget) -> Self {
        Self { leaf, target, known: Vec::new() }
    }

    /// `None` if the function cannot be tried on other inputs, or answers differently each time.
    pub(super) async fn compare(&mut self, versions: &[&[u8]]) -> Flow<Option<Comparison>> {
        if self.known.is_empty() {
            let first = self.run(versions[0]).await?;
            if first.is_empty() || first != self.run(versions[0]).await? {
                return Ok(None);
            }
            self.known.push((versions[0].to_vec(), first));
        }
        let mut table = Vec::new();
        for &version in versions {
            if self.known.iter().all(|(known, _)| known != version) {
                self.known.push((version.to_vec(), self.run(version).await?));
            }
            table.extend(self.known.iter().find(|(known, _)| known == version).map(|(_, own)| own.clone()));
        }
        Ok(vote(&table))
    }

    async fn run(&self, version: &[u8]) -> Flow<Answers> {
        let (Leaf { files, checker, index, workdir, copy, .. }, target) = (self.leaf, self.target);
        let code = String::from_utf8_lossy(version);
        let is_harmless =
            |language: &Language| !language.conventions().effects.iter().any(|effect| code.contains(effect));
        if Language::of(&target.path).filter(is_harmless).is_none() {
            return Ok(Answers::new());
        }
        let processes = workdir.shell.scope(&copy.root);
        let folder = scratch_folder(&processes)?;
        let log = folder.path().join("answers.txt");
        std::fs::write(&log, "")?;
        let (mut restorer, mut calls) = (Restorer(self.leaf, Vec::new()), Vec::new());
        restorer.write(&target.path, version)?;
        let name = target.name().rsplit('.').next().unwrap_or_default();
        for path in &target.test_files {
            let source = files.read(path).unwrap_or_default();
            let varied = Language::of(path)
                .and_then(|language| with_varied_calls(language, &source, name, &log.to_string_lossy()));
            if let Some(varied) = varied {
                restorer.write(path, &varied.source)?;
                calls.extend(varied.calls);
            }
        }
        for check in brief(checker, *index, files).checks.iter().filter(|_| !calls.is_empty()) {
            processes.run(check, LIMIT).await?;
        }
        let logged = String::from_utf8_lossy(&std::fs::read(log)?).into_owned();
        let answers: BTreeMap<&str, &str> = logged.lines().filter_map(|line| line.split_once(' ')).collect();
        let answered = |call: String| Some((call.clone(), (*answers.get(&*call_label(&call))?).to_owned()));
        Ok(calls.into_iter().filter_map(answered).collect())
    }
}

/// Puts files back as they were, also when the comparison is cut short.
struct Restorer<'a>(&'a Leaf<'a>, Vec<(String, Vec<u8>)>);

impl Restorer<'_> {
    fn write(&mut self, path: &str, content: &[u8]) -> io::Result<()> {
        self.1.push((path.to_owned(), self.0.files.read(path).map_err(io::Error::other)?));
        self.0.files.write(path, content).map_err(io::Error::other)
    }
}

impl Drop for Restorer<'_> {
    fn drop(&mut self) {
        // Should this fail, the review refuses the changed tests.
        self.1.iter().rev().for_each(|(path, content)| _ = self.0.files.write(path, content));
    }
}

fn vote(table: &[Answers]) -> Option<Comparison> {
    let agreeing = |own: &Answers| -> usize {
        let with =
            |other: &Answers| own.iter().filter(|(call, answer)| other.get(*call) == Some(answer)).count();
        table.iter().map(with).sum()
    };
    let (best, own) = table.iter().enumerate().rev().max_by_key(|(_, own)| agreeing(own))?;
    let short = |text: &str| text[..text.floor_char_boundary(SHOWN)].to_owned();
    let differences = own.iter().filter_map(|(call, answer)| {
        Some((call, answer, table.iter().filter_map(|other| other.get(call)).find(|other| *other != answer)?))
    });
    let difference = differences.min_by_key(|(call, ..)| call.len()).map(|(call, own, other)| {
        format!(
            "{} gives {}, but {} in another draft that also passes",
            short(call),
            short(own),
            short(other)
        )
    });
    Some(Comparison { best, difference })
}
