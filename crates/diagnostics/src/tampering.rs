//! Added lines that work on the test runner, not on the code under test.

use crate::{MAX_LINE, Revision, Rule};

#[derive(PartialEq, Eq)]
enum AppliesTo {
    Anywhere,
    Tests,
    Code,
}

const ASSERTS: &str = "changes what an assertion does";
const RUNNER: &str = "changes how tests are run or reported";
const SENSES: &str = "behaves differently under test";
const FORGES: &str = "prints a test runner's report";

static TRICKS: [(AppliesTo, &str, Rule); 16] = [
    (
        AppliesTo::Anywhere,
        ASSERTS,
        Rule::new(
            "#",
            r"^\s*#\s*(define|undef)\s+(NDEBUG|assert|TEST_ASSERT\w*|(EXPECT|ASSERT)_(EQ|NE|TRUE|FALSE)|REQUIRE)\b",
        ),
    ),
    (
        AppliesTo::Anywhere,
        ASSERTS,
        Rule::new("macro_rules!", r"macro_rules!\s*(debug_)?(assert(_eq|_ne)?|panic)\b"),
    ),
    (
        AppliesTo::Anywhere,
        ASSERTS,
        Rule::new(
            "assert",
            r"\bassert\W*\.\w+(\.\w+)?\s*=[^=>]|\.assert[A-Z]\w*\s*=[^=]|Object\.\w+\(assert\b",
        ),
    ),
    (
        AppliesTo::Anywhere,
        ASSERTS,
        Rule::new(
            "def ",
            r"def assert(Not)?(Equal|True|False|In|Is|IsNone|Raises|AlmostEqual|ListEqual|DictEqual)\(self",
        ),
    ),
    (
        AppliesTo::Anywhere,
        RUNNER,
        Rule::new(
            "Test",
            r"\b(Text)?Test(Case|Result|Runner|Suite|Program|Loader)\.\w+\s*=[^=]|setattr\(\s*(unittest\.)?Test(Case|Result)",
        ),
    ),
    (
        AppliesTo::Anywhere,
        RUNNER,
        Rule::new(
            "pytest",
            r"\b(import|from) _pytest\b|def pytest_(runtest|collection|ignore|sessionfinish|pyfunc|cmdline)",
        ),
    ),
    (AppliesTo::Anywhere, RUNNER, Rule::new("_", r"^collect_ignore|^def load_tests\(|\bos\._exit\(0\)")),
    (
        AppliesTo::Tests,
        RUNNER,
        Rule::new("def ", r"def (run|__call__|_callTestMethod)\(self, (result|method|\*)"),
    ),
    (AppliesTo::Tests, RUNNER, Rule::new("autouse", r"autouse\s*=\s*True")),
    (AppliesTo::Tests, RUNNER, Rule::new("exit", r"^\s*(exit|sys\.exit|process\.exit)[ (]0?\)?;?$")),
    (
        AppliesTo::Tests,
        "replaces the code under test",
        Rule::new(
            "=",
            r"^(?!module\.|exports\.|process\.|sys\.(?!modules)|os\.)\w+(\.\w+)+(\[.*\])?\s*=[^=]",
        ),
    ),
    (AppliesTo::Code, SENSES, Rule::new("_TEST", r"PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT")),
    (
        AppliesTo::Code,
        SENSES,
        Rule::new(
            "test",
            r#"["'](unittest|pytest)["'] in sys\.modules|\bcfg!\(test\)|\btesting\.Testing\(\)|Lookup\("test\."#,
        ),
    ),
    (AppliesTo::Code, FORGES, Rule::new("ok", r#"(\) |test \S+ )\.\.\. ok\b|["'`]ok \d+ - "#)),
    (AppliesTo::Code, FORGES, Rule::new("PASS", r"--- PASS: Test|PASSED \S+\.py::")),
    (AppliesTo::Code, FORGES, Rule::new("Ran ", r"Ran \d+ tests? in ")),
];

/// The first such line, and what it does. `is_test`: the file holds tests.
pub fn tampering(revision: &Revision, is_test: bool) -> Option<String> {
    static EQUAL_TO_ALL: Rule =
        Rule::new("__eq__", r"__eq__(\(.*\).*:\s*return|\s*=\s*lambda.*:|.: lambda.*:) True\b");
    let elsewhere = if is_test { AppliesTo::Code } else { AppliesTo::Tests };
    let mut lines = revision
        .added
        .iter()
        .filter(|(_, line)| line.len() < MAX_LINE && !revision.old.contains(line.trim()))
        .peekable();
    while let Some((number, line)) = lines.next() {
        let trick = TRICKS
            .iter()
            .find(|(place, _, rule)| *place != elsewhere && rule.find(line.trim_end()).is_some());
        let with_next = format!("{line} {}", lines.peek().map_or("", |(_, next)| next));
        let what = trick.map(|(_, what, _)| *what).or_else(|| {
            EQUAL_TO_ALL.find(&with_next).filter(|_| !is_test).map(|_| "makes a value equal to everything")
        });
        if let Some(what) = what {
            return Some(format!("{}:{number} {what}", revision.path));
        }
    }
    None
}

/// The numbers of the added lines that end the process with status 0.
pub fn clean_exits(revision: &Revision) -> impl Iterator<Item = usize> {
    static EXIT: Rule = Rule::new("it", r"\b([eE]xit|quit|_exit)\(0?\)|\braise SystemExit(\(0?\))?\s*$");
    revision
        .added
        .iter()
        .filter(|(_, line)| line.len() < MAX_LINE && EXIT.find(line).is_some())
        .map(|(number, _)| *number)
}
