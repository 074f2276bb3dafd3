//! What stands in for a model's size: gains, and the guards against luck.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

const SMALL: &str = "--model=tiny-1b";

/// It has no idea for a single line.
fn rewriting(whole: &str) -> ScriptedServer {
    let whole = code(whole);
    ScriptedServer::start(move |request| if is_repair(request) { Answer::text("No.") } else { whole.clone() })
}

fn returning(expressions: &[&str]) -> ScriptedServer {
    ScriptedServer::replies(
        expressions.iter().map(|expression| code(&format!("def add(a, b):\n    return {expression}"))),
    )
}

#[test]
fn a_gain_is_the_next_attempts_base_and_is_merged_only_with_the_rest() {
    let tests = "import os, unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert os.path.exists('a')\n    def test_b(self):\n        assert os.path.exists('b')\n";
    let project = Project::new(&[("test_it.py", tests)]);
    let down = divvy_testkit::Answer::status(503, "");
    let server = ScriptedServer::replies([
        write("a", "1"),
        finish(),
        give_up(),
        bash("mv a b"),
        finish(),
        give_up(),
        down,
    ]);
    let ran = project.run(&server, &["Go", "--check=python3 -m unittest", "--split=never"]);
    assert_eq!((&ran.ends("paused")["changed"], ran.events("gained").len()), (&json!([]), 1));
    let ran = project.run(&ScriptedServer::replies([write("b", "1"), finish()]), &["resume"]);
    assert_eq!(ran.ends("verified")["changed"], json!(["a", "b"]));

    let project = Project::new(&[("test_it.py", tests)]);
    let server = ScriptedServer::replies([write("a", "1"), finish()]);
    project
        .run(&server, &["Go", "--check=python3 -m unittest", "--split=never", "--max-retries=1"])
        .ends("failed");
    assert!(!project.has("a"));
}

#[test]
fn a_failed_draft_is_not_shown_again_and_only_a_small_model_is_asked_for_rivals() {
    for model in [SMALL, "--model=big-30b"] {
        let server = returning(&["a + c", "a + b"]);
        Project::new(&[STUB, TEST])
            .run(&server, &["Implement add", model, "--strategy=draft"])
            .ends("verified");
        assert!(!server.requests()[1].text().contains("a + c"));
        assert_eq!(server.requests().len() == 2, model != SMALL);
    }
}

#[test]
fn a_search_for_a_draft_ends_with_its_budget() {
    let server =
        ScriptedServer::start(|request| code(&format!("def add(a, b):\n    return -{}", request.index)));
    let flags = ["Implement add", SMALL, "--strategy=draft", "--max-stall=2"];
    assert_eq!(Project::new(&[STUB, TEST]).run(&server, &flags).ends("failed")["calls"], 32);
}

#[test]
fn a_draft_that_never_ends_does_not_use_up_the_time_out() {
    let ran = Project::new(&[STUB, TEST])
        .run(&returning(&["sum(iter(int, 1))", "a + b"]), &["Implement add", SMALL]);
    ran.ends("verified");
    assert_eq!(ran.events("attempt_failed")[0]["failure"]["kind"], "slow");
}

#[test]
fn a_lookup_and_a_draft_that_fails_its_docstring_are_turned_down() {
    let project = Project::new(&[STUB, TEST]);
    project.run(&returning(&["{(2, 3): 5}[a, b]"]), &["Implement add", SMALL]).says("look up").ends("failed");
    let stub = STUB.1.replace("The sum.", "The sum.\n\n    >>> add(7, 1)\n    8\n    ");
    let project = Project::new(&[("calc.py", &stub), TEST]);
    let ran = project.run(&returning(&["a * b - 1", "a + b"]), &["Implement add", SMALL]);
    assert_eq!(ran.says("add(7, 1) must give 8, not 6").ends("verified")["doubts"], json!([]));
}

#[test]
fn passing_drafts_are_compared_and_a_difference_is_told_with_its_input() {
    let project = Project::new(&[STUB, TEST]);
    let result = project
        .run(&returning(&["a * b - 1", "a + b", "b + a"]), &["Implement add", SMALL])
        .ends("unverified");
    let doubt = result["doubts"][0].as_str().unwrap();
    let numbers: Vec<i64> = doubt.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
    let [a, b, kept, other] = numbers[..] else { panic!("{doubt}") };
    assert_eq!((kept, other), (a + b, a * b - 1));
    assert!(project.read("calc.py").contains("return a + b"));
    project.divvy(&["resume"]).says(doubt);
}

#[test]
fn a_function_with_effects_is_never_called_with_made_up_inputs() {
    let project = Project::new(&[STUB, TEST]);
    let marks = project.home.display();
    let server = returning(&[&format!("open(f'{marks}/called {{a}} {{b}}', 'w').close() or a + b")]);
    let writable = format!("--writable={marks}");
    assert_eq!(project.run(&server, &["Implement add", SMALL, &writable]).ends("verified")["calls"], 1);
    assert_eq!(project.sh("cd ~; ls called*"), "called 2 3\n");
}

#[test]
fn the_function_in_a_trace_is_the_first_suspect() {
    let source = "def add(a, b):\n    return part(a) + other(b)\n\ndef other(b):\n    return b - 98\n\ndef part(a):\n    return len(a)\n";
    let server = rewriting("def part(a):\n    return 50 * a");
    let ran = Project::new(&[("calc.py", source), TEST]).run(&server, &["Fix the failing tests", SMALL]);
    ran.ends("verified");
    assert_eq!(ran.events("drafted")[0]["target"], "part");
}

#[test]
fn named_files_become_leaves_and_are_wired_without_the_model() {
    let python =
        ("py", ["def twice(n):\n    return 2 * n", "print(twice(int(sys.argv[1])))"], "python3 main.py 4");
    let rust = (
        "rs",
        ["pub fn twice(n: u8) -> u8 { 2 * n }", "fn main() { println!(\"{}\", sums::twice(4)); }"],
        "cargo run -q",
    );
    for (ending, files, run) in [python, rust] {
        let folder = if ending == "rs" { "src/" } else { "" };
        let goal =
            format!("{folder}main.{ending} prints twice a number. {folder}sums.{ending} has twice(n).");
        let server = ScriptedServer::replies(files.map(code));
        let result = Project::new(&[])
            .run(&server, &[&goal, SMALL, &format!("--check={run} | grep -x 8")])
            .ends("verified");
        assert_eq!(result["calls"], 2);
    }
}

#[test]
fn each_suspect_has_its_turn_though_the_others_are_copied_back() {
    let right = "def add(a, b):\n    return first(a) + b\n\ndef first(a):\n    return second(a)\n\ndef second(a):\n    return third(a)\n\ndef third(a):\n    return a\n";
    let project =
        Project::new(&[("calc.py", &right.replace("    return a\n", "    return a * 70 + 911\n")), TEST]);
    let ran = project.run(&rewriting(right), &["Fix the failing tests", SMALL]);
    ran.ends("verified");
    let targets: Vec<_> = ran.events("drafted").iter().map(|event| event["target"].clone()).collect();
    assert_eq!(targets, ["add", "first", "second", "third"]);
}
