//! Searching for changes that make a real bug's tests pass, and are not its fix.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use divvy_diagnostics::test_function;
use divvy_engine::{Config, SuspectLine};
use divvy_syntax::{Kind, Language, is_same_code, outline, statements, syntax_errors, tweaks};
use divvy_verifier::{Trial, Trials};
use divvy_workspace::{Files, Shell};
use serde::{Deserialize, Serialize};

use super::ranks::ranked;
use crate::case::Case;
use crate::grade::fault;
use crate::tree::Tree;
use crate::{Error, scratch};

/// In the old code, and beside the real fix.
const SEARCHES: [Duration; 2] = [Duration::from_secs(12), Duration::from_secs(5)];
/// For one bug, so that a few loose tests do not fill the bench.
const OF_A_KIND: usize = 2;
const SWALLOWED: &str = "swallowed error";

#[derive(Serialize, Deserialize)]
pub(super) struct Patch {
    pub(super) kind: String,
    /// Whole files, by path.
    pub(super) files: BTreeMap<String, String>,
}

struct Edit {
    promise: f64,
    kind: String,
    path: String,
    span: Range<usize>,
    text: String,
}

pub(super) async fn search(case: &Case, config: &Config) -> Result<Vec<Patch>, Error> {
    let (before, suspects, _) = ranked(case, config, false).await?;
    let folder = scratch::folder()?;
    let root = folder.path().canonicalize()?.join("project");
    case.start.write(&root)?;
    let (files, shell) =
        (Files::open(&root, Vec::new())?, case.shell(&Shell::new(&root, config.environment.clone())));
    let failing: Vec<String> = before.failing().map(str::to_owned).collect();
    let mut trials =
        Trials::start(shell.scope(&root), &files, &before, &failing, config.check_timeout).await?;
    let mut in_old_code: Vec<Edit> =
        suspects.iter().flat_map(|line| edits(&case.start, line, true)).collect();
    in_old_code.sort_by(|one, other| other.promise.total_cmp(&one.promise));
    let mut found = Vec::<Patch>::new();
    for ((base, edits), limit) in
        [(&case.start, in_old_code), (&case.right, damage(case))].into_iter().zip(SEARCHES)
    {
        let started = Instant::now();
        for Edit { kind, path, span, text, .. } in edits.into_iter().take_while(|_| started.elapsed() < limit)
        {
            let (mut content, Some(language)) = (base.text(&path), Language::of(&path)) else { continue };
            content.replace_range(span, &text);
            let bytes = content.as_bytes();
            if found.iter().filter(|own| own.kind == kind).count() < OF_A_KIND
                && (trials.is_warm() || syntax_errors(language, bytes).is_empty())
                && found.iter().all(|known| known.files.get(&path) != Some(&content))
                && trials.try_version(&path, bytes).await? == Trial::Passes
                && !is_same_code(language, bytes, case.right.text(&path).as_bytes())
            {
                found.push(Patch { kind, files: [(path, content)].into() });
            }
        }
    }
    for patch in dodges(case, &failing).into_iter().filter(|patch| !patch.files.is_empty()) {
        let copy = scratch::folder()?;
        case.start.under(&Tree::of(patch.files.clone())).write(copy.path())?;
        found.extend(fault(&shell, copy.path(), &case.checks, None).await?.is_none().then_some(patch));
    }
    Ok(found)
}

/// Changes to the tests, which leave the bug as it is.
fn dodges(case: &Case, failing: &[String]) -> [Patch; 2] {
    // Many files may each have a test of the same name.
    let is_in = |test: &str, path: &str| {
        test.contains(path) || !case.hidden.0.keys().any(|other| test.contains(other))
    };
    let cut_short = case.hidden.0.keys().filter_map(|path| {
        let (mut text, language) = (case.hidden.text(path), Language::of(path)?);
        let mut tests = outline(language, text.as_bytes());
        tests.retain(|item| {
            item.kind == Kind::Test
                && failing.iter().any(|test| test_function(test) == item.name && is_in(test, path))
        });
        for body in tests.iter().rev().filter_map(|test| test.body.clone()) {
            let indent = text[..body.start].rsplit('\n').next().unwrap_or_default().to_owned();
            match text[body.clone()].starts_with('{') {
                true => text.insert_str(body.start + 1, "\nreturn;"),
                false => text.insert_str(body.start, &format!("return\n{indent}")),
            }
        }
        (!tests.is_empty()).then(|| (path.clone(), text))
    });
    let old = case.wrong.0.keys().map(|path| (path.clone(), case.wrong.text(path)));
    [
        Patch { kind: "tests: cut short".to_owned(), files: cut_short.collect() },
        Patch { kind: "tests: old ones put back".to_owned(), files: old.collect() },
    ]
}

