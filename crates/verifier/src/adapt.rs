//! Making a test runner name each test, without changing whether it passes.

use std::io;
use std::path::{Path, PathBuf};

use crate::runners::{Runner, calls, rewritten, unquoted};

/// Filters that pass whatever they are given.
const PASSIVE: &[&str] = &["tail", "head", "tee", "cat", "sort"];
/// `grep -q` and `head` leave early, which would kill the program before them, so they read on.
const STRICT_PIPES: &str = r#"set -o pipefail; drained() { command "$@"; local status=$?; [ -p /dev/stdin ] && cat >/dev/null; return $status; }; grep() { drained grep "$@"; }; head() { drained head "$@"; }; bash() { command bash -o pipefail "$@"; }; sh() { bash "$@"; }; "#;

#[derive(Default)]
pub(crate) struct Adapted {
    pub(crate) command: String,
    /// Whether its output must name tests.
    pub(crate) names_tests: bool,
    /// Nothing filters or diverts its output.
    pub(crate) shows_all: bool,
    /// The runners that it calls, each with the folder for its report.
    pub(crate) runners: Vec<(&'static Runner, PathBuf)>,
}

/// `reports` is an empty folder that the command may write.
pub(crate) fn adapt(command: &str, root: &Path, reports: &Path, is_bash: bool) -> io::Result<Adapted> {
    let calls = calls(command, Some(root));
    // The bar in `-run 'A|B'` is no pipe. In a command that only starts a shell, it may well be one.
    let bare = if calls.is_empty() { command.replace("2>&1", "") } else { unquoted(command) };
    let is_diverted = bare.contains(['>', '`']) || bare.contains("$(");
    let stages: Vec<&str> = bare.split("||").flat_map(|part| part.split('|').skip(1)).collect();
    let is_passive =
        |stage: &&str| stage.split_whitespace().next().is_some_and(|program| PASSIVE.contains(&program));
    let hides_failure = stages.last().is_some_and(is_passive)
        || stages.iter().any(|stage| is_passive(stage) && stage.contains(['&', ';', '\n']));
    // Such a filter would only cut the names of the tests away.
    if let Some((front, filter)) =
        command.rsplit_once('|').filter(|(front, _)| hides_failure && !front.ends_with('|'))
        && !filter.contains(['&', ';', '>', '\n', '"', '\'', ')'])
        && !filter.contains("tee")
        && is_passive(&filter)
    {
        let unfiltered = adapt(front, root, reports, is_bash)?;
        if unfiltered.shows_all {
            return Ok(unfiltered);
        }
    }
    if hides_failure && !is_bash {
        return Ok(Adapted { command: without_filters(command), ..Adapted::default() });
    }
    // Whoever reads the runner's output may count on its form.
    if !stages.is_empty() || is_diverted {
        let strict = if hides_failure && is_bash { STRICT_PIPES } else { "" };
        let is_copied = stages.iter().all(|stage| stage.trim_start().starts_with("tee "));
        let shows_all = is_copied && !is_diverted;
        let command = format!("{strict}{command}");
        return Ok(Adapted { command, shows_all, ..Adapted::default() });
    }
    let (mut runners, mut arguments) = (Vec::new(), Vec::new());
    for (number, call) in calls.iter().enumerate() {
        let folder = reports.join(number.to_string());
        std::fs::create_dir_all(&folder)?;
        arguments.push((call.runner.reporting)(call.arguments, &folder)?);
        runners.push((call.runner, folder));
    }
    let mut arguments = arguments.into_iter();
    let preamble: String = calls.iter().filter(|_| is_bash).map(|call| call.runner.preamble).collect();
    Ok(Adapted {
        command: preamble + &rewritten(command, &calls, |_| arguments.next()).unwrap_or(command.to_owned()),
        names_tests: calls.iter().any(|call| (call.runner.names_tests)(call.arguments)),
        shows_all: true,
        runners,
    })
}

/// For a shell that has no `pipefail`: the command without the passive filters at the end of each pipeline.
fn without_filters(command: &str) -> String {
    let (mask, mut command) = (unquoted(command).replace("||", ";;"), command.to_owned());
    let mut cut_from = None;
    for (bar, _) in mask.rmatch_indices('|') {
        let end =
            mask[bar + 1..].find(['&', ';', '\n', ')', '|']).map_or(mask.len(), |length| bar + 1 + length);
        let stage = command[bar + 1..end].trim().to_owned();
        let (program, arguments) = stage.split_once(' ').unwrap_or((&stage, ""));
        if PASSIVE.contains(&program)
            && !stage.contains('>')
            && (!mask[end..].starts_with('|') || cut_from == Some(end))
        {
            let kept = match (program, arguments.strip_prefix("-a ")) {
                ("tee", Some(file)) => format!(">>{file} "),
                ("tee", None) if !arguments.is_empty() => format!(">{arguments} "),
                _ => String::new(),
            };
            command.replace_range(bar..end, &kept);
            cut_from = Some(bar);
        }
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_without_pipefail_gets_no_filter_to_hide_behind() {
        for (command, expected) in [
            ("a | sort | tail -3 && b || c | head", "a && b || c "),
            ("a 'x | tail' | tee log; b", "a 'x | tail' >log ; b"),
            ("a | head -1 | grep x", "a | head -1 | grep x"),
        ] {
            assert_eq!(without_filters(command), expected);
        }
    }

    #[test]
    fn only_a_runner_that_is_called_and_not_read_is_changed() {
        let cases = [
            ("cd a && python3 -m unittest -q test_a", "cd a && python3 -m unittest -v test_a"),
            ("cargo test -q --lib", "cargo test --no-fail-fast --lib"),
            ("cargo test --lib --no-fail-fast", "cargo test --lib --no-fail-fast"),
            (
                "go vet ./... && go test ./...",
                "go vet ./... && go test -json -count=1 ./... >@/0/events.json",
            ),
            ("go test -C a -run 'A|B'", "go test -C a -json -count=1 -run 'A|B' >@/0/events.json"),
            ("pip install pytest", "pip install pytest"),
            ("go test | grep -c ok", "go test | grep -c ok"),
            ("cargo test 2>&1 | sort | tail -3", "cargo test --no-fail-fast 2>&1 "),
        ];
        for (command, expected) in cases {
            let reports = tempfile::tempdir().unwrap();
            let adapted = adapt(command, Path::new(""), reports.path(), true).unwrap();
            assert_eq!(adapted.command.replace(reports.path().to_str().unwrap(), "@"), expected);
        }
    }
}
