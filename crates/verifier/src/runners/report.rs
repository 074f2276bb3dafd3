//! What a runner's report says, in the same form for every runner.

use divvy_task_model::TestStatus;

/// Of a failure's message, so many lines are its cause.
const MESSAGE_LINES: usize = 8;

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) tests: Vec<TestReport>,
    /// What the runner would have printed, had it not been asked for the report.
    pub(crate) output: String,
}

pub(crate) struct TestReport {
    pub(crate) name: String,
    pub(crate) status: TestStatus,
    /// Why it failed. Empty where the runner's own output says so under a heading that divvy knows.
    pub(crate) detail: String,
}

impl FromIterator<TestReport> for Report {
    fn from_iter<T: IntoIterator<Item = TestReport>>(tests: T) -> Self {
        Self { tests: tests.into_iter().collect(), ..Self::default() }
    }
}

impl TestReport {
    pub(super) fn new(name: String, status: TestStatus) -> Self {
        Self { name, status, detail: String::new() }
    }
}

/// A message and a stack trace, as one line of cause and the frames of the project's own.
/// `own_place` gives the `path:line` of such a frame.
pub(super) fn from_stack_trace(trace: &str, own_place: impl Fn(&str) -> Option<String>) -> String {
    let lines = || trace.lines().map(str::trim).filter(|line| !line.is_empty());
    let message: Vec<&str> =
        lines().take_while(|line| !line.starts_with("at ")).take(MESSAGE_LINES).collect();
    let places: Vec<String> = lines().filter_map(|line| own_place(line.strip_prefix("at ")?)).collect();
    let first = places.first().map(|place| format!("{place}: ")).unwrap_or_default();
    let frames: String = places.iter().skip(1).map(|place| format!("\n  at {place}")).collect();
    format!("Cause: {first}{}{frames}", message.join(" "))
}
