//! After any sequence of work, stops, undos, redos, outside edits and restarts, what is shown agrees with the files.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;
use crate::served::Served;

const SEEDS: u64 = 4;
const STEPS: usize = 12;
const FILES: [&str; 2] = ["a", "b"];
const START: &str = "-- start\n";
const FLAGS: &[&str] = &["--yolo", "--explore=off", "--strategy=tools"];

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The model gives the file that its task names one line that was never there. Asked to, it then hangs.
fn model(is_hanging: Arc<AtomicBool>) -> ScriptedServer {
    let count = AtomicUsize::new(0);
    ScriptedServer::start(move |request| {
        let task_in = |text: &str| {
            let words =
                text.lines().rev().map(|line| line.rsplit(']').next().unwrap().trim_start_matches("Task: "));
            words.map(str::to_owned).find(|line| {
                ["Plan", "Ask ", "Write ", "Hang "]
                    .iter()
                    .any(|start| line.starts_with(start) && line.len() < 8)
            })
        };
        let (task, is_first) = (task_in(&request.text()).unwrap(), task_in(request.last()).is_some());
        match task.split(' ').collect::<Vec<_>>()[..] {
            ["Plan"] => Answer::text(json!({"tasks": FILES.map(|file| json!({"id": file, "instructions": format!("Write {file}")}))}).to_string()),
            ["Ask", file] if is_first => Answer::call("dispatch", json!({"task": format!("Write {file}")})),
            ["Write" | "Hang", file] if is_first => bash(&format!("echo -- {} > {file}", count.fetch_add(1, Ordering::Relaxed))),
            ["Hang", _] => {
                is_hanging.store(true, Ordering::Relaxed);
                Answer::hang()
            }
            _ => Answer::text("Done."),
        }
    })
}

/// By path: the text before and after, and how the file is said to stand.
fn sides(diff: &Value) -> BTreeMap<String, ([String; 2], Value)> {
    let side = |file: &Value, kind: &str| {
        let lines =
            items(&file["hunks"]).flat_map(|hunk| items(&hunk["lines"])).filter(|line| line["kind"] == kind);
        lines.map(|line| format!("{}\n", line["text"].as_str().unwrap())).collect()
    };
    let entry = |file: &Value| {
        (
            file["path"].as_str().unwrap().to_owned(),
            (["removed", "added"].map(|kind| side(file, kind)), file["standing"].clone()),
        )
    };
    items(&diff["files"]).map(entry).collect()
}

#[track_caller]
fn assert_agrees(served: &Served, session: &str, project: &Project, is_edited: &[bool; 2], story: &[String]) {
    let (view, get) = (served.api(session, Value::Null), |path: String| {
        sides(&served.api(&format!("{session}/{path}"), Value::Null))
    });
    let whole = get("diff".into());
    let turns = items(&view["turns"])
        .enumerate()
        .map(|(at, turn)| (get(format!("diff?turn={at}")), turn["is_undone"] == true));
    let tasks = items(&view["tasks"]).filter(|task| task["is_leaf"] == true && view["chat"].is_null());
    let tasks = tasks
        .map(|task| (get(format!("task?id={}", task["id"].as_str().unwrap())), task["status"] != "passed"));
    let parts: Vec<_> = turns.chain(tasks).collect();
    for (file, is_edited) in FILES.into_iter().zip(is_edited) {
        let (now, context) = (project.read(file), format!("{file} after {story:?}: {view}"));
        assert_eq!(served.api(&format!("/files?path={file}"), Value::Null)["text"], now);
        for ([_, after], standing) in
            parts.iter().map(|(part, _)| part).chain([&whole]).filter_map(|part| part.get(file))
        {
            assert_eq!(standing.is_null(), *after == now, "{context}");
        }
        let standing: Vec<_> =
            parts.iter().filter_map(|(part, is_gone)| Some((&part.get(file)?.0[1], is_gone))).collect();
        assert!(standing.iter().all(|(_, is_gone)| !**is_gone), "{context}");
        if !is_edited {
            assert_eq!(
                whole.get(file).map_or([START, START], |(sides, _)| [&sides[0], &sides[1]]),
                [START, &now],
                "{context}"
            );
            assert_eq!(standing.last().map_or(START, |(after, _)| after), now, "{context}");
        }
    }
    let passed =
        items(&view["tasks"]).filter(|task| task["level"] == 1 && task["status"] == "passed").count();
    assert!(!view["chat"].is_null() || passed == whole.len(), "{story:?}: {view}");
}

