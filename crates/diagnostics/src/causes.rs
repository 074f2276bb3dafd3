//! The few lines of a log that say what went wrong, and where.

use itertools::Itertools;

use crate::node_diff::diff_in;
use crate::{Rule, lines};

const MAX_CAUSES: usize = 25;
const MAX_CAUSE: usize = 300;
/// How far from a cause its place and details may stand.
const NEARBY: usize = 14;
const FALLBACK_LINES: usize = 5;

/// Where the `path:line` of a cause is printed.
#[derive(Clone, Copy)]
enum Printed {
    Inline,
    Before,
    After,
}

struct Cause {
    /// Its first group is the text.
    rule: Rule,
    place: Printed,
    /// Lines below that complete it: the first group of each that matches.
    details: Option<Rule>,
}

const fn cause(hint: &'static str, pattern: &'static str, place: Printed, details: Option<Rule>) -> Cause {
    Cause { rule: Rule::new(hint, pattern), place, details }
}

static CAUSES: [Cause; 17] = [
    // divvy's own, from a report
    cause("Cause: ", r"^Cause: (.*)", Printed::Inline, None),
    // pytest, then Python
    cause("E  ", r"^E +((?:[\w.]*(?:Error|Exception)\b|assert |Failed: ).*)", Printed::After, None),
    cause(
        "Error",
        r"^(?!ImportError(?:: Failed to import test| while))([\w.]*Error(?:: .*)?)$",
        Printed::Before,
        None,
    ),
    cause("", r"^([\w.]*(?:Exception|Exit|StopIteration)(?:: .*)?)$", Printed::Before, None),
    // rustc, then a Rust panic
    cause(
        "error",
        r"^(error(?:\[E\d+\])?: (?!could not compile|test failed|doctest failed|aborting|\d+ targets? failed).*)",
        Printed::After,
        Some(Rule::new("^", r"\^+ (\w.*)")),
    ),
    cause(
        "panicked at",
        r"^thread .* panicked at (\S+?:\d+):\d+:",
        Printed::Inline,
        Some(Rule::new("", r"^\s*(?!note: |stack backtrace|\d+: |at )(\S.*)")),
    ),
    // Go
    cause(".go:", r"^\s*(?:vet: )?(?:\./)?(\S+\.go:\d+(?::\d+)?: \S.*)", Printed::Inline, None),
    cause("panic: ", r"^(panic: .*?)(?: \[recovered.*)?$", Printed::After, None),
    // tsc, node's TAP, then node's other output
    cause("error TS", r"^(\S+(?:\(\d+,\d+\):|:\d+:\d+ -) error TS.*)", Printed::Inline, None),
    cause(
        "error: ",
        r"^\s+error: (?:\|-|['\x22`](?!test failed|\d+ subtests? failed)(.*).)$",
        Printed::After,
        Some(Rule::new("", r"^\s+(?!code: |stack: )(\S.*)")),
    ),
    cause(
        "Error",
        r"^(?:# |\s+)(\w*Error(?: \[\w+\])?: .*)",
        Printed::After,
        Some(Rule::new("", r"^\s+(.* !?=?== .*|assert[.(].*)")),
    ),
    cause("Error [", r"^(\w*Error \[\w+\]: .*)", Printed::After, None),
    // javac under Maven
    cause("[ERROR] ", r"^\[ERROR\] (\S+\.java:\[\d+,\d+\] .*)", Printed::Inline, None),
    // C's assert, Unity, then GoogleTest
    cause("Assertion ", r"^\S+: (\S+:\d+: .*Assertion .* failed)", Printed::Inline, None),
    cause(":FAIL", r"^(\S+:\d+:\w+:FAIL.*)", Printed::Inline, None),
    cause(": Failure", r"^(\S+:\d+: Failure)$", Printed::Inline, Some(Rule::new("", r"^\s*([^\[\s].*)"))),
    // C compilers and their imitators
    cause("error: ", r"^(\S+:\d+(?::\d+)?: (?:fatal )?error: .*)", Printed::Inline, None),
];
static PLACES: [Rule; 2] = [
    Rule::new("File \"", r#"File "(?:\./)?([^"]+)", line (\d+)"#),
    Rule::new(
        ":",
        r"(?:^|[\s(])(?:file://)?(?:\./)?([^\s(:'\x22]+\.(?:py|rb|rs|go|[cm]?[jt]sx?|java|cc?|[ch]pp|cxx|h)):(\d+)",
    ),
];
static GENERIC: Rule =
    Rule::new("", r"(?i)error|fail|fatal|not found|no such|denied|cannot|expected|timed out");

/// At most 25 distinct lines, in the log's order. Where no rule applies, they are its last telling lines.
pub fn root_causes(log: &str) -> Vec<String> {
    let lines: Vec<&str> = without_passed_go_tests(lines(log).collect());
    let mut causes = distinct((0..lines.len()).filter_map(|at| cause_at(&lines, at)));
    if causes.is_empty() {
        causes = distinct(
            lines.iter().filter(|line| GENERIC.find(line).is_some()).map(|line| line.trim().to_owned()),
        );
    }
    if causes.is_empty() {
        causes = distinct(
            lines
                .iter()
                .rev()
                .filter(|line| !line.is_empty())
                .take(FALLBACK_LINES)
                .map(|line| line.trim().to_owned()),
        );
        causes.reverse();
    }
    causes
}

/// What a Go test logs looks the same whether it fails or not.
fn without_passed_go_tests(lines: Vec<&str>) -> Vec<&str> {
    let mut kept: Vec<&str> = Vec::new();
    for line in lines {
        if line.starts_with("--- PASS") || line.starts_with("--- SKIP") {
            while kept.pop_if(|last| last.starts_with("    ") || last.starts_with("=== ")).is_some() {}
        }
        kept.push(line);
    }
    kept
}

fn distinct(causes: impl Iterator<Item = String>) -> Vec<String> {
    causes.map(|cause| cause.chars().take(MAX_CAUSE).collect::<String>()).unique().take(MAX_CAUSES).collect()
}

fn cause_at(lines: &[&str], at: usize) -> Option<String> {
    let (cause, found) = CAUSES.iter().find_map(|cause| Some((cause, cause.rule.find(lines[at])?)))?;
    let below = &lines[at + 1..];
    let diff = diff_in(below);
    let (details_end, place_start) =
        diff.as_ref().map_or((NEARBY, 0), |diff| (diff.lines.start, diff.lines.end));
    let own = below.iter().take(details_end).take_while(|line| !ends_details(line));
    let details = own.filter_map(|line| Some(cause.details.as_ref()?.find(line)?.at(1))).take(3);
    let values = diff.as_ref().map(|diff| diff.values.as_str());
    let parts: Vec<&str> =
        [found.at(1)].into_iter().chain(details).chain(values).filter(|part| !part.is_empty()).collect();
    let above = lines[at.saturating_sub(NEARBY)..at].iter().rev();
    let place = match cause.place {
        Printed::Inline => None,
        Printed::Before => own_place(above),
        Printed::After if lines[at].contains("SyntaxError") => own_place(above),
        Printed::After => own_place(below[place_start..].iter().take(NEARBY)),
    };
    Some(place.unwrap_or_default() + &parts.join(" "))
}

fn ends_details(line: &str) -> bool {
    ["error", "warning", "----", "failures:", "stack backtrace", "code: ", "stack: ", "at "]
        .iter()
        .any(|start| line.trim_start().starts_with(start))
}

/// Each file and line of the project's own that a log names, in its order.
pub fn places_in(log: &str) -> Vec<(String, usize)> {
    lines(log).filter_map(place_on).collect()
}

/// The places of the project's own that the first failure's traceback names, the innermost first.
pub fn traceback_in(log: &str) -> Vec<(String, usize)> {
    let from_start = lines(log).skip_while(|line| place_on(line).is_none());
    let is_heading = |line: &str| {
        ["===", "___", "--- FAIL", "---- ", "not ok"].iter().any(|start| line.starts_with(start))
    };
    let mut places: Vec<_> = from_start.take_while(|line| !is_heading(line)).filter_map(place_on).collect();
    // Only Python prints the innermost call last.
    if places.first().is_some_and(|(path, _)| path.ends_with(".py")) {
        places.reverse();
    }
    places
}

/// The first place in the project's own code.
fn own_place<'a>(mut lines: impl Iterator<Item = &'a &'a str>) -> Option<String> {
    lines.find_map(|line| place_on(line)).map(|(path, line)| format!("{path}:{line}: "))
}

fn place_on(line: &str) -> Option<(String, usize)> {
    let found = PLACES.iter().find_map(|rule| rule.find(line))?;
    let is_own = !found.at(1).starts_with(['/', '<'])
        && !["site-packages", "node_modules"].iter().any(|folder| found.at(1).contains(folder));
    Some((found.at(1).to_owned(), found.at(2).parse().ok()?)).filter(|_| is_own)
}
