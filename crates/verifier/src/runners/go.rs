//! `go test`.

use std::collections::BTreeMap;

use divvy_diagnostics::test_results;
use divvy_syntax::Language;
use divvy_task_model::{TestStatus, is_load_failure};
use serde::Deserialize;

use super::{Finished, LineCounts, Report, Runner, TestReport, USUAL, any_of, has_word, quoted};

const FILE: &str = "events.json";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

/// Go wants `-C FOLDER` before any other flag.
fn with_first(flags: &str, arguments: &str) -> String {
    let words =
        if arguments.starts_with(" -C ") { 3 } else { 1 + usize::from(arguments.starts_with(" -C=")) };
    let at = arguments.match_indices(' ').nth(words - 1).map_or(arguments.len(), |(at, _)| at);
    format!("{} {flags}{}", &arguments[..at], &arguments[at..])
}

pub(super) const GO: Runner = Runner {
    names: &["go test"],
    // Go's cache of results misses a change to a program that a test starts. A count turns it off.
    reporting: |arguments, folder| {
        Ok(format!("{} >{}", with_first("-json -count=1", arguments), quoted(folder.join(FILE))))
    },
    read: read_report,
    selecting: |arguments, tests| {
        let pattern = quoted(format!("^{}$", any_of(tests)));
        (!has_word(arguments, &["-args"])).then(|| format!("{arguments} -run {pattern}"))
    },
    // A panic ends a package's run.
    listing_after_crash: |arguments, output| {
        (output.contains("\npanic: ") && !arguments.contains("-run"))
            .then(|| with_first("-list ^Test", arguments))
    },
    line_counts: Some(LineCounts::GoProfile),
    language: Some(Language::Go),
    ..USUAL
};

fn read_report(run: &Finished<'_>) -> Option<Report> {
    let events = std::fs::read(run.folder.join(FILE)).ok()?;
    let (mut statuses, mut outputs) = (BTreeMap::new(), BTreeMap::<String, String>::new());
    for line in String::from_utf8_lossy(&events).split_inclusive('\n') {
        // Before Go 1.24, a failed build is reported as plain text.
        let event = serde_json::from_str(line).unwrap_or(Event { output: line.into(), ..Event::default() });
        let status = match event.action.as_str() {
            "pass" => Some(TestStatus::Passed),
            "skip" => Some(TestStatus::Skipped),
            "fail" => Some(TestStatus::Failed),
            _ => None,
        };
        let is_test = !event.test.is_empty() && !event.test.starts_with("Benchmark");
        if is_test && (status.is_some() || event.action == "run") {
            statuses.insert(format!("{}::{}", event.package, event.test), status);
        }
        outputs.entry(event.package).or_default().push_str(&event.output);
    }
    let output: String = outputs.into_values().collect();
    let printed = test_results(&output);
    // Before Go 1.20, a test that prints half a line gets no event for its end. Any other has crashed or hung.
    let ended = statuses.into_iter().map(|(name, status)| {
        let status = status.or(printed.get(&name).copied()).unwrap_or(TestStatus::Failed);
        TestReport::new(name, status)
    });
    let unbuilt = printed.keys().filter(|name| is_load_failure(name));
    let tests = ended.chain(unbuilt.map(|name| TestReport::new(name.clone(), TestStatus::Failed))).collect();
    Some(Report { tests, output })
}
