//! What a leaf may not change: protected files, and the tests that were there before.

use divvy_syntax::{Kind, Language, outline};
use divvy_task_model::{Author, FileChange, Node, Version};
use globset::{GlobBuilder, GlobSet};

use crate::run::Run;
use crate::{Config, EngineError};

pub(crate) struct Protection(GlobSet);

impl Protection {
    /// A glob without a slash matches at any depth, and a folder holds all that is under it.
    pub(crate) fn new(config: &Config) -> Result<Self, EngineError> {
        let globs = config.protect.iter().flat_map(|glob| {
            let glob = glob.trim().trim_start_matches("./").trim_end_matches('/');
            let anywhere = if glob.contains('/') { "" } else { "**/" };
            ["", "/**"].map(|inside| {
                GlobBuilder::new(&format!("{anywhere}{glob}{inside}")).literal_separator(true).build()
            })
        });
        let set = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        set.map(Self).map_err(|error| {
            EngineError::new(format!("--protect: {error}"), "write a glob such as `tests/**` or `*.lock`")
        })
    }

    pub(super) fn objection(&self, run: &Run, node: &Node, changes: &[FileChange]) -> Option<String> {
        changes.iter().find_map(|change| {
            let path = &change.path;
            if self.0.is_match(path) {
                return Some(format!("{path} is protected (--protect), and must not be changed"));
            }
            let is_asked_for = node.author == Author::User && node.task.outputs.contains(path) && divvy_verifier::is_test_path(path);
            let test = altered_test(run, change).filter(|_| !run.config().allow_test_edits && !is_asked_for)?;
            Some(format!("the test `{test}` in {path} was changed or removed; leave tests as they are (--allow-test-edits)"))
        })
    }
}

/// A test that the session itself wrote is its own to change.
fn altered_test(run: &Run, change: &FileChange) -> Option<String> {
    let language = Language::of(&change.path)?;
    let original = run.read(|state| state.changes.get(&change.path).unwrap_or(change).before.clone());
    let tests = |version: &Option<Version>| -> Vec<(String, String)> {
        let source =
            version.as_ref().and_then(|version| run.store.get(&version.hash).ok()).unwrap_or_default();
        let items = outline(language, &source).into_iter().filter(|item| item.kind == Kind::Test);
        items.map(|item| (item.name.clone(), item.text(&source).split_whitespace().collect())).collect()
    };
    let (old, new) = (tests(&original), tests(&change.after));
    old.into_iter().find(|test| !new.contains(test)).map(|(name, _)| name)
}
