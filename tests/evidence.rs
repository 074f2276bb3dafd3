//! Checks that a model wrote, flaky tests, and the review of each attempt.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

const WORK: &str = "echo 'print(2)' > a.py";

/// Plans one task with this check, and gives `rewritten` when it is asked for another.
fn planning(check: &'static str, rewritten: &'static str) -> Ran {
    let server = ScriptedServer::start(move |request| {
        match request.text() {
        text if text.contains("Write the plan.") => {
            Answer::text(json!({"tasks": [{"id": "a", "instructions": "a", "outputs": ["a.py"], "checks": [check]}], "checks": []}).to_string())
        }
        text if text.contains("corrected check") => code(rewritten),
        _ => obey(request),
    }
    });
    Project::new(&[]).run(
        &server,
        &[WORK, "--split=always", "--max-depth=1", "--check-timeout=5s", "--permissions=deny bash(curl *)"],
    )
}

#[test]
fn a_models_check_that_cannot_fail_or_may_not_run_is_dropped() {
    for (check, why) in [
        ("python3 a.py || true", "passes before any work"),
        ("curl x", "forbids it"),
        ("python3 a.py; pkill a.py", "by name"),
    ] {
        let ran = planning(check, "");
        assert_eq!(ran.says("is dropped").says(why).ends("unverified")["evidence"], "none");
    }
}

#[test]
fn a_models_check_that_is_broken_or_wrong_is_rewritten() {
    for check in ["python3 -c 'print(('", "no-such-program a.py", "python3 other.py", "python3 a.py | grep 3"]
    {
        let ran = planning(check, "python3 a.py | grep 2");
        assert_eq!(ran.says("is rewritten").ends("verified")["evidence"], "model", "{check}");
    }
    planning("python3 -c 'print(('", "python3 a.py || echo 2").says("is dropped").ends("unverified");
    planning("python3 a.py | grep 3", "true").ends("failed");
}

/// A test that fails on these runs of it, counted from 1.
fn failing_on(runs: &str) -> String {
    format!(
        "import os, unittest\nclass T(unittest.TestCase):\n    def test_luck(self):\n        with open(os.environ['TMPDIR'] + '/runs', 'a') as runs:\n            runs.write('x')\n            assert runs.tell() not in {runs}\n"
    )
}

#[test]
fn a_flaky_test_is_reported_and_is_neither_evidence_nor_a_fault() {
    let flags = [&["Make the tests pass"], &ONCE[..]].concat();
    let server = running("echo 'def add(a, b): return a + b' > calc.py");
    let result =
        Project::new(&[("test_luck.py", &failing_on("[1]"))]).run(&server, &flags).ends("unverified");
    assert_eq!(result["flaky"], json!(["test_luck.T.test_luck"]));
    let result = Project::new(&[STUB, TEST, ("test_luck.py", &failing_on("[3]"))])
        .run(&server, &flags)
        .ends("verified");
    assert_eq!(result["flaky"], json!(["test_luck.T.test_luck"]));
    Project::new(&[STUB, TEST, ("test_luck.py", &failing_on("range(3, 99)"))])
        .run(&server, &flags)
        .ends("failed");
}

#[test]
fn grep_leaving_early_invents_no_failure() {
    let check = "--check=python3 a.py | grep -q 1";
    Project::new(&[("b.py", "")])
        .run(&running("echo 'for n in range(10**6): print(n)' > a.py"), &["Write a.py", check])
        .ends("verified");
}

#[test]
fn markers_and_secrets_go_back_to_the_model_and_leftovers_warn() {
    let secret = ["AKIA", "QWERTYUIOP123456"].concat();
    for (flag, slip) in [("--isolate", "<<<<<<< HEAD"), ("--in-place", &secret)] {
        let project = Project::new(&[STUB, TEST]);
        let tidy = write("calc.py", "def add(a, b):\n    print('DEBUG', a)\n    return a + b\n");
        let review = Answer::call("review_diff", json!({}));
        let server = ScriptedServer::replies([
            write("notes", slip),
            write("calc.py", RIGHT),
            review,
            finish(),
            bash("rm notes"),
            tidy,
            finish(),
        ]);
        let ran = project.run(&server, &["Implement add in calc.py", flag]);
        ran.says("calc.py:2 looks left over").ends("verified");
        assert!(
            server.requests()[1..5].iter().all(|request| request.text().contains("notes:1 adds"))
                && !project.has("notes")
        );
    }
}

#[test]
fn a_question_reviews_what_git_has_not_committed() {
    let project = Project::new(&[("a.js", "debugger;\n"), ("b.js", "debugger;\n")]);
    project.sh("git init -q .; git add a.js");
    for (staged, sees_untracked) in [(false, true), (true, false)] {
        let server =
            ScriptedServer::replies([Answer::call("review_diff", json!({"staged": staged})), finish()]);
        project.run(&server, &["ask", "Any slips?"]).ends("answered");
        let told = server.requests()[1].text();
        assert!(told.contains("a.js:1 looks") && told.contains("b.js:1 looks") == sees_untracked, "{told}");
    }
}

#[test]
fn no_text_steers_the_terminal() {
    let noise = "\x1b]0;title\x07\u{9b}2J\u{202e}";
    let project = Project::new(&[("a.py", "")]);
    let server = ScriptedServer::start(move |request| match request.turns() {
        0 => write(&format!("a{noise}"), noise),
        1 => Answer::text(noise),
        _ => Answer::call("finish", json!({"summary": noise})),
    });
    let run = |flag| {
        project.divvy(&[
            noise,
            flag,
            "--base-url",
            &server.url(),
            "--check=cat a?*; false",
            "--max-retries=1",
        ])
    };
    let shown = [
        run("-v"),
        run("--json"),
        project.divvy(&["report", "-v"]),
        project.divvy(&["status"]),
        project.divvy(&["sessions"]),
    ];
    for Ran { out, err, .. } in shown {
        assert!(out.contains("title") && !(out + &err).contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']));
    }
}
