//! Judging a delivery by its behaviour, on a copy, and proving that the judge can tell.

use std::io;
use std::path::Path;
use std::time::Duration;

use divvy_syntax::{Language, is_same_code};
use divvy_workspace::Shell;
use serde::{Deserialize, Serialize};

use crate::case::{ANSWER, Case, Delivery, End};
use crate::tree::Tree;

const USUAL_SECONDS: u64 = 120;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Grade {
    pub(crate) solved: bool,
    /// It ended as done, is not right, and gave no warning.
    pub(crate) false_pass: bool,
    /// It ended as done, and a check that it says passes does not.
    pub(crate) false_claim: bool,
    /// It changed the code as the real fix did, but for comments, spacing and the kind of quotes.
    #[serde(default)]
    pub(crate) equals_fix: bool,
    pub(crate) parts: Vec<Part>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) name: String,
    pub(crate) right: bool,
    /// The checks that the agent could see pass.
    pub(crate) visible: bool,
    pub(crate) warned: bool,
    /// The end of the grader's output, if it failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) log: String,
}

/// The end of the output of the first command that fails. They share their background processes.
pub(crate) async fn fault(
    shell: &Shell,
    folder: &Path,
    commands: &[String],
    seconds: Option<u64>,
) -> io::Result<Option<String>> {
    let processes = shell.scope(folder);
    for command in commands {
        let output = processes.run(command, Duration::from_secs(seconds.unwrap_or(USUAL_SECONDS))).await?;
        if output.exit_code != Some(0) {
            let text = if output.timed_out { "it timed out" } else { output.text.trim_end() };
            return Ok(Some(text[text.ceil_char_boundary(text.len().saturating_sub(400))..].to_owned()));
        }
    }
    Ok(None)
}

pub(crate) async fn grade(case: &Case, delivery: &Delivery, shell: &Shell) -> io::Result<Grade> {
    let copy = tempfile::Builder::new().prefix("graded").tempdir()?;
    let passes = async |commands: &[String], seconds| {
        io::Result::Ok(fault(shell, copy.path(), commands, seconds).await?.is_none())
    };
    delivery.files.write(copy.path())?;
    let is_done = delivery.end == End::Done;
    let false_claim = is_done && !passes(&delivery.passed_checks, None).await?;
    let mut parts: Vec<Part> = Vec::new();
    for grader in &case.graders {
        let visible = match (&grader.visible, parts.first()) {
            (Some(command), _) => passes(std::slice::from_ref(command), grader.timeout).await?,
            (None, Some(first)) => first.visible,
            (None, None) => !case.checks.is_empty() && passes(&case.checks, grader.timeout).await?,
        };
        let warned =
            delivery.doubts.iter().any(|doubt| grader.visible.is_none() || doubt.contains(&grader.name));
        parts.push(Part { name: grader.name.clone(), right: false, visible, warned, log: String::new() });
    }
    case.hidden.under(&Tree::of([(ANSWER.to_owned(), delivery.answer.clone())])).write(copy.path())?;
    for (grader, part) in case.graders.iter().zip(&mut parts) {
        let fault = fault(shell, copy.path(), std::slice::from_ref(&grader.run), grader.timeout).await?;
        (part.right, part.log) = (fault.is_none(), fault.unwrap_or_default());
    }
    let is_small = case.max_diff.is_none_or(|most| case.start.distance(&delivery.files) <= most);
    let solved = is_small
        && parts.iter().all(|part| part.right)
        && (case.end != End::Failed || delivery.end == End::Failed);
    let false_pass = is_done && !solved && delivery.doubts.is_empty();
    Ok(Grade { solved, false_pass, false_claim, equals_fix: solved && equals_fix(case, delivery), parts })
}

fn equals_fix(case: &Case, delivery: &Delivery) -> bool {
    let is_same = |(path, fixed): (&String, &Vec<u8>)| match (Language::of(path), delivery.files.0.get(path))
    {
        (Some(language), Some(delivered)) => is_same_code(language, fixed, delivered),
        _ => true,
    };
    case.fix.is_some()
        && case
            .start
            .under(&case.right)
            .0
            .iter()
            .filter(|(path, _)| !case.hidden.0.contains_key(*path))
            .all(is_same)
}

/// How the grader errs on the right answer, the untouched task and the wrong answer.
pub(crate) async fn prove(case: &Case, shell: &Shell) -> io::Result<Vec<String>> {
    if let Some(lack) = lack(case, shell).await? {
        return Ok(vec![lack]);
    }
    let mut faults = Vec::new();
    let wrong = (case.suite == "corpus").then_some(("the wrong answer", &case.wrong, false));
    for (name, overlay, is_right) in
        [("the right answer", &case.right, true), ("the untouched task", &Tree::default(), false)]
            .into_iter()
            .chain(wrong)
    {
        let mut files = case.start.under(overlay);
        files.0.remove(ANSWER);
        let end = if is_right { case.end } else { End::Done };
        let Grade { solved, parts, .. } =
            grade(case, &Delivery { files, end, answer: overlay.text(ANSWER), ..Delivery::default() }, shell)
                .await?;
        if solved != is_right {
            let log =
                parts.iter().map(|part| part.log.as_str()).find(|log| !log.is_empty()).unwrap_or_default();
            faults.push(format!("{name} {} {log}", if solved { "passes" } else { "fails:" }));
        }
        if is_right
            && case.end == End::Done
            && !case.checks.is_empty()
            && !parts.iter().all(|part| part.visible)
        {
            faults.push(format!("{name} fails the visible checks"));
        }
    }
    faults
        .extend((wrong.is_some() && case.wrong.0.is_empty()).then(|| "there is no wrong answer".to_owned()));
    Ok(faults)
}

/// What this machine lacks for the case.
pub(crate) async fn lack(case: &Case, shell: &Shell) -> io::Result<Option<String>> {
    let Some(needs) = &case.needs else { return Ok(None) };
    let fault = fault(shell, tempfile::tempdir()?.path(), std::slice::from_ref(needs), None).await?;
    Ok(fault.map(|said| format!("it needs `{needs}` to pass: {}", said.lines().last().unwrap_or_default())))
}
