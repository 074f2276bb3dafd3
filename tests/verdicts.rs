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
        let server = ScriptedServer::replies([finish()]);
        Project::new(files).run(&server, &[&["Implement add"], &ONCE[..]].concat()).ends("failed");
        assert!(answers(&server)[0].contains("No file has been changed yet"), "{:?}", answers(&server));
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
        .run(&obedient(), &["touch bu$(echo ilt); echo $$ > other", "--check=ls built", "--max-stall=0"])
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
    for goal in ["Get the build green", "让所有测试通过", "Répare tout", "Fix double, so that all tests pass"]
    {
        let ran = Project::new(&TWO_BUGS).run(&writing(DOUBLED), &[goal]);
        assert_eq!(ran.ends("unverified")["cause"], "old_failures", "{goal}");
        assert!(
            matches!(&ran.events("objected")[..], [once] if once["text"].to_string().contains("test_half"))
        );
    }
    for goal in ["Fix double", "修复double函数", "Répare double"] {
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
    assert!(ran.ends("unverified")["doubts"][0].as_str().unwrap().contains("`double`"));
}

#[test]
fn an_old_failure_counts_against_work_only_if_it_is_named_or_was_worked_on_in_vain() {
    let wrong = "def double(x):\n    return x + 3\n\n\ndef half(x):\n    return x\n";
    Project::new(&TWO_BUGS).run(&writing(wrong), &["Répare tout", ONCE[0], ONCE[1]]).ends("failed");
    Project::new(&TWO_BUGS).run(&writing(DOUBLED), &["Fix test_half", ONCE[0], ONCE[1]]).ends("failed");
    let linted = [("a.c", ""), ("Makefile", "test:\n\t@echo 'old.c:1:1: error: old'; cat a.c; false\n")];
    for (files, goal) in [(&TWO_BUGS, "echo half the tests > notes"), (&linted, "echo > a.c")] {
        assert_eq!(Project::new(files).run(&obedient(), &[goal]).ends("unverified")["cause"], "old_failures");
    }
    let worse = "echo 'a.c:1:1: error: new' > a.c";
    Project::new(&linted).run(&obedient(), &[worse, ONCE[0], ONCE[1]]).ends("failed");
}

#[test]
fn the_projects_tests_guard_beside_a_check_of_the_users() {
    let files = [("calc.py", DOUBLED), TWO_BUGS[1]];
    let run = |goal, flags: &[&str]| {
        Project::new(&files).run(&obedient(), &[&[goal, "--check=test -f done"], &ONCE[..], flags].concat())
    };
    let breaking = "touch done; echo 'def double(x): return x' >> calc.py";
    run(breaking, &[]).says("test_double").ends("failed");
    run(breaking, &["--only-checks"]).ends("verified");
    assert_eq!(
        run("touch done", &[]).ends("verified")["checks"][1]["tests_failed"],
        json!(["test_calc.py::test_half"])
    );
    Project::new(&[("test_slow.py", "def test_it():\n    __import__('time').sleep(600)\n")])
        .run(&obedient(), &["touch done", "--check=test -f done", "--check-timeout=2s"])
        .says("is left out")
        .ends("verified");
    let result = Project::new(&[STUB, TEST])
        .run(&writing(RIGHT), &["Implement add", "--check=python3 -m pytest -q"])
        .ends("verified");
    assert_eq!(result["checks"].as_array().unwrap().len(), 1, "the same tests are not run again");
}

#[test]
fn a_project_without_tests_is_told_so_before_the_work() {
    let warns =
        |files| Project::new(files).run(&obedient(), &["touch notes"]).out.contains("no tests were found");
    assert!(warns(&[STUB]) && !warns(&[STUB, TEST]));
}

#[test]
fn a_test_that_fails_or_hangs_on_the_old_code_is_evidence_if_it_reaches_what_the_goal_names() {
    let test = "from calc import *\n\n\ndef test_double():\n    assert double(2) == 4\n";
    let added = "echo '    assert double(4) == 8' >> test_calc.py";
    let hanging = "def double(x):\n    while x > 2:\n        pass\n    return x + 2\n";
    for (calc, goal, status) in [
        (TWO_BUGS[0].1, "Rends-le juste", "verified"),
        (TWO_BUGS[0].1, "Rends `half` juste", "unverified"),
        (hanging, "Rends-le juste", "verified"),
    ] {
        let added =
            if calc == hanging { added.replace("'    a", "'def test_four(): a") } else { added.to_owned() };
        let server = running(&format!("printf '{DOUBLED}' > calc.py; {added}"));
        Project::new(&[("calc.py", calc), ("test_calc.py", test)])
            .run(&server, &[goal, "--check-timeout=8s"])
            .ends(status);
    }
}

#[test]
fn a_new_test_may_reach_a_function_that_is_named_after_the_one_in_the_goal() {
    let code =
        "def hex_list(text):\n    return [text]\n\n\ndef get_hex_list(text):\n    return [int(text)]\n";
    let test = "from calc import *\n\n\ndef test_plain():\n    assert get_hex_list('2') == [2]\n";
    let server = running(
        r#"sed -i 's/int(text)/int(text, 0)/' calc.py; echo 'def test_hex(): assert get_hex_list("0x2") == [2]' >> test_calc.py"#,
    );
    Project::new(&[("calc.py", code), ("test_calc.py", test)])
        .run(&server, &["Allow 0x in hex_list"])
        .ends("verified");
}
