//! Telling what a model meant to change from what its commands changed by the way.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::scan::is_built;

/// The words of a text that could name a file or a folder. Each part of a path is one.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_break = |c: char| c.is_whitespace() || "/\\\"'`<>|&;:,=()".contains(c) || c > '\u{2e80}';
    text.split(is_break).map(|word| word.trim_end_matches(['.', '!', '?'])).filter(|word| !word.is_empty())
}

/// A file that differs, and that no file tool has written.
pub(crate) struct Effect<'a> {
    pub(crate) path: &'a str,
    /// Where its two versions are, if there are any.
    pub(crate) old: Option<&'a Path>,
    pub(crate) new: Option<&'a Path>,
    /// Git ignores it, and does not track it.
    pub(crate) is_ignored: bool,
    pub(crate) has_same_content: bool,
}

impl Effect<'_> {
    /// From the words of the `commands` that changed it, and those of the goal and the plan.
    pub(crate) fn is_meant(&self, commands: &BTreeSet<String>, goal: &BTreeSet<String>) -> bool {
        let name = self.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let names = |words: &BTreeSet<String>| self::words(name).all(|word| words.contains(word));
        let is_binary = self.old.into_iter().chain(self.new).any(is_binary);
        match (self.old, self.new) {
            (None, Some(new)) if is_built(new) => false,
            (Some(_), Some(_)) if self.has_same_content => !self.is_ignored || names(commands),
            (Some(old), Some(_)) if is_binary || is_built(old) => names(goal),
            _ if self.is_ignored => !is_binary && names(commands),
            (Some(_), None) if is_binary => {
                let by_pattern = name
                    .rsplit_once('.')
                    .is_some_and(|(_, ending)| commands.contains(&format!("*.{ending}")));
                names(goal) || by_pattern || self.path.split('/').any(|part| commands.contains(part))
            }
            _ => true,
        }
    }
}

fn is_binary(file: &Path) -> bool {
    let mut start = Vec::new();
    _ = File::open(file).and_then(|file| file.take(8000).read_to_end(&mut start));
    crate::as_utf8(start).contains(&0)
}

/// SQLite keeps part of a database in files beside it, which are worthless or harmful without it.
pub(crate) fn database_of(path: &str) -> Option<&str> {
    ["-wal", "-shm", "-journal"].into_iter().find_map(|ending| path.strip_suffix(ending))
}
