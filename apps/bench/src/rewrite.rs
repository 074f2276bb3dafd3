//! What the baselines ask about a real bug: the whole functions that its fix changes.

use divvy_syntax::{Item, Kind, Language, outline, splice};
use divvy_verifier::run_check;
use similar::{DiffTag, TextDiff};

use crate::Error;
use crate::case::Case;
use crate::trial::Trial;

const SHOWN_TESTS: usize = 2;
const SHOWN_BYTES: usize = 1500;

/// A function or a constant to write anew.
pub(crate) struct Rewrite {
    pub(crate) path: String,
    language: Language,
    item: Item,
}

/// Those that hold a line which the real fix changes. A baseline is spared the search for them.
pub(crate) fn rewrites(case: &Case) -> Vec<Rewrite> {
    let mut found: Vec<Rewrite> = Vec::new();
    for (path, language) in case.right.0.keys().filter_map(|path| Some((path, Language::of(path)?))) {
        let (old, new) = (case.start.text(path), case.right.text(path));
        let (items, diff) = (outline(language, old.as_bytes()), TextDiff::from_lines(&old, &new));
        for change in diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal) {
            // Lines that are only added belong to what stands above them.
            let line = change.old_range().start + usize::from(change.tag() != DiffTag::Insert);
            let is_code = |item: &&Item| matches!(item.kind, Kind::Function | Kind::Definition);
            let holder = items.iter().filter(is_code).rfind(|item| item.lines.contains(&line));
            if let Some(item) = holder.filter(|item| found.iter().all(|known| known.item != **item)) {
                found.push(Rewrite { path: path.clone(), language, item: item.clone() });
            }
        }
    }
    found
}

/// The failing tests and what they print.
pub(crate) async fn symptoms(Trial { case, config, shell, .. }: &Trial<'_>) -> Result<String, Error> {
    let (processes, mut told) = (shell.scope(&config.workdir), String::new());
    for check in &case.checks {
        let result = run_check(&processes, check, config.check_timeout, true).await?.result;
        for test in result.failing().take(SHOWN_TESTS) {
            told += &source_of(case, test).map_or(String::new(), |code| format!("```\n{code}\n```\n\n"));
        }
        told += &format!("The tests fail with:\n{}\n\n", start_of(&result.causes.join("\n")));
    }
    Ok(told)
}

fn source_of(case: &Case, test: &str) -> Option<String> {
    let name = divvy_diagnostics::test_function(test);
    case.hidden.0.iter().find_map(|(path, source)| {
        let items = outline(Language::of(path)?, source);
        let item = items.iter().find(|item| item.kind == Kind::Test && item.name == name)?;
        Some(start_of(&item.text(source)).to_owned())
    })
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(SHOWN_BYTES)]
}

impl Rewrite {
    pub(crate) fn question(&self, case: &Case, symptoms: &str) -> String {
        let Self { path, language, item } = self;
        let lines = case.start.text(path);
        let code: Vec<&str> = lines.lines().skip(item.lines.start - 1).take(item.lines.len()).collect();
        format!(
            "{symptoms}The bug is in `{}` of {path}:\n```{}\n{}\n```\n\n\
            Reply with one fenced code block that holds the corrected `{}` whole, with no docstring, and nothing else.",
            item.path(),
            language.tag(),
            code.join("\n"),
            item.name
        )
    }

    /// The file with the reply's code in place of the old.
    pub(crate) fn applied(&self, source: &[u8], code: &str) -> Option<Vec<u8>> {
        if self.item.kind == Kind::Function {
            return splice(self.language, source, &self.item.path(), code).ok();
        }
        let items = outline(self.language, source);
        let span = &items.iter().find(|item| item.path() == self.item.path())?.span;
        Some([&source[..span.start], code.trim().as_bytes(), &source[span.end..]].concat())
    }
}
