//! A session's status follows its checks and files as they are now, and every stop has a way on.

use divvy_testkit::ScriptedServer;
use serde_json::{Value, json};

use crate::harness::*;
use crate::served::Served;
use crate::terminal::Terminal;

fn status(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.divvy(&["status", "--json"]).out).unwrap()["status"].clone()
}

#[test]
fn a_verdict_holds_only_for_the_files_that_it_was_given_on() {
    let project = Project::new(&[("a", "old\n")]);
    project.run(&obedient(), &["echo new > a", "--check=grep new a"]).ends("verified");
    for (edit, expected) in
        [("echo mine > a", "outdated"), ("echo old > a", "undone"), ("echo new > a", "verified")]
    {
        project.sh(edit);
        assert_eq!(status(&project), expected);
    }
    project.divvy(&["undo"]).exits(0);
    assert_eq!(status(&project), "undone");
    project.divvy(&["resume"]).exits(1).says("undone: its changes were taken back");
}

#[test]
fn an_added_task_that_mends_a_stalled_one_makes_the_session_verified() {
    // No check shows that the second one's first task is done.
    for additions in [&[("touch a", "verified")][..], &[("touch b", "failed"), ("touch a", "unverified")]] {
        let (project, server) = (Project::new(&[]), obedient());
        let served = Served::start(&project, &server, &ONCE);
        let session = served.session(json!({"goal": "touch wrong", "checks": ["test -f a"]}));
        served.awaits(&session, "failed");
        for (text, expected) in additions {
            served.api(&format!("{session}/commands"), json!({"command": "add", "text": text}));
            served.awaits(&session, expected);
        }
    }
}

#[test]
fn a_redone_task_that_changes_nothing_stays_passed() {
    let (project, server) = (Project::new(&[]), obedient());
    let line = |id: &str| json!({"id": id, "instructions": format!("grep -s {id} f || echo {id} >> f")});
    let plan = project.plan(json!({"goal": "g", "checks": ["grep b f"], "tasks": [line("a"), line("b")]}));
    let session =
        format!("/sessions/{}", project.run(&server, &[&plan]).ends("verified")["session"].as_str().unwrap());
    let served = Served::start(&project, &server, &[]);
    served.api(&format!("{session}/commands"), json!({"command": "redo", "node": "a"}));
    served.awaits(&session, "verified");
    let summary = served.api(&format!("{session}/task?id=a"), Value::Null)["summary"].to_string();
    assert!(summary.contains("Nothing had to be changed"), "{summary}");
}

/// It does the work only once it has a hint.
fn needing_a_hint() -> ScriptedServer {
    ScriptedServer::start(|request| match request.turns() {
        0 => bash(if request.text().contains("call it a") { "touch a" } else { "touch wrong" }),
        _ => finish(),
    })
}

#[test]
fn a_guided_run_asks_before_it_gives_up_and_redo_takes_a_hint() {
    for (lines, hint) in [(&["call it a"][..], None), (&["y", "n"], Some("/redo task call it a"))] {
        let (project, server) = (Project::new(&[]), needing_a_hint());
        let mut terminal = Terminal::open(
            &project,
            &server,
            &["Make the file", "--guided", "--check=test -f a", ONCE[0], ONCE[1]],
        );
        terminal.answer("plan> ", "yes");
        lines.iter().for_each(|line| _ = terminal.answer("Try again? ", line));
        hint.into_iter().for_each(|hint| _ = terminal.answer("Enter ends", hint));
        terminal.expect("verified").answer("Enter ends", "").exits(0);
    }
}
