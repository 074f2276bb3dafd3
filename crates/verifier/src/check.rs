//! Running one check.

use std::io;
use std::time::Duration;

use divvy_diagnostics::{Verdict, root_causes, test_function, test_results, tests_run};
use divvy_task_model::{CheckResult, TestStatus};
use divvy_workspace::Processes;

use crate::runner::adapt;

/// Of a failure's output, this much of the start and of the end is kept in its result.
const LOG_HALF: usize = 1500;
const MAX_RERUNS: usize = 60;
/// Node names every test, however it is called. It counts a file that ends before its first test as a pass.
const NODE_SUMMARIES: [&str; 2] = ["\n# tests ", "\nℹ tests "];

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
    let adapted = adapt(command, processes.root(), processes.shell().name() == "bash");
    let mut output = processes.run(&adapted.command, limit).await?;
    if output.text.contains("\npanic: ")
        && adapted.command.contains("go test -v")
        && !command.contains("-run")
    {
        output.text += &go_tests_after_panic(processes, &adapted.command, &output.text, limit).await?;
    }
    let status = |verdict| match verdict {
        Verdict::Passed => TestStatus::Passed,
        Verdict::Failed => TestStatus::Failed,
        Verdict::Skipped => TestStatus::Skipped,
    };
    let tests =
        test_results(&output.text).into_iter().map(|(name, verdict)| (name, status(verdict))).collect();
    let mut result = CheckResult {
        command: command.to_owned(),
        exit_code: output.exit_code,
        tests,
        names_all: adapted.names_tests
            || (adapted.shows_all && NODE_SUMMARIES.iter().any(|line| output.text.contains(line))),
        tests_run: tests_run(&output.text).filter(|_| adapted.shows_all),
        ..CheckResult::default()
    };
    let has = |status| result.tests_with(status).next().is_some();
    let verdict =
        match output.exit_code {
            _ if output.timed_out => Some(format!("it timed out after {limit:.0?} (--check-timeout)")),
            Some(0) if adapted.names_tests && has(TestStatus::Failed) => {
                Some("it exited with 0, but tests failed".to_owned())
            }
            Some(0)
                if needs_tests
                    && !has(TestStatus::Passed)
                    && (adapted.names_tests || result.tests_run == Some(0)) =>
            {
                Some("it ran no tests".to_owned())
            }
            Some(0) => {
                return Ok(Checked { result: CheckResult { passed: true, ..result }, output: output.text });
            }
            code if output.text.trim().is_empty() => Some(code.map_or("it was killed".to_owned(), |code| {
                format!("it exited with {code} and printed nothing")
            })),
            _ => None,
        };
    result.causes = verdict.into_iter().chain(root_causes(&output.text)).take(25).collect();
    result.log = shortened(&output.text);
    Ok(Checked { result, output: output.text })
}

/// A panic ends a Go package's run, so the tests that it hid are run one by one.
async fn go_tests_after_panic(
    processes: &Processes,
    command: &str,
    log: &str,
    limit: Duration,
) -> io::Result<String> {
    let with = |flag: &str| command.replacen("go test -v", &format!("go test -v {flag}"), 1);
    let seen = test_results(log);
    let listed = processes.run(&with("-list ^Test"), limit).await?.text;
    let names = listed
        .lines()
        .filter(|name| name.starts_with("Test") && name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    let mut more = String::new();
    for name in names.filter(|name| !seen.keys().any(|test| test_function(test) == *name)).take(MAX_RERUNS) {
        let output = processes.run(&with(&format!("-run '^{name}$'")), limit).await?;
        more += &output.text;
        if output.timed_out {
            break;
        }
    }
    Ok(more)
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
