//! A user's turn in a chat, with all that they have put beside their words.

use divvy_analysis::named_paths;
use divvy_task_model::ChatMode;
use divvy_workspace::Files;
use itertools::Itertools;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prompt {
    /// `@path` in them attaches a file.
    pub words: String,
    /// Files of the workspace that the model is to see.
    pub files: Vec<String>,
    /// Other texts that it is to see, such as a command's output. Each says what it is.
    pub notes: Vec<String>,
    /// For this turn and the later ones. Without one, the chat stays as it is.
    pub mode: Option<ChatMode>,
}

impl Prompt {
    pub fn new(words: impl Into<String>) -> Self {
        Self { words: words.into(), ..Self::default() }
    }

    /// With each `@path` as a plain path, and among the files.
    pub(super) fn with_mentions(mut self, files: &Files) -> Self {
        let is_marked = |path: &String| files.exists(path) && self.words.contains(&format!("@{path}"));
        let bare = self.words.replace('@', " ");
        let words =
            bare.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ';', ':', '?', '!', ')']));
        let named = named_paths(&bare, files).into_iter().chain(words.map(str::to_owned));
        for path in named.filter(is_marked).collect::<Vec<_>>() {
            self.words = self.words.replace(&format!("@{path}"), &path);
            self.files.push(path);
        }

        let resolved = self.files.iter().flat_map(|path| files.resolve(path));
        self.files = resolved.filter(|path| !files.is_dir(path)).unique().collect();
        self
    }
}
