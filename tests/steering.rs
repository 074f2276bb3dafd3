//! What a person has decided is binding.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use divvy_testkit::{Answer, ChatRequest, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;
use crate::served::Served;

const SUITE: (&str, &str) = (
    "test_files.py",
    "import os, unittest\n\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert os.path.exists('a')\n    def test_b(self):\n        assert os.path.exists('b')\n",
);

fn task(id: &str) -> Value {
    json!({"id": id, "instructions": format!("touch {id}"), "outputs": [id], "checks": [format!("test -f {id}")]})
}

fn is_planner(request: &ChatRequest) -> bool {
    task_of(request) == "Make both files"
}

/// It plans these tasks, or only the first once it is told `less`. Its integrator makes whatever it is sent back for.
fn planning(
    tasks: Vec<Value>,
    work: impl Fn(&ChatRequest) -> Answer + Send + Sync + 'static,
) -> ScriptedServer {
    ScriptedServer::start(move |request| match request.turns() {
        _ if is_planner(request) && request.text().contains("less") => {
            Answer::text(json!({"tasks": [tasks[0]]}).to_string())
        }
        _ if is_planner(request) => Answer::text(json!({"tasks": tasks}).to_string()),
        2 if request.last().contains("test_b") => bash("touch b"),
        _ => work(request),
    })
}

fn guided(served: &Served, choices: Value) -> String {
    let mut all = json!({"goal": "Make both files", "guided": true});
    choices.as_object().unwrap().iter().for_each(|(name, value)| all[name] = value.clone());
    served.session(all)
}

fn statuses(session: &Value) -> Vec<&str> {
    session["tasks"].as_array().unwrap()[1..].iter().map(|task| task["status"].as_str().unwrap()).collect()
}

#[test]
fn a_task_that_is_taken_out_of_the_plan_is_done_by_no_other() {
    let last = json!({"id": "last", "instructions": "touch last", "integrates": true});
    for (way, checks) in
        [("edit", vec![]), ("edit", vec!["python3 -m unittest"]), ("skip", vec![]), ("words", vec![])]
    {
        let (project, server) =
            (Project::new(&[SUITE]), planning(vec![task("a"), task("b"), last.clone()], obey));
        let served = Served::start(&project, &server, &[]);
        let session = guided(&served, json!({"checks": checks}));
        served.request(&session, "plan");
        match way {
            "edit" => served.answer(
                &session,
                "plan",
                json!({"plan": {"goal": "Make both files", "checks": checks, "tasks": [task("a"), last]}}),
            ),
            "skip" => served.command(&session, json!({"command": "skip", "node": "b"})),
            _ => served.answer(&session, "plan", json!({"words": "do less"})),
        }
        wait_until(|| served.api(&session, Value::Null)["contract"]["omitted"][0] == "b");
        served.answer(&session, "plan", json!("yes"));
        let ended = served.ended_after(&session, &json!(0));
        assert!(project.has("a") && !project.has("b") && ended["status"] != "failed", "{way}: {ended}");
        let told = server.requests().last().unwrap().text();
        assert!(!told.contains("Make both") && told.contains("leave it undone"), "{told}");
    }
}

#[test]
fn a_task_that_is_added_at_the_review_outlasts_a_new_plan() {
    let (project, server) = (Project::new(&[]), planning(vec![task("a"), task("b")], obey));
    let served = Served::start(&project, &server, &[]);
    let session = guided(&served, json!({}));
    served.request(&session, "plan");
    served.command(&session, json!({"command": "add", "text": "touch c"}));
    wait_until(|| served.api(&session, Value::Null)["tasks"][3]["id"] == "added-1");
    served.answer(&session, "plan", json!({"words": "do less"}));
    served.answer(&session, "plan", json!("yes"));
    served.ended_after(&session, &json!(0));
    assert_eq!(project.sh("ls"), "a\nc\n");
}

#[test]
fn a_split_waits_for_approval() {
    for (answer, count) in [("yes", 4), ("no", 2)] {
        let server = ScriptedServer::start(|request| match task_of(request).as_str() {
            "Make both files" => Answer::text(
                json!({"tasks": [{"id": "hard", "instructions": "Hard"}, task("c")]}).to_string(),
            ),
            "Hard" if request.text().contains("give_up") || request.body["tools"].is_array() => give_up(),
            "Hard" => Answer::text(json!({"tasks": [task("a"), task("b")]}).to_string()),
            _ => obey(request),
        });
        let project = Project::new(&[]);
        let served = Served::start(&project, &server, &["--max-stall=1", "--strategy=tools"]);
        let session = guided(&served, json!({}));
        served.answer(&session, "plan", json!("yes"));
        assert!(
            served.request(&session, "split")["subject"].as_str().unwrap().contains("b: touch b")
                && !project.has("a")
        );
        served.answer(&session, "split", json!(answer));
        if answer == "no" {
            served.answer(&session, "stall", json!("no"));
        }
        assert_eq!(
            (statuses(&served.ended_after(&session, &json!(0))).len(), project.has("b")),
            (count, answer == "yes")
        );
    }
}

