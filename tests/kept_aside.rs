//! A failed attempt's change can be seen, applied and taken back.

use divvy_testkit::ScriptedServer;
use serde_json::{Value, json};

use crate::harness::*;
use crate::served::Served;

pub(crate) const NEARLY: &str = "def add(a, b):\n    return a * b\n";
pub(crate) const FLAGS: [&str; 3] = ["--strategy=tools", ONCE[0], ONCE[1]];

pub(crate) fn failing_model() -> ScriptedServer {
    let edit = |path, content| ("write_file", json!({"path": path, "content": content}));
    calling(vec![edit("calc.py", NEARLY), edit("notes.md", "Nearly.\n")])
}

fn failed(flag: &str) -> Project {
    let project = Project::new(&[STUB, TEST]);
    let result =
        project.run(&failing_model(), &[&["Implement add", flag], &FLAGS[..]].concat()).ends("failed");
    assert_eq!(result["kept"], json!([{"attempt": 1, "task": "task", "paths": ["calc.py", "notes.md"]}]));
    project
}

#[test]
fn it_is_shown_applied_and_undone() {
    for project in ["--isolate", "--in-place"].map(failed) {
        project.divvy(&["diff", "--attempt=1"]).exits(0).says("+    return a * b");
        project.divvy(&["diff", "--attempt=7"]).exits(2).says("one of these attempts: 1");
        assert_eq!(project.read("calc.py"), STUB.1);
        project.divvy(&["apply"]).exits(0);
        assert!(project.read("calc.py") == NEARLY && project.has("notes.md"));
        project.divvy(&["status"]).says("applied");
        project.divvy(&["resume"]).exits(4);
        project.divvy(&["undo"]).exits(0);
        assert!(project.read("calc.py") == STUB.1 && !project.has("notes.md"));
    }
}

#[test]
fn nothing_is_applied_over_a_later_edit() {
    let project = failed("--isolate");
    project.sh("echo '# mine' >> calc.py");
    project.divvy(&["apply"]).exits(2).says("calc.py");
    assert!(project.read("calc.py").ends_with("# mine\n") && !project.has("notes.md"));
}

#[test]
fn an_attempt_that_a_budget_stops_is_kept_too() {
    let server =
        ScriptedServer::replies([write("calc.py", NEARLY).usage(10, 10), bash("true").usage(900, 900)]);
    let project = Project::new(&[STUB, TEST]);
    project.run(&server, &["Implement add", "--budget-tokens=1000"]).ends("paused");
    project.divvy(&["diff", "--attempt=1"]).exits(0).says("+    return a * b");
}

#[test]
fn the_api_offers_the_same() {
    let (project, server) = (Project::new(&[STUB, TEST]), failing_model());
    let served = Served::start(&project, &server, &FLAGS);
    let session = served.session(json!({"goal": "Implement add"}));
    served.awaits(&session, "failed");
    assert_eq!(served.api(&session, Value::Null)["best_kept"], 1);
    assert!(
        served.api(&format!("{session}/diff?attempt=1"), Value::Null)["diff"].to_string().contains("a * b")
    );
    assert_eq!(served.api(&format!("{session}/apply"), json!({}))["applied"], json!(["calc.py", "notes.md"]));
    served.awaits(&session, "applied");
    assert_eq!(project.read("calc.py"), NEARLY);
}
