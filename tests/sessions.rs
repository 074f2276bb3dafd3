//! Pausing, resuming and looking at sessions.

use std::fs;
use std::path::PathBuf;

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;
use crate::plans::touching;

fn two_leaves(project: &Project) -> String {
    project.plan(json!({"goal": "Two files", "tasks": [touching("a"), touching("b")]}))
}

fn journal(project: &Project, result: &Value) -> PathBuf {
    project.root.join(".divvy/sessions").join(result["session"].as_str().unwrap()).join("journal.jsonl")
}

#[test]
fn a_budget_pauses_at_once_and_resume_remembers_the_settings() {
    for budget in ["--budget-tokens=3000", "--max-cost=0.005"] {
        let project = Project::new(&[]);
        let server = ScriptedServer::start(|request| obey(request).usage(900, 100));
        let pricing = r#"--pricing={"script": {"input": 1, "output": 11}, "s": {"input": 0, "output": 0}}"#;
        let paused = project.run(&server, &[&two_leaves(&project), budget, pricing]).ends("paused");
        assert_eq!((&paused["calls"], &paused["changed"]), (&json!(3), &json!(["a"])));
        project.divvy(&["status"]).says("pending   b").says("2000 tokens");
        let done = project.divvy(&["resume", "--json"]).ends("verified");
        assert_eq!(
            (&done["tokens"], &done["this_run"]["calls"]),
            (&json!({"input": 3600, "output": 400}), &json!(1))
        );
        assert!((done["cost_usd"].as_f64().unwrap() - 0.008).abs() < 1e-9);
        assert_eq!(project.divvy(&["-resume", "-json"]).ends("verified")["calls"], 4);
        assert_eq!(server.requests().len(), 4, "the call that spent the budget is not made again");
    }
}

#[test]
fn a_dead_endpoint_or_the_clock_pauses_and_a_flag_overrides() {
    for (answer, flag) in [(Answer::status(503, "down"), "--max-time=1h"), (Answer::hang(), "--max-time=1s")]
    {
        let project = Project::new(&[]);
        let paused =
            project.run(&ScriptedServer::replies([answer]), &[&two_leaves(&project), flag]).ends("paused");
        assert_eq!(paused["cost_usd"], Value::Null);
        project.run(&obedient(), &["resume", "--max-time=0"]).ends("verified");
    }
}

#[test]
fn a_signal_saves_and_there_is_one_writer() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let project = Project::new(&[]);
        let server =
            ScriptedServer::start(|request| if request.index == 3 { Answer::hang() } else { obey(request) });
        let child = project.start(&server, &[&two_leaves(&project), "--in-place"]);
        wait_until(|| server.requests().len() == 4);
        project.run(&server, &["Another goal"]).exits(2).says("another divvy");
        project.divvy(&["sessions"]).says("running");
        project.sh(&format!("kill -{signal} {}", child.id()));
        Ran::from(child.wait_with_output().unwrap()).exits(code).says(r#""status":"interrupted""#);
        assert_eq!(project.sh("ls"), "a\n");
        project.divvy(&["resume"]).exits(0).says("verified");
    }
}

#[test]
fn a_merge_that_was_cut_short_is_completed_without_a_call() {
    let (project, server) = (Project::new(&[("x.py", "")]), obedient());
    let path = journal(&project, &project.run(&server, &["touch a b", "--check=ls a b"]).ends("verified"));
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, &text[..text.find(r#"{"event":"node_passed""#).unwrap() + 9]).unwrap();
    project.sh("rm b");
    assert_eq!(project.divvy(&["resume", "--json"]).ends("verified")["calls"], 2);
    assert!(project.has("b"));
    fs::write(&path, text.replacen(r#""format":1"#, r#""format":99"#, 1)).unwrap();
    project.divvy(&["resume"]).exits(2).says("upgrade divvy");
}

#[test]
fn a_session_is_reported_diffed_undone_and_pruned() {
    let project = Project::new(&[STUB, TEST, ("sub/file", "")]);
    let server = ScriptedServer::replies([code("def add(a, b):\n    return 0"), code(RIGHT)]);
    let ran = project.divvy(&["Implement add", "--base-url", &server.url(), "--strategy=draft"]);
    ran.exits(0)
        .says("changed  calc.py")
        .says("`python3 -m unittest` passes (1 test passed), failed before")
        .says("divvy diff");
    assert!(!ran.out.contains('\x1b') && !ran.err.contains('\x1b'));
    project.divvy(&["report", "-v"]).exits(0).says("0 != 5").says("<     return 0");
    let patch =
        Ran::from(project.command(&["diff"]).current_dir(project.root.join("sub")).output().unwrap()).out;
    project.divvy(&["undo"]).exits(0);
    assert_eq!(project.read("calc.py"), STUB.1);
    assert_eq!(project.divvy(&["report", "--json"]).events("reverted")[0]["restored"][0], "calc.py");
    fs::write(project.home.join("patch"), patch).unwrap();
    project.sh("git init -q .; git apply ~/patch; python3 -B -m unittest; git status --short | grep -c divvy | grep 0");

    let latest = project.run(&obedient(), &["touch x"]).ends("unverified");
    project.divvy(&["prune", "--keep=0", "--dry-run"]).says("would delete");
    assert_eq!(project.divvy(&["sessions"]).out.lines().count(), 2);
    project.divvy(&["prune", "--keep=0"]).exits(0);
    assert!(project.divvy(&["sessions"]).out.starts_with(latest["session"].as_str().unwrap()));
    project.divvy(&["status", "--session=../x"]).exits(2).says("no session");
}

#[test]
fn the_key_is_sent_and_appears_nowhere_else() {
    const KEY: &str = "sk-0123456789abcdef";
    let project = Project::new(&[("a.py", ""), (".env", &format!("OPENAI_API_KEY={KEY}\n"))]);
    let server = ScriptedServer::replies([
        bash("env; cat .env; touch a"),
        Answer::call("finish", json!({"summary": KEY})),
        Answer::status(401, KEY),
    ]);
    let run = || {
        Ran::from(
            project
                .command(&["touch a", "-v", "--base-url", &server.url()])
                .env("MY_COPY", KEY)
                .env("OPENAI_API_KEY", KEY)
                .output()
                .unwrap(),
        )
    };
    let (first, refused) = (run(), run());
    refused.exits(2).says("refused the key");
    let requests = server.requests();
    assert_eq!((requests.len(), &requests[0].headers["authorization"]), (3, &format!("Bearer {KEY}")));
    let seen = [requests[1].text(), first.out, refused.err, project.sh("find .divvy -type f -exec cat {} +")];
    assert!(seen.iter().all(|text| !text.contains(KEY)));
}

#[test]
fn the_log_shows_each_check_as_it_was_run() {
    let server = ScriptedServer::replies([code(RIGHT)]);
    let log =
        |flag| Project::new(&[STUB, TEST]).run(&server, &["Implement add", "--strategy=draft", flag]).err;
    assert!(log("-vv").contains("python3 -m unittest -v"));
    assert!(!log("-v").contains("DEBUG"));
    let mut command = Project::new(&[]).command(&["sessions"]);
    Ran::from(command.current_dir("/").env("RUST_LOG", "divvy=loud").output().unwrap())
        .exits(2)
        .says("$RUST_LOG");
}
