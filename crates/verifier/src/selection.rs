//! A check cut down to some of its tests.

use std::path::Path;

use divvy_diagnostics::test_function;
use divvy_task_model::is_load_failure;

use crate::check_folder::CheckFolder;
use crate::runners::{Call, calls, is_about_output, rewritten};

/// The check for just these test functions, if it is nothing but the call of a known runner.
pub fn narrowed(command: &str, tests: &[&str]) -> Option<String> {
    with_arguments(command, None, |call| call.runner.selecting(call.arguments, tests))
        .filter(|_| !tests.is_empty())
}

/// The same, where the runner may also be behind a script of the project in `root`.
pub fn narrowed_in(root: &Path, command: &str, tests: &[&str]) -> Option<String> {
    with_arguments(command, Some(root), |call| call.runner.selecting(call.arguments, tests))
        .filter(|_| !tests.is_empty())
}

/// The same, by the runner's own names for the tests.
pub fn selecting(command: &str, tests: &[String]) -> Option<String> {
    selecting_in(None, command, tests)
}

/// With the project's root, the runner may also be behind a script.
pub(crate) fn selecting_in(root: Option<&Path>, command: &str, tests: &[String]) -> Option<String> {
    let mut names: Vec<&str> = tests.iter().map(|test| test_function(test)).collect();
    names.dedup();
    let arguments = |call: &Call<'_>| {
        let loading = call.runner.loading_only(call.arguments, tests);
        call.runner.selecting(loading.as_deref().unwrap_or(call.arguments), &names)
    };
    with_arguments(command, root, arguments)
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
        let words = call.arguments.split_whitespace().filter(|word| !is_about_output(word));
        words.collect::<Vec<_>>().join(" ")
    };
    match own.runner.names() == other.runner.names() {
        true if choice(own) == choice(other) => None,
        true => {
            let rest = |call: &Call<'_>| call.runner.leaving_out(call.arguments, other.arguments, root);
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
