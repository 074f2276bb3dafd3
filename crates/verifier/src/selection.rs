//! A check cut down to some of its tests.

use std::collections::BTreeSet;
use std::path::Path;

use divvy_diagnostics::test_function;
use divvy_task_model::is_load_failure;
use itertools::Itertools;

use crate::check_folder::CheckFolder;
use crate::runners::{Call, calls, is_about_output, rewritten};

/// The check for just these test functions, if it is nothing but the call of a known runner.
pub fn narrowed(command: &str, tests: &[&str]) -> Option<String> {
    with_arguments(command, None, |call| (call.runner.selecting)(call.arguments, tests))
        .filter(|_| !tests.is_empty())
}

/// The same for tests in these `files`, where the runner may also be behind a script of the project in `root`.
pub fn narrowed_in(root: &Path, command: &str, tests: &[&str], files: &[&str]) -> Option<String> {
    let command = of_files(command, files).unwrap_or(command.to_owned());
    with_arguments(&command, Some(root), |call| (call.runner.selecting)(call.arguments, tests))
        .filter(|_| !tests.is_empty())
}

/// The check for just its tests in these files, if its runner can be told that.
pub fn of_files(command: &str, files: &[&str]) -> Option<String> {
    let folder = CheckFolder::of(command).0;
    let files = files.iter().filter_map(|file| folder.inner_path(file)).collect();
    with_arguments(command, None, |call| (call.runner.loading_only)(call.arguments, &files))
}

/// The check for the files that hold these tests, by the runner's own names for them.
pub fn of_files_with(command: &str, tests: &[String]) -> Option<String> {
    let files: BTreeSet<&str> =
        tests.iter().map(|test| Some(test.split_once("::")?.0)).collect::<Option<_>>()?;
    with_arguments(command, None, |call| (call.runner.loading_only)(call.arguments, &files))
}

/// Like [`narrowed`], by the runner's own names for the tests.
pub fn selecting(command: &str, tests: &[String]) -> Option<String> {
    selecting_in(None, command, tests)
}

/// With the project's root, the runner may also be behind a script.
pub(crate) fn selecting_in(root: Option<&Path>, command: &str, tests: &[String]) -> Option<String> {
    let names = tests.iter().map(|test| test_function(test)).dedup().collect_vec();
    let command = of_files_with(command, tests).unwrap_or(command.to_owned());
    with_arguments(&command, root, |call| (call.runner.selecting)(call.arguments, &names))
        .filter(|_| !tests.is_empty() && !tests.iter().any(|test| is_load_failure(test)))
}

/// The project's check, less the tests that the `given` one runs, as far as its runner can tell. `None` if none is left.
pub fn without_tests_of(root: &Path, found: &str, given: &str) -> Option<String> {
    let is_plain = |command: &str| !command.contains(['&', ';', '|', '\n']);
    let (own, other) = (calls(found, None), calls(given, None));
    let ([own], [other], true) = (&own[..], &other[..], is_plain(found) && is_plain(given)) else {
        return Some(found.to_owned());
    };
    let choice = |call: &Call<'_>| {
        let mut words = call.arguments.split_whitespace().filter(|word| !is_about_output(word));
        words.join(" ")
    };
    match own.runner.names == other.runner.names {
        true if choice(own) == choice(other) => None,
        true => {
            let rest = |call: &Call<'_>| (call.runner.leaving_out)(call.arguments, other.arguments, root);
            with_arguments(found, Some(root), rest).or(Some(found.to_owned()))
        }
        false => Some(found.to_owned()),
    }
}

fn with_arguments(
    command: &str,
    root: Option<&Path>,
    arguments: impl FnMut(&Call<'_>) -> Option<String>,
) -> Option<String> {
    let plain = Some(command.trim())
        .filter(|plain| !CheckFolder::of(plain).1.contains(['&', ';', '|', '>', '\n']))?;
    let calls = calls(plain, root);
    rewritten(plain, &calls, arguments).filter(|_| !calls.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pytest_loads_only_files_that_its_check_had_chosen() {
        let files = ["app/unit/test_a.py", "app/slow/test_b.py"];
        for (check, wanted) in [
            ("pytest -q", Some("pytest -q app/slow/test_b.py app/unit/test_a.py")),
            ("pytest ./app/unit/ -x", Some("pytest -x app/unit/test_a.py")),
            ("cd app && pytest unit", Some("cd app && pytest unit/test_a.py")),
            ("pytest other", None),
            ("pytest --ignore app/slow", None),
            ("go test ./...", None),
        ] {
            assert_eq!(of_files(check, &files).as_deref(), wanted, "{check}");
        }
    }
}
