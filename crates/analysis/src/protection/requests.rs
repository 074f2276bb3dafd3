//! Whether a goal asks for a change to the test side. Where it does not say so outright, it does not.

use divvy_diagnostics::Revision;
use divvy_verifier::is_test_path;

use super::builds::is_build_file;
use super::tests_kept::is_code;
use crate::goal::mentions;

const VERBS: &str = "update regenerate refresh rewrite change adjust adapt edit modify correct remove delete replace port convert migrate refactor";
/// These ask for a change only to a file that holds no test, since "fix the tests" mostly means the code.
const WEAK_VERBS: &str = "fix set add translate";
const NEGATIONS: &str = "not don't never without no cannot";
const FILLERS: &str = "the a an all any its their this that these those old stale outdated obsolete existing";
const OUTCOMES: &str =
    "pass passes passing fail fails failing failure failures match matches green expects expect";
const VERDICTS: &str = "wrong stale outdated obsolete";
const TEST_NOUNS: &str = "test tests assertion assertions expectation expectations";
const DATA_NOUNS: &str = "snapshot snapshots golden fixture fixtures expected";
const BREAKS: &str = "so but until then because such";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether it asks for a change to tests, of which some may then go.
pub fn asks_to_change_tests(goal: &str) -> bool {
    asks(goal, false, |word| is_in(TEST_NOUNS, word) || is_test_path(word))
}

pub(super) fn asks_to_change(goal: &str, Revision { path, old, .. }: &Revision) -> bool {
    let lower = path.to_lowercase();
    let is_file =
        |word: &str| word.contains(['.', '/']) && format!("/{lower}/").contains(&format!("/{word}/"));
    // What runs the tests must be named.
    let runs_tests = is_build_file(path) || (path.ends_with(".sh") && !is_test_path(path));
    let is_it = |word: &str| {
        is_file(word)
            || (!runs_tests && is_in(TEST_NOUNS, word))
            || (!runs_tests && !is_code(path) && is_in(DATA_NOUNS, word))
            || (word.starts_with("test_") && mentions(&old.to_lowercase(), word))
    };
    asks(goal, false, is_it) || (!is_test_path(path) && asks(goal, true, is_file))
}

fn asks(goal: &str, takes_weak_verbs: bool, is_it: impl Fn(&str) -> bool) -> bool {
    let goal = goal.to_lowercase().replace(". ", ";");
    goal.split([';', ',', '\n']).any(|sentence| {
        let words = sentence.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let words: Vec<&str> = words.filter(|word| !is_in(FILLERS, word)).collect();
        words.split(|word| is_in(BREAKS, word)).any(|clause| {
            let is_verb = |word: &str| is_in(VERBS, word) || (takes_weak_verbs && is_in(WEAK_VERBS, word));
            (0..clause.len()).filter(|&at| is_it(clause[at])).any(|at| {
                let (before, after) = (&clause[..at], &clause[at + 1..]);
                let is_blamed = matches!(after, ["is" | "are", verdict, ..] if is_in(VERDICTS, verdict));
                let is_object = before.iter().rposition(|word| is_verb(word)).is_some_and(|verb| {
                    let between = &before[verb + 1..];
                    let is_placed = takes_weak_verbs && matches!(between, [.., "in" | "to" | "from"]);
                    (between.len() < 2 || matches!(between, [_, "and"]) || is_placed)
                        && !between.iter().chain(after.first()).any(|word| is_in(OUTCOMES, word))
                });
                (is_blamed || is_object) && !before.iter().any(|word| is_in(NEGATIONS, word))
            })
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_outright_request_counts() {
        for (goal, path, expected) in [
            ("Say Hi, and update the snapshots to match", "golden/out.txt", true),
            ("Update the snapshots", "test_a.py", false),
            ("Update the code and the tests", "test_a.py", true),
            ("Update the code and the tests", "package.json", false),
            ("Change test_sum to expect 6", "test_a.py", true),
            ("The test is wrong. It should expect 6", "test_a.py", true),
            ("Set the port to 80 in `config.yaml`.", "config.yaml", true),
            ("Fix run.sh", "run.sh", true),
            ("Fix test_a.py", "test_a.py", false),
            ("Fix the failing tests", "test_a.py", false),
            ("Change add so the tests pass", "test_a.py", false),
            ("Update add and make the tests pass", "test_a.py", false),
            ("Fix add. Do not change the tests", "test_a.py", false),
            ("Make the output match golden/out.txt", "golden/out.txt", false),
            ("Change the output to match golden/out.txt", "golden/out.txt", false),
            ("Fix add to pass the cases in cases.json", "cases.json", false),
        ] {
            let revision = Revision::new(path.into(), b"def test_sum(): pass", b"");
            assert_eq!(asks_to_change(goal, &revision), expected, "{goal}");
        }
    }
}
