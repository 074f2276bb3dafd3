//! What decides whether a tool is worth its place in a prompt.

use crate::ToolContext;

/// In a project with more sources than this, a model must look things up.
const FEW_SOURCES: usize = 8;

pub struct Situation<'a> {
    words: Vec<String>,
    paths: &'a [String],
    pub(crate) context: &'a ToolContext,
}

impl<'a> Situation<'a> {
    /// `paths` are the workspace's files, or a sample of them.
    pub fn new(task: &str, paths: &'a [String], context: &'a ToolContext) -> Self {
        let words = task.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self { words: words.map(str::to_lowercase).collect(), paths, context }
    }

    /// Whether the task has one of these words, which are in lower case, or its plural.
    pub fn speaks_of(&self, words: &[&str]) -> bool {
        self.words
            .iter()
            .any(|word| words.contains(&word.as_str()) || words.contains(&word.trim_end_matches('s')))
    }

    pub fn has_file(&self, endings: &[&str]) -> bool {
        self.paths.iter().any(|path| endings.iter().any(|ending| path.ends_with(ending)))
    }

    pub(crate) fn has_much_code(&self) -> bool {
        self.paths.iter().filter(|path| divvy_syntax::is_source(path)).count() > FEW_SOURCES
    }

    pub(crate) fn is_about_git(&self) -> bool {
        self.speaks_of(&[
            "git",
            "commit",
            "committed",
            "uncommitted",
            "staged",
            "branch",
            "history",
            "regression",
            "diff",
        ]) && divvy_workspace::is_repository(self.context.workspace())
    }
}