fn wander(seed: u64, is_chat: bool) {
    let (mut random, is_hanging) = (fastrand::Rng::with_seed(seed), Arc::<AtomicBool>::default());
    let (project, server) = (Project::new(&FILES.map(|file| (file, START))), model(is_hanging.clone()));
    let flags = [FLAGS, if is_chat { &[] } else { &["--split=always"] }].concat();
    let mut served = Served::start(&project, &server, &flags);
    let session = served.session(if is_chat {
        json!({"goal": "Write a", "chat": "direct"})
    } else {
        json!({"goal": "Plan"})
    });
    let (mut seq, mut is_edited, mut story) =
        (served.ended_after(&session, &json!(0))["seq"].clone(), [false; 2], Vec::new());
    for step in 0..STEPS {
        let (at, post) =
            (random.usize(..2), |path: &str, body| served.api(&format!("{session}/{path}"), body));
        let (file, action) = (
            FILES[at],
            random
                .choice([
                    "work", "work", "dispatch", "stop", "undo one", "undo one", "undo", "edit", "restart",
                ])
                .unwrap(),
        );
        story.push(format!("{seed}: {action} {file}"));
        match (action, is_chat) {
            ("work", true) => _ = post("turns", json!({"goal": format!("Write {file}"), "chat": "direct"})),
            ("dispatch", true) => {
                _ = post("turns", json!({"goal": format!("Ask {file}"), "chat": "foreman"}))
            }
            ("work" | "dispatch" | "stop", false) => {
                served.command(&session, json!({"command": "redo", "node": file}))
            }
            ("stop", true) => {
                post("turns", json!({"goal": format!("Hang {file}"), "chat": "direct"}));
                wait_until(|| is_hanging.swap(false, Ordering::Relaxed));
                served.command(&session, json!({"command": "interrupt"}));
            }
            ("undo one", true) => _ = post("turns/undo", json!({})),
            ("undo" | "undo one", _) => _ = post("undo", json!({})),
            ("edit", _) => {
                is_edited[at] = fs::write(project.root.join(file), format!("mine {step}\n")).is_ok()
            }
            _ => served = Served::start(&project, &server, &flags),
        }
        if !["edit", "restart"].contains(&action) {
            seq = served.ended_after(&session, &seq)["seq"].clone();
        }
        assert_agrees(&served, &session, &project, &is_edited, &story);
    }
}

#[test]
fn in_a_chat() {
    (0..SEEDS).for_each(|seed| wander(seed, true));
}

#[test]
fn in_a_run() {
    (0..SEEDS).for_each(|seed| wander(seed, false));
}

#[test]
fn an_undo_names_its_turn_and_fails_if_it_leaves_a_file() {
    let (project, server) = (Project::new(&FILES.map(|file| (file, START))), model(Arc::default()));
    let served = Served::start(&project, &server, FLAGS);
    let session = served.session(json!({"goal": "Write a", "chat": "direct"}));
    let mut ended = served.ended_after(&session, &json!(0));
    for (path, body) in [
        ("turns", json!({"goal": "Write b"})),
        ("turns/undo?turn=1", json!({})),
        ("turns/undo?turn=1", json!({})),
    ] {
        served.api(&format!("{session}/{path}"), body);
        ended = served.ended_after(&session, &ended["seq"]);
    }
    assert_eq!(FILES.map(|file| project.read(file)), ["-- 0\n", START]);
    project.sh("echo mine > a");
    served.api(&format!("{session}/turns/undo"), json!({}));
    let ended = served.ended_after(&session, &ended["seq"]);
    assert_eq!(
        [&ended["status"], &ended["turns"][0]["is_undone"], &ended["turns"][0]["skipped"]],
        [&json!("failed"), &json!(false), &json!(["a"])]
    );
}

#[test]
fn a_test_that_two_checks_run_counts_once() {
    let (project, server) =
        (Project::new(&[STUB, TEST]), ScriptedServer::replies([write("calc.py", RIGHT), finish()]));
    let served = Served::start(&project, &server, &[]);
    let session =
        served.session(json!({"goal": "Add", "checks": ["python3 -m unittest", "python3 -m pytest"]}));
    assert_eq!(
        served.ended_after(&session, &json!(0))["tasks"][1]["tests"],
        json!({"passed": 1, "failed": 0})
    );
}