#[test]
fn a_redo_that_fails_or_is_turned_down_leaves_the_earlier_work_and_no_hint() {
    let server = ScriptedServer::start(|request| match request.turns() {
        0 if request.text().contains("wreck it") => bash("rm a"),
        0 => bash("echo more >> a"),
        _ => finish(),
    });
    let project = Project::new(&[]);
    let served = Served::start(&project, &server, &ONCE);
    let session = served.session(json!({"goal": "Make it", "checks": ["test -f a"], "approve": "manual"}));
    served.answer(&session, "diff", json!("yes"));
    let first = served.ended_after(&session, &json!(0));
    served.command(&session, json!({"command": "hint", "node": "task", "text": "wreck it"}));
    let second = served.ended_after(&session, &first["seq"]);
    served.command(&session, json!({"command": "redo", "node": "task"}));
    served.answer(&session, "diff", json!("no"));
    for ended in [&second, &served.ended_after(&session, &second["seq"])] {
        assert_eq!(
            (&ended["status"], statuses(ended), &ended["best_kept"]),
            (&json!("verified"), vec!["passed"], &Value::Null)
        );
    }
    assert_eq!(project.read("a"), "more\n");
}

#[test]
fn a_running_task_can_be_stopped_skipped_or_given_a_hint() {
    for (command, status, has_a) in
        [("stop", "failed", false), ("skip", "skipped", false), ("hint", "passed", true)]
    {
        let is_working = Arc::new(AtomicBool::new(false));
        let flag = is_working.clone();
        let server =
            planning(vec![task("a"), task("b"), task("c")], move |request| match task_of(request).as_str() {
                "touch a" if request.last().contains("says: get on") => bash("touch a"),
                "touch a" if request.text().contains("get on") => finish(),
                "touch a" => {
                    flag.store(true, Ordering::Relaxed);
                    bash(&format!("sleep 0.2; echo {}", request.turns()))
                }
                _ => obey(request),
            });
        let project = Project::new(&[]);
        let served = Served::start(&project, &server, &[]);
        let session = guided(&served, json!({}));
        served.answer(&session, "plan", json!("yes"));
        wait_until(|| is_working.load(Ordering::Relaxed));
        let mut sent = json!({"command": command, "node": "a"});
        sent.as_object_mut().unwrap().extend(has_a.then(|| ("text".to_owned(), json!("get on"))));
        served.command(&session, sent);
        let ended = served.ended_after(&session, &json!(0));
        assert_eq!(
            (statuses(&ended)[..2].to_vec(), project.has("a"), &ended["tasks"][1]["attempts"]),
            (vec![status, "passed"], has_a, &json!(1))
        );
        assert_eq!(
            ended["status"],
            if command == "stop" { "failed" } else { "unverified" },
            "{command}: {ended}"
        );
    }
}

#[test]
fn a_session_keeps_its_model_over_a_restart_and_says_when_it_is_given_another() {
    let [first, second] = [(); 2].map(|()| ScriptedServer::start(|_| Answer::text("Hello.")));
    let project = Project::new(&[]);
    let served = Served::start(&project, &first, &["--model=one"]);
    let session = served.session(json!({"goal": "Hi", "chat": "direct"}));
    let mut ended = served.ended_after(&session, &json!(0));
    drop(served);
    let served = Served::start(&project, &second, &["--model=two"]);
    for (choices, counts) in [
        (json!({"goal": "Again"}), [2, 0]),
        (json!({"goal": "More", "base_url": second.url(), "model": "two"}), [2, 1]),
    ] {
        assert_eq!(ended["warnings"], json!([]));
        served.api(&format!("{session}/turns"), choices);
        ended = served.ended_after(&session, &ended["seq"]);
        assert_eq!([first.requests().len(), second.requests().len()], counts);
    }
    assert_eq!(first.requests()[1].model(), "one");
    assert!(ended["warnings"][0].as_str().unwrap().contains("goes on with `two`"));
}
