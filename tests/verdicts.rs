//! What ends `verified`, and what does not.

use divvy_testkit::ScriptedServer;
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
