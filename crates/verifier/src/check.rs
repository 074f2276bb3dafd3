//! Running one check.

use std::io;
use std::time::Duration;

use divvy_diagnostics::{fingerprint, root_causes, test_function, unfinished_test};
use divvy_task_model::{CheckResult, TestStatus};
use divvy_workspace::Processes;

use crate::results::Results;
use crate::runners::{Call, calls, rewritten};

/// Of a failure's output, this much of the start and of the end is kept in its result.
const LOG_HALF: usize = 1500;
const MAX_RERUNS: usize = 60;

pub struct Checked {
    pub result: CheckResult,
    /// All of the output.
    pub output: String,
}

/// `needs_tests`: a known runner that passes no test has failed.
pub async fn run_check(
    processes: &Processes,
    command: &str,
    limit: Duration,
    needs_tests: bool,
) -> io::Result<Checked> {
    let mut results = Results::of(processes, command, limit).await?;
    add_tests_hidden_by_crash(processes, command, &mut results, limit).await?;
    let Results { output, tests, failures, must_name_tests, names_all, tests_run } = results;

    let mut result = CheckResult {
        command: command.to_owned(),
        exit_code: output.exit_code,
        timed_out: output.timed_out,
        tests,
        names_all,
        tests_run,
        ..CheckResult::default()
    };
    let has = |status| result.tests_with(status).next().is_some();
    let ending = match output.exit_code {
        _ if output.timed_out => {
            let test = unfinished_test(&output.text).map(|test| format!(", in the slow test {test}"));
            Some(format!("it timed out after {limit:.0?}{} (--check-timeout)", test.unwrap_or_default()))
        }
        Some(0) if must_name_tests && has(TestStatus::Failed) => {
            Some("it exited with 0, but tests failed".to_owned())
        }
        Some(0)
            if needs_tests
                && !has(TestStatus::Passed)
                && (must_name_tests || result.tests_run == Some(0)) =>
        {
            Some("it ran no tests".to_owned())
        }
        Some(0) => {
            return Ok(Checked { result: CheckResult { passed: true, ..result }, output: output.text });
        }
        Some(code) if output.text.trim().is_empty() && failures.is_empty() => {
            Some(format!("it exited with {code} and printed nothing"))
        }
        _ => None,
    };
    let causes = root_causes(if failures.is_empty() { &output.text } else { &failures });
    // Last, since a failed assertion in C also ends in a signal, and says more.
    let killed = (output.exit_code.is_none() && !output.timed_out).then(|| "it was killed".to_owned());
    result.causes = ending.into_iter().chain(causes).chain(killed).take(25).collect();
    for (complaint, _) in complaints(&output.text).take_while(|_| result.tests.is_empty()) {
        *result.complaints.entry(complaint).or_default() += 1;
    }
    let output = output.text + &failures;
    result.log = shortened(&output);
    Ok(Checked { result, output })
}

/// Where a crash ends a runner's work, the tests that it kept from running are run one by one.
async fn add_tests_hidden_by_crash(
    processes: &Processes,
    command: &str,
    results: &mut Results,
    limit: Duration,
) -> io::Result<()> {
    let calls = calls(command, None);
    let listing = |call: &Call<'_>| (call.runner.listing_after_crash)(call.arguments, &results.output.text);
    let Some(listing) =
        rewritten(command, &calls, listing).filter(|_| !calls.is_empty() && results.must_name_tests)
    else {
        return Ok(());
    };
    let listed = processes.run(&listing, limit).await?.text;
    let is_hidden = |name: &&str| {
        !name.is_empty()
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            && !results.tests.keys().any(|test| test_function(test) == *name)
    };
    for name in listed.lines().filter(is_hidden).take(MAX_RERUNS).collect::<Vec<_>>() {
        let alone = rewritten(command, &calls, |call| (call.runner.selecting)(call.arguments, &[name]));
        let Some(alone) = alone else { break };
        let more = Results::of(processes, &alone, limit).await?;
        results.tests.extend(more.tests);
        results.output.text += &more.output.text;
        if more.output.timed_out {
            break;
        }
    }
    Ok(())
}

fn shortened(log: &str) -> String {
    if log.len() <= 2 * LOG_HALF {
        return log.to_owned();
    }
    format!(
        "{}\n[…]\n{}",
        &log[..log.floor_char_boundary(LOG_HALF)],
        &log[log.ceil_char_boundary(log.len() - LOG_HALF)..]
    )
}

/// The lines that start with a place in the code, each after a fingerprint of what it says of that place.
pub fn complaints(output: &str) -> impl Iterator<Item = (String, &str)> {
    output.lines().map(str::trim).filter_map(|line| {
        let (place, what) = line.split_once(char::is_whitespace)?;
        let is_place =
            place.split([':', '(']).skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        // mypy repeats its notes or not, as its cache has it.
        (is_place && !what.starts_with("note:")).then(|| (fingerprint([what]), line))
    })
}

/// The line that shows that the check itself is broken or its program is missing, which no code can mend.
pub fn cannot_run(result: &CheckResult) -> Option<&str> {
    result.log.lines().find(|line| {
        let is_shells = line.split(':').next().is_some_and(|speaker| speaker.ends_with("sh"));
        let is_missing =
            result.exit_code == Some(127) && line.ends_with("not found") && !line.contains(": ./");
        (is_shells && (is_missing || line.contains("syntax error") || line.contains("unexpected EOF")))
            || line.ends_with("No module named pytest")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_note_is_no_complaint() {
        let log = "a.py:2: error: no stubs\na.py:2: note: install them\nFound 1 error";
        assert_eq!(Vec::from_iter(super::complaints(log).map(|(_, line)| line)), ["a.py:2: error: no stubs"]);
    }
}
