//! What ends `verified`, and what does not.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

#[test]
fn work_that_no_check_can_tell_from_none_is_unverified() {
    for check in [&["--check=true"][..], &[]] {
        let project = Project::new(&[("a.py", "")]);
        assert_eq!(
            project.run(&obedient(), &[&["echo hi > notes"], check].concat()).ends("unverified")["evidence"],
            "none"
        );
        assert_eq!(project.read("notes"), "hi\n");
    }
}

#[test]
fn a_claim_without_work_fails() {
    for files in [&[STUB, TEST][..], &[("a.py", "")]] {
        Project::new(files)
            .run(&ScriptedServer::replies([finish()]), &[&["Implement add"], &ONCE[..]].concat())
            .ends("failed");
    }
}

#[test]
fn an_unrelated_test_may_go_on_failing_unless_the_check_is_the_users() {
    let other = (
        "test_other.py",
        "import unittest\nclass T(unittest.TestCase):\n    def test_other(self):\n        self.fail()\n",
    );
    let server = ScriptedServer::start(
        |request| if request.turns() == 0 { write("calc.py", RIGHT) } else { finish() },
    );
    let result =
        Project::new(&[STUB, TEST, other]).run(&server, &["Implement add in calc.py"]).ends("verified");
    assert_eq!(result["checks"][0]["tests_failed"], json!(["test_other.T.test_other"]));
    let users = [&["Implement add in calc.py", "--check=python3 -m unittest"], &ONCE[..]].concat();
    Project::new(&[STUB, TEST, other]).run(&server, &users).ends("failed");
}

#[test]
fn a_check_that_passes_only_thanks_to_what_is_not_delivered_fails() {
    let project = Project::new(&[("a.py", ""), (".gitignore", "built\n")]);
    project
        .run(&obedient(), &["touch built; echo $$ > other", "--check=ls built", "--max-stall=0"])
        .says("delivered files")
        .ends("failed");
}

#[test]
fn a_leafs_limits_end_it() {
    let server = ScriptedServer::start(|request| {
        if request.turns() == 0 {
            bash(&format!("printf '%{}s' | tr ' ' x > a", request.index + 1))
        } else {
            finish()
        }
    });
    let run = |flags: &[&str]| {
        Project::new(&[("a.py", "")]).run(&server, &[&["Write a", "--check=cat a; false"], flags].concat())
    };
    assert_eq!(run(&["--max-retries=4"]).says("--max-retries").events("attempt_started").len(), 5);
    run(&["--check=sleep 100", "--check-timeout=100ms", "--max-retries=1"]).ends("failed");
    let ran = Project::new(&[("a.py", "")]).run(&obedient(), &["sleep 100", "--max-elapsed=1s"]);
    ran.says("--max-elapsed").ends("failed");
    assert_eq!(ran.events("planned").len(), 1, "there is no split");
}

const TWO_BUGS: [(&str, &str); 2] = [
    ("calc.py", "def double(x):\n    return x + 2\n\n\ndef half(x):\n    return x\n"),
    (
        "test_calc.py",
        "from calc import *\n\n\ndef test_double():\n    assert double(2) == 4\n    assert double(4) == 8\n\n\n\
         def test_half():\n    assert half(4) == 2\n",
    ),
];
const DOUBLED: &str = "def double(x):\n    return x * 2\n\n\ndef half(x):\n    return x\n";

fn writing(calc: &'static str) -> ScriptedServer {
    ScriptedServer::start(move |request| if request.turns() == 0 { write("calc.py", calc) } else { finish() })
}

#[test]
fn where_the_goal_names_no_code_every_failing_test_counts() {
    for goal in [
        "Get the build green",
        "让所有测试通过",
        "Mach alles heil",
        "Get it green, on the double",
        "Fix double, so that all tests pass",
    ] {
        Project::new(&TWO_BUGS).run(&writing(DOUBLED), &[goal, ONCE[0], ONCE[1]]).ends("failed");
    }
    for goal in ["Fix double", "修复double函数"] {
        let project = Project::new(&TWO_BUGS);
        project.run(&writing(DOUBLED), &[goal]).ends("verified");
        let status = project.divvy(&["status"]);
        status.says("pass now: test_calc.py::test_double").says("still fail: test_calc.py::test_half");
    }
}

#[test]
fn a_planned_check_that_passes_stays_as_a_guard() {
    let project = Project::new(&[
        ("a.c", "int main(void) { return 0; }\n"),
        ("Makefile", "all:\nbuild:\n\tcc -o a a.c\n"),
    ]);
    let server = ScriptedServer::start(|request| match request.text().contains("Write the plan.") {
        true => Answer::text(
            json!({"tasks": [{"id": "a", "instructions": "a", "checks": ["make build"]}]}).to_string(),
        ),
        false => obey(request),
    });
    let run = |goal| project.run(&server, &[goal, "--split=always", "--max-depth=1", ONCE[0]]);
    run("echo broken >> a.c").says("only guards").ends("failed");
    run("true").says("nothing was changed").ends("failed");
    run("echo '// sound' >> a.c").says("`make build` passes").ends("unverified");
}

#[test]
fn a_branch_for_one_test_is_sent_back_and_then_doubted_with_tools_too() {
    let special =
        "def double(x):\n    if x == 4: return 8\n    return x + 2\n\n\ndef half(x):\n    return x\n";
    let ran = Project::new(&TWO_BUGS).run(&writing(special), &["Fix double", "--strategy=tools"]);
    assert!(ran.events("objected")[0]["text"].as_str().unwrap().contains("`double`"));
    assert!(ran.ends("verified")["doubts"][0].as_str().unwrap().contains("`double`"));
}
