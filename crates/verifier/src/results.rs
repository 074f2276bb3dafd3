//! Running a command, and gathering each test's result from its reports or else its output.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, SystemTime};

use divvy_diagnostics::{test_function, test_results, tests_run};
use divvy_task_model::TestStatus;
use divvy_workspace::{Output, Processes};

use crate::adapt::adapt;
use crate::check_folder::CheckFolder;
use crate::runners::junit::NamedFiles;
use crate::runners::{Finished, Report, TestReport};
use crate::scratch::scratch_folder;

/// Node names every test, however it is called. It counts a file that ends before its first test as a pass.
const NODE_SUMMARIES: [&str; 2] = ["\n# tests ", "\nℹ tests "];

pub(crate) struct Results {
    pub(crate) output: Output,
    pub(crate) tests: BTreeMap<String, TestStatus>,
    /// What the reports say about the failing tests, each under a heading.
    pub(crate) failures: String,
    /// It calls a runner that names each test that it runs.
    pub(crate) must_name_tests: bool,
    pub(crate) names_all: bool,
    pub(crate) tests_run: Option<u32>,
}

impl Results {
    pub(crate) async fn of(processes: &Processes, command: &str, limit: Duration) -> io::Result<Self> {
        let (root, scratch) = (processes.root(), scratch_folder(processes)?);
        let adapted = adapt(command, root, scratch.path(), processes.shell().name() == "bash")?;
        let check_folder = CheckFolder::of(command).0;
        let (inner, seen) = (check_folder.under(root), check_folder.under(processes.seen_root()));
        let given = processes.shell().variable("DIVVY_JUNIT").map(|file| root.join(file));
        let (named, started) = (NamedFiles::of(command, &inner, given), SystemTime::now());
        let mut output = processes.run(&adapted.command, limit).await?;
        let (exit_code, took) = (output.exit_code, started.elapsed().unwrap_or_default());
        tracing::debug!(
            command = processes.shell().without_secrets(&adapted.command),
            ?root,
            exit_code,
            ?took,
            "ran a check"
        );
        let read = adapted.runners.iter().map(|(runner, folder)| {
            (runner.read)(&Finished { root: &inner, seen_root: &seen, folder, started, output: &output.text })
        });
        let mut reports: Vec<Report> = read.flatten().collect();
        let reads_output = reports.is_empty() || reports.len() < adapted.runners.len();
        let relative = |text: &str| {
            text.replace(&format!("{}{}", processes.seen_root().display(), std::path::MAIN_SEPARATOR), "")
        };
        // Where the reports went is news to nobody, and would make each run's output another.
        let ours = scratch.path().to_string_lossy();
        output.text = output.text.split_inclusive('\n').filter(|line| !line.contains(&*ours)).collect();
        output.text.extend(reports.iter().map(|report| relative(&report.output)));
        let mut tests = if reads_output { test_results(&output.text) } else { BTreeMap::new() };
        if adapted.runners.is_empty() {
            reports.extend(named.reports());
        }
        let mut failures = String::new();
        for TestReport { name, status, detail } in reports.iter().flat_map(|report| &report.tests) {
            let known = tests.entry(name.clone()).or_insert(*status);
            *known = (*known).max(*status);
            if *status == TestStatus::Failed && !detail.is_empty() {
                failures += &format!("\n=== FAILED {}\n{}\n", test_function(name), relative(detail));
            }
        }
        output.text = check_folder.with_outer_paths(output.text, root);
        let failures = check_folder.with_outer_paths(failures, root);
        let by_node = adapted.shows_all && NODE_SUMMARIES.iter().any(|line| output.text.contains(line));
        let ran = tests.values().filter(|status| **status != TestStatus::Skipped).count();
        Ok(Self {
            tests_run: match reports.is_empty() {
                true => tests_run(&output.text).filter(|_| adapted.shows_all),
                false => u32::try_from(ran).ok(),
            },
            names_all: adapted.names_tests || by_node || !reports.is_empty(),
            must_name_tests: adapted.names_tests,
            output,
            tests,
            failures,
        })
    }
}
