//! Making a test runner name each test, without changing whether it passes.

use std::collections::BTreeSet;
use std::path::Path;

use divvy_diagnostics::test_function;
use divvy_task_model::is_load_failure;

/// A runner as people call it, and as it must be called. The first row that matches applies.
const VERBOSE: &[(&str, &str)] = &[
    ("-m unittest discover", "-m unittest discover -v"),
    ("-m unittest", "-m unittest -v"),
    ("pytest", "pytest -rA --continue-on-collection-errors -p no:cacheprovider"),
    ("cargo test --no-fail-fast", "cargo test --no-fail-fast"),
    ("cargo test", "cargo test --no-fail-fast"),
    ("go test", "go test -v"),
    ("node --test", "node --test"),
    ("mocha", "mocha"),
    ("_mocha", "_mocha"),
];
/// What may stand before a runner's name.
const LAUNCHERS: &[&str] = &["python", "python3", "py", "-m", "run", "exec", "env", "time", "npx"];
/// Filters that pass whatever they are given.
const PASSIVE: &[&str] = &["tail", "head", "tee", "cat", "sort"];
/// `grep -q` and `head` leave early, which would kill the program before them, so they read on.
const STRICT_PIPES: &str = r#"set -o pipefail; drained() { command "$@"; local status=$?; [ -p /dev/stdin ] && cat >/dev/null; return $status; }; grep() { drained grep "$@"; }; head() { drained head "$@"; }; "#;

pub(crate) struct Adapted {
    pub(crate) command: String,
    /// Whether its output must name tests.
    pub(crate) names_tests: bool,
    /// Nothing filters or diverts its output.
    pub(crate) shows_all: bool,
}

pub(crate) fn adapt(command: &str, root: &Path, is_bash: bool) -> Adapted {
    let stages: Vec<&str> = command.split("||").flat_map(|part| part.split('|').skip(1)).collect();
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
        let bare = adapt(front, root, is_bash);
        if bare.shows_all {
            return bare;
        }
    }
    // Whoever reads the runner's output may count on its form.
    if !stages.is_empty() || command.replace("2>&1", "").contains(['>', '`']) || command.contains("$(") {
        let strict = if hides_failure && is_bash { STRICT_PIPES } else { "" };
        let is_copied = stages.iter().all(|stage| stage.trim_start().starts_with("tee "));
        let shows_all =
            is_copied && !command.replace("2>&1", "").contains(['>', '`']) && !command.contains("$(");
        return Adapted { command: format!("{strict}{command}"), names_tests: false, shows_all };
    }
    let parts: Vec<(&str, Option<String>)> =
        command.split_inclusive(['&', ';', '\n']).map(|part| (part, verbose(part, root))).collect();
    Adapted {
        shows_all: true,
        names_tests: parts.iter().any(|(part, adapted)| adapted.is_some() && !part.contains("--no-run")),
        command: parts.iter().map(|(part, adapted)| adapted.as_deref().unwrap_or(part)).collect(),
    }
}

/// The check for just these test functions, if it is nothing but the call of a known runner.
pub fn narrowed(command: &str, tests: &[&str]) -> Option<String> {
    let plain = command.trim();
    if tests.is_empty() || plain.contains(['&', ';', '|', '>', '\n']) {
        return None;
    }
    let quoted = |text: &str| Some(shlex::try_quote(text).ok()?.into_owned());
    let each = |flag: &str| {
        tests.iter().map(|test| Some(format!(" {flag}{}", quoted(test)?))).collect::<Option<String>>()
    };
    let any = tests.iter().map(|test| fancy_regex::escape(test)).collect::<Vec<_>>().join("|");
    let are_words = tests.iter().all(|test| test.chars().all(|c| c.is_alphanumeric() || "_ ".contains(c)));
    let calls = |runner: &str| format!(" {plain} ").contains(&format!(" {runner} "));
    Some(match () {
        () if calls("-m unittest") => format!("{plain}{}", each("-k ")?),
        () if calls("pytest") && are_words => format!("{plain} -k {}", quoted(&tests.join(" or "))?),
        () if calls("cargo test") => format!("{plain}{}{}", if calls("--") { "" } else { " --" }, each("")?),
        () if calls("go test") && !calls("-args") => {
            format!("{plain} -run {}", quoted(&format!("^({any})$"))?)
        }
        () if calls("node --test") => {
            plain.replacen("--test", &format!("--test --test-name-pattern {}", quoted(&any)?), 1)
        }
        () if calls("mocha") || calls("_mocha") => {
            format!("{plain} --grep {}", quoted(&format!("({any})$"))?)
        }
        () => return None,
    })
}

/// The same, by the runner's own names for the tests.
pub fn selecting(command: &str, tests: &[String]) -> Option<String> {
    let mut names: Vec<&str> = tests.iter().map(|test| test_function(test)).collect();
    names.dedup();
    let files: Option<BTreeSet<&str>> = tests.iter().map(|test| Some(test.split_once("::")?.0)).collect();
    // Loading the other files would take longer than the tests do.
    let command = match files {
        Some(files) if command.trim().ends_with("pytest") => {
            format!("{} {}", command.trim(), shlex::try_join(files).ok()?)
        }
        _ => command.to_owned(),
    };
    narrowed(&command, &names).filter(|_| !tests.iter().any(|test| is_load_failure(test)))
}

fn verbose(part: &str, root: &Path) -> Option<String> {
    let adapted = VERBOSE.iter().find_map(|(runner, verbose)| {
        let (before, after) = part.split_once(runner)?;
        let is_launcher = |word: &str| {
            word.contains('=')
                || LAUNCHERS.contains(&word.rsplit('/').next().unwrap_or(word))
                || word.starts_with("python")
        };
        let is_called = before.split_whitespace().last().is_none_or(is_launcher)
            && (before.is_empty() || before.ends_with(' '));
        (is_called && !after.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c))).then(|| {
            let is_quiet = |word: &&str| ["-q", "--quiet"].contains(&word.trim_end());
            let after = if *runner == "pytest" {
                after.to_owned()
            } else {
                after.split_inclusive(' ').filter(|word| !is_quiet(word)).collect()
            };
            let verbose = if after.contains("--no-fail-fast") { runner } else { verbose };
            match after.split_at(after.trim_end_matches([' ', '&', ';', '\n']).len()) {
                // Of two reporters, the last one counts.
                (flags, end) if runner.ends_with("mocha") => {
                    format!("{before}{runner}{flags} --reporter tap{end}")
                }
                _ => format!("{before}{verbose}{after}"),
            }
        })
    });
    adapted.or_else(|| match part.split_whitespace().collect::<Vec<_>>()[..] {
        ["python" | "python3", script]
            if std::fs::read_to_string(root.join(script))
                .is_ok_and(|text| text.contains("unittest.main()")) =>
        {
            Some(format!("{part} -v"))
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_runner_that_is_called_and_not_read_is_changed() {
        let cases = [
            ("cd a && python3 -m unittest -q test_a", "cd a && python3 -m unittest -v test_a"),
            ("cargo test -q --lib", "cargo test --no-fail-fast --lib"),
            ("cargo test --lib --no-fail-fast", "cargo test --lib --no-fail-fast"),
            ("go vet ./... && go test ./...", "go vet ./... && go test -v ./..."),
            ("pip install pytest", "pip install pytest"),
            ("go test | grep -c ok", "go test | grep -c ok"),
            ("go test 2>&1 | sort | tail -3", "go test -v 2>&1 "),
        ];
        for (command, expected) in cases {
            assert_eq!(adapt(command, Path::new(""), true).command, expected);
        }
    }
}