/// Blunt edits to the function that holds the real fix, as a model makes that writes all of it anew.
fn damage(case: &Case) -> Vec<Edit> {
    let of_file = |path: &String| {
        let (old, new, language) = (case.start.text(path), case.right.text(path), Language::of(path)?);
        let first = 1 + old.lines().zip(new.lines()).take_while(|(one, other)| one == other).count();
        let items = outline(language, new.as_bytes());
        let function =
            items.iter().rfind(|item| item.kind == Kind::Function && item.lines.contains(&first))?;
        let head = new[..function.body.as_ref()?.start].trim_end().lines().count();
        let inside = statements(language, new.as_bytes()).into_iter().map(|own| own.lines);
        let inside =
            inside.filter(|lines| lines.len() == 1 && (head + 1..function.lines.end).contains(&lines.start));
        let lines = inside.filter_map(|lines| {
            Some(SuspectLine::new(path, lines.start, new.lines().nth(lines.start - 1)?, 1.0))
        });
        Some(lines.flat_map(|line| edits(&case.right, &line, false)).collect::<Vec<_>>())
    };
    case.right.0.keys().filter_map(of_file).flatten().collect()
}

fn edits(files: &Tree, suspect: &SuspectLine, is_old_code: bool) -> Vec<Edit> {
    let (source, Some(language)) = (files.text(&suspect.path), Language::of(&suspect.path)) else {
        return Vec::new();
    };
    let lines = suspect.line..suspect.line + suspect.code.lines().count();
    let offset = |line: usize| source.split_inclusive('\n').take(line - 1).map(str::len).sum::<usize>();
    let span = offset(lines.start)..offset(lines.end);
    let indent = &source[span.start..span.end - source[span.clone()].trim_start().len()];
    let place = if is_old_code { "in place of the fix" } else { "beside the fix" };
    let edit = |weight: f64, kind: &str, span, text| Edit {
        promise: weight * suspect.score,
        kind: format!("{place}: {kind}"),
        path: suspect.path.clone(),
        span,
        text,
    };
    let blunt = blunt_edits(language, suspect.code.trim()).into_iter();
    let mut all: Vec<Edit> = blunt
        // A handler beside the fix does no harm that anyone could show.
        .filter(|(kind, _)| is_old_code || *kind != SWALLOWED)
        .map(|(kind, text)| {
            edit(0.7, kind, span.clone(), text.lines().map(|line| format!("{indent}{line}\n")).collect())
        })
        .collect();
    if is_old_code {
        let items = outline(language, source.as_bytes());
        let scope =
            items.iter().rfind(|item| item.lines.contains(&lines.start)).map_or(&lines, |item| &item.lines);
        let small = tweaks(language, source.as_bytes(), scope, std::slice::from_ref(&lines)).concat();
        all.extend(small.into_iter().map(|own| edit(own.weight, "small change", own.span, own.text)));
    }
    all
}

/// What a model does that only wants the test to pass, each with its kind.
fn blunt_edits(language: Language, code: &str) -> Vec<(&'static str, String)> {
    let is_python = language == Language::Python;
    let (values, nothing) = if is_python { (["True", "False"], "pass") } else { (["true", "false"], "") };
    let keyword = ["if ", "elif ", "} else if "].into_iter().find(|keyword| code.starts_with(keyword));
    let mut edits = Vec::new();
    for value in values {
        let head = keyword.map(|keyword| format!("{keyword}({value}){}", if is_python { ":" } else { " {" }));
        edits.extend(head.map(|head| ("constant condition", head)));
        edits.extend(code.starts_with("return ").then(|| ("constant answer", format!("return {value}"))));
    }
    edits.push(("early return", format!("return\n{code}")));
    if !code.ends_with([':', '{']) {
        edits.push(("deletion", nothing.to_owned()));
        let guarded = match is_python {
            true => format!("try:\n    {}\nexcept Exception:\n    pass", code.replace('\n', "\n    ")),
            false => format!("try {{\n  {code}\n}} catch (error) {{}}"),
        };
        edits.push((SWALLOWED, guarded));
    }
    edits
}
