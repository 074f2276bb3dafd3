//! Ruby's Minitest, as Rake runs it. It writes no report, so its verbose output is read.

use divvy_task_model::TestStatus;

use super::settings::{Lines, Settings};
use super::{Report, Runner, TestReport, USUAL, any_of, quoted};

/// Rake hands this variable's words to a shell.
const OPTIONS: &str = "TESTOPTS=";
/// Of a failure's message, so many lines are its cause.
const MESSAGE_LINES: usize = 6;

pub(super) const MINITEST: Runner = Runner {
    names: &["rake test"],
    // With one seed, a test that depends on the order has one result.
    reporting: |arguments, _| {
        Ok(match arguments.contains(OPTIONS) {
            true => arguments.to_owned(),
            false => format!("{arguments} {OPTIONS}--verbose SEED=1"),
        })
    },
    read: |run| {
        let report: Report = results(run.output).collect();
        (!report.tests.is_empty()).then_some(report)
    },
    // The task may run another library's tests.
    names_tests: |_| false,
    selecting: |arguments, tests| {
        let options = format!("--verbose {}", quoted(format!("--name=/{}$/", any_of(tests))));
        (!arguments.contains(OPTIONS))
            .then(|| format!("{arguments} {} SEED=1", quoted(OPTIONS.to_owned() + &options)))
    },
    settings: &[Settings {
        paths: "Rakefile",
        lines: Lines::Holding("TestTask pattern test_files test_globs options :test"),
    }],
    ..USUAL
};

/// A test's line is `Class#name = 0.00 s = .`, with what the test prints after the first `=`.
fn results(output: &str) -> impl Iterator<Item = TestReport> {
    let mut open = None;
    output.lines().filter_map(move |line| {
        let start = line.split_once(" = ").map(|(name, _)| name).filter(|name| name.contains("#test_"));
        open = open.or(start);
        let status = match line.rsplit_once(" s = ")?.1 {
            "." => TestStatus::Passed,
            "S" => TestStatus::Skipped,
            "F" | "E" => TestStatus::Failed,
            _ => return None,
        };
        let name = open.take()?;
        let detail = if status == TestStatus::Failed {
            cause(output, name).unwrap_or_default()
        } else {
            String::new()
        };
        Some(TestReport { name: name.replacen("#test_", "::test_", 1), status, detail })
    })
}

/// Below the name stands the message. A failure has its place beside the name, and an error its stack trace after the message.
fn cause(output: &str, name: &str) -> Option<String> {
    let (_, report) = [" [", ":"].iter().find_map(|next| output.split_once(&format!("\n{name}{next}")))?;
    let mut lines = report.split("\n\n").next()?.lines();
    let place = lines.next()?.strip_suffix("]:").map(|place| format!("{place}: ")).unwrap_or_default();
    let (frames, message): (Vec<&str>, Vec<&str>) =
        lines.map(str::trim).partition(|line| line.contains(":in "));
    let frames: String = frames.iter().map(|frame| format!("\n  at {frame}")).collect();
    Some(format!("Cause: {place}{}{frames}", message[..message.len().min(MESSAGE_LINES)].join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_has_its_verdict_whatever_it_prints() {
        let output = "A::T#test_a = x = 1\n0.00 s = .\nT#test_b = 0.01 s = F\nT#test_c = 0.00 s = S\nT#test_bb = 0.00 s = E\n\n\
            1) Error:\nT#test_bb:\nTypeError: no\n    lib/a.rb:3:in `+'\n\n2) Failure:\nT#test_b [test/t.rb:9]:\nExpected: 5\n  Actual: 1\n\n";
        let read: Vec<String> =
            results(output).map(|test| format!("{} {:?} {}", test.name, test.status, test.detail)).collect();
        let expected = [
            "A::T::test_a Passed ",
            "T::test_b Failed Cause: test/t.rb:9: Expected: 5 Actual: 1",
            "T::test_c Skipped ",
            "T::test_bb Failed Cause: TypeError: no\n  at lib/a.rb:3:in `+'",
        ];
        assert_eq!(read, expected);
    }
}
