//! A chat's `/commit`: its files, and a message in the style of the repository's own.

use std::path::Path;

use divvy_engine::{FileChange, Standing, State};
use divvy_workspace::{commit, git_log, is_in_history};
use itertools::Itertools;

use super::Chat;
use crate::Error;

const SUBJECT_CHARS: usize = 72;
/// The style is that of so many of the latest commits.
const SAMPLED: usize = 30;

/// A request, the session that holds its files' contents, and its changes.
type Work = (String, String, Vec<FileChange>);

impl Chat {
    /// Only the files that the chat has changed, or the run before it.
    pub(super) fn commit(&self, state: &State, message: &str) -> Result<String, Error> {
        let (workdir, works) = (self.settings.workdir(), self.uncommitted(state));
        let changes = works.iter().flat_map(|(.., changes)| changes);
        let paths = changes.map(|change| change.path.clone()).sorted().dedup().collect_vec();
        let mut requests =
            works.iter().map(|(request, ..)| request.trim().lines().next().unwrap_or_default());
        let of_these_files = paths.first().map(|path| subjects(&workdir, path)).unwrap_or_default();
        let subject = styled(requests.next().unwrap_or_default(), &subjects(&workdir, ""), &of_these_files);
        let own =
            format!("{subject}\n\n{}", requests.map(|request| format!("- {request}\n")).collect::<String>());
        let head = || git_log(&workdir, "", 1).unwrap_or_default().concat();
        let before = head();
        commit(&workdir, &paths, if message.is_empty() { &own } else { message }).map_err(|why| {
            Error::new(format!("nothing was committed: {why}"), "`!git status` shows how things stand")
        })?;
        Ok(match head() {
            head if head == before => "This chat has no changes to commit.".to_owned(),
            head => format!("Committed {head}"),
        })
    }

    /// In order: the work since the last that git has seen.
    fn uncommitted(&self, state: &State) -> Vec<Work> {
        let (sessions, workdir) = (self.sessions(), self.settings.workdir());
        let run = state
            .chat
            .as_ref()
            .map_or_else(|| sessions.earlier_run(&workdir), |chat| chat.earlier_run.clone());
        let turns = state.chat.iter().flat_map(|chat| &chat.turns).enumerate();
        let turns =
            turns.map(|(at, turn)| (turn.request.clone(), state.session.clone(), state.changes_of_turn(at)));
        let run = run.map(|mut run| {
            // Anyone else's later edit of one of its files is not this chat's to commit.
            let own = state.net_changes();
            run.changes.retain(|change| {
                Standing::of_file(change, &workdir).is_none()
                    || own.iter().any(|own| own.path == change.path && own.before == change.after)
            });
            (run.work.task, run.session, run.changes)
        });
        let mut works: Vec<Work> =
            run.into_iter().chain(turns).filter(|(.., changes)| !changes.is_empty()).collect();
        let is_known = |(_, session, changes): &Work| {
            changes.iter().all(|change| match &change.after {
                Some(after) => sessions
                    .content(session, &after.hash)
                    .is_ok_and(|content| is_in_history(&workdir, &content)),
                None => false,
            })
        };
        // A later turn may also have put a file back as an old commit has it, so only their requests are dropped.
        let known =
            works.iter().rposition(is_known).map_or(0, |at| at + 1).min(works.len().saturating_sub(1));
        let earlier: Vec<FileChange> = works.drain(..known).flat_map(|(.., changes)| changes).collect();
        works.iter_mut().take(1).for_each(|(.., changes)| changes.extend(earlier.iter().cloned()));
        works
    }
}

fn subjects(workdir: &Path, path: &str) -> Vec<String> {
    let lines = git_log(workdir, path, SAMPLED).unwrap_or_default();
    lines
        .iter()
        .filter_map(|line| Some(line.split_once(": ")?.1.to_owned()))
        .filter(|own| !own.starts_with("Merge "))
        .collect()
}

/// The label of a subject such as `fix(api): text`, and the text.
fn parts(subject: &str) -> (Option<&str>, &str) {
    let labelled = subject.split_once(": ").filter(|(label, _)| !label.contains(' '));
    labelled.map_or((None, subject), |(label, text)| (Some(label), text))
}

/// With the label, the first letter and the end that most of `all` have.
fn styled(request: &str, all: &[String], of_these_files: &[String]) -> String {
    let most = |is: &dyn Fn(&str) -> bool| 2 * all.iter().filter(|own| is(own)).count() > all.len();
    let is_kind = |own: &str| {
        parts(own).0.is_some_and(|label| {
            ["fix", "feat", "chore", "docs", "test", "refactor"].iter().any(|kind| label.starts_with(kind))
        })
    };
    let mut text = request.trim_end_matches('.');
    let (first_word, rest) = text.split_once(' ').unwrap_or((text, ""));
    let label = match () {
        () if parts(text).0.is_some() || !most(&|own| parts(own).0.is_some()) => None,
        () if most(&is_kind) && first_word.eq_ignore_ascii_case("fix") && !rest.is_empty() => {
            text = rest;
            Some("fix")
        }
        () if most(&is_kind) => Some("feat"),
        () => of_these_files.iter().find_map(|own| parts(own).0),
    };
    let mut text = text.to_owned();
    // A name such as `parseDate` or `calc.py` keeps its spelling.
    let is_plain = text
        .split(' ')
        .next()
        .is_some_and(|word| word.chars().skip(1).all(|letter| letter.is_ascii_lowercase()));
    if let Some(first) = text.get_mut(..1).filter(|_| is_plain) {
        match most(&|own| parts(own).1.starts_with(char::is_lowercase)) {
            true => first.make_ascii_lowercase(),
            false if all.is_empty() => {}
            false => first.make_ascii_uppercase(),
        }
    }
    let end = if most(&|own| own.ends_with('.')) { "." } else { "" };
    let subject = format!("{}{text}{end}", label.map(|label| format!("{label}: ")).unwrap_or_default());
    console::truncate_str(&subject, SUBJECT_CHARS, "…").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_subject_takes_the_style_of_the_others() {
        for (others, request, expected) in [
            (&["feat: add a", "fix(b): mend b"][..], "Fix the crash in parse.", "fix: the crash in parse"),
            (&["feat: add a", "docs: describe a"], "Add a flag", "feat: add a flag"),
            (&["net/http: close it", "os: open it"], "Retry once", "net/http: retry once"),
            (&["Add a.", "Mend b."], "retry once", "Retry once."),
            (&["Add a", "Mend b"], "parseDate must take UTC", "parseDate must take UTC"),
            (&[], "retry once", "retry once"),
        ] {
            let others: Vec<String> = others.iter().map(|own| own.to_string()).collect();
            assert_eq!(super::styled(request, &others, &others), expected);
        }
    }
}
