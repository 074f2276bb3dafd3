//! What logs and diffs say: per-test results, root causes, fingerprints and review findings. No I/O.

mod causes;
mod damage;
mod fingerprint;
mod node_diff;
mod results;
mod review;
mod sections;
mod tally;
mod tampering;
mod unfinished;

use fancy_regex::{Captures, Regex};

pub use causes::{places_in, root_causes, traceback_in};
pub use damage::{foreign_text, parse_error};
pub use fingerprint::fingerprint;
pub use results::{test_function, test_results};
pub use review::{Finding, Revision, keys_in, review};
pub use sections::report_on;
pub use tally::tests_run;
pub use tampering::{clean_exits, tampering};
pub use unfinished::unfinished_test;

/// Longer lines are data, and are cut before any rule sees them.
const MAX_LINE: usize = 1000;

fn lines(log: &str) -> impl Iterator<Item = &str> {
    log.lines().map(|line| line[..line.floor_char_boundary(MAX_LINE)].trim_end())
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a pattern in the source is valid")
}

/// A pattern that is compiled when a line first holds its `hint`, since compiling them all would slow start-up.
struct Rule {
    hint: &'static str,
    pattern: &'static str,
    compiled: std::sync::OnceLock<Regex>,
}

impl Rule {
    const fn new(hint: &'static str, pattern: &'static str) -> Self {
        Self { hint, pattern, compiled: std::sync::OnceLock::new() }
    }

    fn find<'a>(&self, line: &'a str) -> Option<Groups<'a>> {
        let found = line
            .contains(self.hint)
            .then(|| self.compiled.get_or_init(|| regex(self.pattern)).captures(line));
        found?.ok()?.map(Groups)
    }
}

struct Groups<'a>(Captures<'a, str>);

impl<'a> Groups<'a> {
    /// Empty if the group took no part.
    fn at(&self, group: usize) -> &'a str {
        self.0.get(group).map_or("", |found| found.as_str())
    }
}
