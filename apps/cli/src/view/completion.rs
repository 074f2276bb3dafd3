//! What Tab completes: a command at the start of the line, and a path after `@`, `/add` or `/drop`.

use std::path::PathBuf;

use itertools::Itertools;
use rustyline::completion::Completer;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

use super::terminal::clean;

#[derive(Clone)]
pub(super) struct Completion {
    pub(super) commands: Vec<&'static str>,
    pub(super) workdir: PathBuf,
}

impl Completion {
    fn paths(&self, begun: &str) -> Vec<String> {
        let (folder, start) = begun.split_at(begun.rfind('/').map_or(0, |at| at + 1));
        let entries = std::fs::read_dir(self.workdir.join(folder)).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path().is_dir())))
            .filter(|(name, _)| name.starts_with(start) && name.starts_with('.') == start.starts_with('.'))
            .map(|(name, is_folder)| clean(&format!("{folder}{name}{}", if is_folder { "/" } else { "" })))
            .sorted()
            .collect()
    }
}

impl Completer for Completion {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let word = line[..at].rsplit(char::is_whitespace).next().unwrap_or_default();
        let commands = self
            .commands
            .iter()
            .filter(|command| word.len() == at && word.starts_with('/') && command.starts_with(word));
        let takes_paths = ["/add ", "/drop "].iter().any(|command| line[..at].starts_with(command));
        Ok(match word.strip_prefix('@').or(takes_paths.then_some(word)) {
            Some(begun) => (at - begun.len(), self.paths(begun)),
            None => (0, commands.map(|command| command.to_string()).collect()),
        })
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}
impl Validator for Completion {}
impl Helper for Completion {}
