//! How a bug shows: the failing test, the line at which it fails, and the error.

use divvy_diagnostics::{places_in, report_on, root_causes};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;
use itertools::Itertools;

use crate::locate::Bug;
use crate::locate::source::{Source, dedented};

/// Reading costs a local model almost as much as writing, so all of this is kept short.
const TEST_LINES: usize = 18;
const ERROR_LINES: usize = 4;
const LINE_BYTES: usize = 220;

#[derive(Debug, Default)]
pub(crate) struct Symptom {
    pub(crate) test: String,
    pub(crate) test_path: String,
    pub(crate) failing_line: String,
    pub(crate) error: String,
    /// The lines of the project's own code that the failure names, in the log's order.
    pub(crate) trace: Vec<(String, usize)>,
}

impl Symptom {
    pub(crate) fn read(bug: &Bug, log: &str, files: &Files) -> Self {
        let own = report_on(log, &bug.failing[..bug.failing.len().min(1)]);
        let report = if own.is_empty() { log } else { &own };
        let test_path = bug.test.as_ref().map(|(path, _)| path.as_str());
        // Go names a test's file without its folder.
        let placed = |(path, line): (String, usize)| match test_path
            .filter(|test| test.ends_with(&format!("/{path}")))
        {
            Some(whole) => Some((whole.to_owned(), line)),
            None => files.exists(&path).then_some((path, line)),
        };
        let places = places_in(report).into_iter().filter_map(placed);
        let is_in_test = |(path, line): &(String, usize)| match &bug.test {
            Some((file, lines)) => path == file && lines.contains(line),
            None => is_test_path(path),
        };
        let (in_test, trace): (Vec<_>, Vec<_>) = places.partition(is_in_test);
        let mut symptom = Self { error: error_in(report), trace, ..Self::default() };
        let start = bug.test.as_ref().map(|(path, lines)| (path.clone(), lines.end - 1));
        if let Some((path, line)) = in_test.first().cloned().or(start)
            && let Some(source) = files.read(&path).ok().and_then(|bytes| Source::new(&path, bytes))
        {
            symptom.show_test(&source, line, !in_test.is_empty());
        }
        symptom
    }

    /// Of a long test: its first line, and the lines that lead to the failure.
    fn show_test(&mut self, source: &Source, line: usize, is_failing_line: bool) {
        let statement = source.statements.iter().find(|statement| statement.lines.contains(&line));
        let failing = statement.map_or(line..line + 1, |statement| statement.lines.clone());
        let item = source.item_at(line);
        let whole =
            item.map_or(line.saturating_sub(TEST_LINES).max(1)..failing.end, |item| item.lines.clone());
        let head =
            item.and_then(|item| item.symbol(&source.bytes)).map_or(whole.start, |symbol| symbol.lines.start);
        let code = match whole.len() <= TEST_LINES {
            true => source.code(&whole),
            false => {
                let end = whole.end.min(failing.end + 2);
                source.code(&(head..head + 1))
                    + &source.code(&(end.saturating_sub(TEST_LINES).max(head + 1)..end))
            }
        };
        self.test = dedented(&code).lines().map(|line| format!("{}\n", shortened(line))).collect();
        self.test_path.clone_from(&source.path);
        if is_failing_line {
            self.failing_line = shortened(&source.text(&failing).split_whitespace().join(" ")).to_owned();
        }
    }
}

/// pytest gives a case's parameters on the line below its heading, and marks the error's lines with `E`.
fn error_in(report: &str) -> String {
    let first_case = report.split("\n___").next().unwrap_or(report);
    let marked: Vec<&str> =
        first_case.lines().filter_map(|line| line.strip_prefix("E  ")).map(str::trim).collect();
    let is_case = first_case.lines().next().is_some_and(|heading| heading.contains("] __"));
    let parameters = first_case.lines().skip(1).take_while(|line| is_case && !line.starts_with(' ')).take(2);
    let causes =
        if marked.is_empty() { root_causes(report) } else { marked.into_iter().map(str::to_owned).collect() };
    let errors = causes.iter().map(String::as_str).filter(|line| !line.is_empty()).take(ERROR_LINES);
    parameters.chain(errors).map(shortened).join("\n")
}

fn shortened(line: &str) -> &str {
    &line[..line.floor_char_boundary(LINE_BYTES)]
}
