//! The function in which a traceback ends.

use std::path::Path;

use divvy_analysis::Index;
use divvy_diagnostics::traceback_in;
use divvy_syntax::{Kind, Language};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;
use itertools::Itertools;

const MAX_BYTES: usize = 12 << 10;

pub struct FailingFunction {
    pub path: String,
    pub name: String,
    /// All of its lines, under their place.
    pub text: String,
}

/// `None` where it ends in a test, as a failed assertion does.
pub fn failing_function(
    workspace: &Path,
    index: &Index,
    files: &Files,
    log: &str,
) -> Option<FailingFunction> {
    let log = log.replace(&format!("{}/", workspace.display()), "");
    let (path, line) = traceback_in(&log)
        .into_iter()
        .find(|(path, _)| files.exists(path))
        .filter(|(path, _)| !is_test_path(path))?;
    let source = files.read_text(&path).ok()?;
    let items = index.outline(Language::of(&path)?, source.as_bytes());
    let function = items.iter().rfind(|item| item.kind == Kind::Function && item.lines.contains(&line))?;
    let (first, count) = (function.lines.start, function.lines.len());
    let code = source.lines().skip(first - 1).take(count).join("\n");
    let text = format!("{path}:{first}-{}\n```\n{code}\n```", first + count - 1);
    (text.len() <= MAX_BYTES).then(|| FailingFunction { path, name: function.path(), text })
}
