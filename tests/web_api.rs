//! The server's API, with no browser.

use std::sync::atomic::{AtomicBool, Ordering};

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;
use crate::served::Served;

#[test]
fn only_this_page_with_this_token_is_answered() {
    let (project, server) = (Project::new(&[STUB, (".env", "OPENAI_API_KEY=configured-key\n")]), obedient());
    project.sh("echo outside > ../secret && ln -s ../secret link && git init -q");
    let served = Served::start(&project, &server, &[]);
    let cases = [
        ("GET /api/sessions", "", 200),
        ("GET /api/sessions", "authorization: Bearer wrong\r\n", 401),
        ("GET /api/sessions/x/events", "authorization: \r\n", 401),
        ("GET /api/sessions", "origin: http://other.test\r\n", 403),
        ("GET /api/sessions", "origin: null\r\n", 403),
        ("GET /", "host: other.test\r\n", 403),
        ("GET /", "authorization: \r\n", 200),
        ("GET /api/sessions/..%2F..", "", 404),
        ("GET /api/files?path=calc.py", "", 200),
        ("GET /api/files?path=../secret", "", 404),
        ("GET /api/files?path=link", "", 404),
        ("GET /api/files?path=.env", "", 404),
        ("GET /api/files?path=.git/config", "", 404),
    ];
    for (line, headers, expected) in cases {
        let (status, response) = served.send(line, headers, "");
        assert!(
            status == expected && response.contains("default-src 'none'"),
            "{line} {headers}: {response}"
        );
    }
    assert_eq!(
        served.send("POST /api/sessions", "", &json!({"goal": "x".repeat(1 << 20)}).to_string()).0,
        413
    );
    assert!(served.send("POST /api/sessions", "", r#"{"goal": " "}"#).1.contains("the goal is empty"));
    assert_ne!(Served::start(&project, &server, &[]).token, served.token);
}

#[test]
fn a_typed_address_never_gets_the_configured_key_and_a_typed_key_is_not_stored() {
    let (project, own) = (Project::new(&[]), obedient());
    let typed =
        ScriptedServer::start(|request| if request.turns() == 0 { bash("touch a.txt") } else { finish() });
    project.divvy(&["config", "--set", "api-key=configured-key"]).exits(0);
    let served = Served::start(&project, &own, &[]);
    served.api("/models", json!({"base_url": typed.url()}));
    let session = served.session(json!({"goal": "Write a.txt", "base_url": typed.url(), "api_key": "typed-secret", "budget_tokens": 1}));
    served.awaits(&session, "paused");
    project.divvy(&["resume", "--budget-tokens=0"]).exits(4);
    let visits = format!("{:?}", typed.visits());
    assert!(visits.contains("typed-secret") && !visits.contains("configured-key"), "{visits}");
    assert_eq!(project.sh("grep -rl typed-secret . ~ || true"), "");
    served.api("/models", json!({}));
    assert!(format!("{:?}", own.visits()).contains("configured-key"));
}

#[test]
fn a_stream_goes_on_from_its_last_event_and_one_that_is_not_read_holds_nothing_up() {
    let project = Project::new(&[STUB, TEST]);
    let server = calling(vec![("write_file", json!({"path": "calc.py", "content": RIGHT}))]);
    let served = Served::start(&project, &server, &[]);
    let session = served.session(json!({"goal": "Implement add"}));
    let _unread = served.events(&session, "");
    let stored = |headers: &str| served.events(&session, headers).filter(|event| event["event"] != "text");
    let mut seen: Vec<Value> = stored("").take(3).collect();
    served.awaits(&session, "verified");
    let last = served.api(&session, Value::Null)["seq"].as_u64().unwrap();
    seen.extend(stored("last-event-id: 3\r\n").take(last as usize - 3));
    assert!(seen.iter().map(|event| event["seq"].as_u64().unwrap()).eq(1..=last));
    assert!(
        served.api(&format!("{session}/task?id=task"), Value::Null)["diff"]
            .as_str()
            .unwrap()
            .contains("+    return a + b")
    );
    assert_eq!(served.api(&format!("{session}/undo"), json!({}))["restored"], json!(["calc.py"]));
}

#[test]
fn a_session_moves_between_the_terminal_and_the_page() {
    static ANSWERS: AtomicBool = AtomicBool::new(false);
    let server =
        ScriptedServer::start(
            |request| if ANSWERS.load(Ordering::Relaxed) { obey(request) } else { Answer::hang() },
        );
    let interrupt = |child: &std::process::Child| format!("kill -INT {}", child.id());
    let project = Project::new(&[]);
    let (mut served, mut run) = (
        Served::start(&project, &server, &[]),
        project.start(&server, &["touch a.txt", "--check=test -f a.txt"]),
    );
    wait_until(|| server.requests().len() == 1);
    let listed = served.api("/sessions", Value::Null)[0].clone();
    assert_eq!([&listed["status"], &listed["here"]], [&json!("running"), &json!(false)]);
    let session = format!("/sessions/{}", listed["session"].as_str().unwrap());
    assert_eq!(served.send(&format!("POST /api{session}/commands"), "", r#"{"command": "pause"}"#).0, 409);
    project.sh(&interrupt(&run));
    run.wait().unwrap();
    served.api(&format!("{session}/resume"), json!({}));
    wait_until(|| server.requests().len() == 2);
    project.sh(&interrupt(&served.child));
    assert_eq!(served.child.wait().unwrap().code(), Some(130));
    project.divvy(&["status"]).says("interrupted");
    ANSWERS.store(true, Ordering::Relaxed);
    project.run(&server, &["resume"]).ends("verified");
}
