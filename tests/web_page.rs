//! The page, in a real Chromium.

use std::sync::atomic::{AtomicBool, Ordering};

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;
use crate::served::Served;

const MARKUP: &str = "<img src=x id=injected onerror=alert(1)>";

#[test]
#[ignore = "needs Chromium"]
fn a_session_is_steered_from_its_goal_to_verified() {
    static HAS_HUNG: AtomicBool = AtomicBool::new(false);
    let server = ScriptedServer::start(|request| {
        let (text, task) = (
            request.text(),
            |id: &str| json!({"id": id, "instructions": format!("Make {id}"), "checks": [format!("test -f {id}")]}),
        );
        match (task_of(request).as_str(), request.turns()) {
            ("Two files", _) if text.contains("use c") => {
                Answer::text(json!({"tasks": [task("a"), task("c")]}).to_string())
            }
            ("Two files", _) => Answer::text(json!({"tasks": [task("a"), task("b")]}).to_string()),
            ("Make a", 0) => write("a", if text.contains("no markup") { "plain\n" } else { MARKUP }),
            ("Make c", 0) => Answer::call("ask", json!({"question": format!("Is it {MARKUP}?")})),
            ("Make c", 1) if !HAS_HUNG.swap(true, Ordering::Relaxed) => Answer::hang(),
            ("Make c", 1) => write("c", request.last()),
            _ => finish(),
        }
    });
    let project = Project::new(&[]);
    let served = Served::start(&project, &server, &[]);
    let page = served.page("");
    page.shows("h1", "What")
        .is_accessible()
        .fill("[name=goal]", "Two files")
        .click("[name=approve]")
        .click("[type=submit]");
    assert_eq!(page.value("location.search"), "");
    page.shows("#contract", "stay as they are");
    page.shows(".node", "Make b").fill(".plan [name=words]", "use c").press("Enter");
    page.shows(".node", "Make c").click(".plan [name=yes]").shows(".request.diff", MARKUP).is_accessible();
    assert_eq!(page.value("!document.getElementById('injected')"), true);
    page.fill(".request.diff [name=words]", "no markup")
        .press("Enter")
        .shows(".request.diff", "+plain")
        .click(".request.diff [name=yes]");
    page.shows(".facts", "1 of 2").shows(".question", MARKUP);
    assert_eq!(page.value("!document.getElementById('injected')"), true);
    page.fill(".question [name=words]", "It is not").press("Enter");
    wait_until(|| HAS_HUNG.load(Ordering::Relaxed));
    page.click("#pause").shows("header .badge", "paused").click("#resume");
    page.shows(".request.diff", "+It is not")
        .click(".request.diff [name=yes]")
        .shows("header .badge", "verified");
    assert_eq!([project.read("a"), project.read("c")], ["plain\n", "It is not"]);
    page.click("#Tasks-0")
        .press("ArrowDown")
        .shows(".pane", "Make a")
        .click(".attempts > details:last-child > summary");
    page.click(".attempts details details > summary").shows(".message.reply", MARKUP);
    page.click("#tab-Timeline")
        .shows(".plot", "2 of 2")
        .is_accessible()
        .click("#tab-Files")
        .click(".files button")
        .shows(".pane", "plain");
    page.click("#tab-Events").fill("#filter", "node_passed").shows("#count", "3 events").is_accessible();
}

#[test]
#[ignore = "needs Chromium"]
fn a_dropped_stream_goes_on_with_no_gap_and_no_repeat() {
    let (project, server) = (Project::new(&[]), obedient());
    let served = Served::start(&project, &server, &[]);
    let session =
        served.session(json!({"goal": "touch a.txt", "checks": ["test -f a.txt"], "approve": "manual"}));
    let page = served.page("");
    // From here on, the test can cut each request, as a network would.
    page.shows("h1", "What").value(
        "const real = fetch; window.cut = new AbortController();
         window.fetch = (url, options) => real(url, {...options, signal: cut.signal})",
    );
    page.click(".sidebar a").shows(".request.diff", "a.txt").click("#tab-Events").value("cut.abort()");
    page.shows("#disconnected", "lost");
    let request = served.api(&session, json!(null))["requests"][0]["request"].clone();
    served.api(
        &format!("{session}/commands"),
        json!({"command": "answer", "request": request, "answer": "yes"}),
    );
    served.awaits(&session, "verified");
    page.value("cut = new AbortController()");
    let count = format!("{} events", served.api(&session, json!(null))["seq"]);
    page.shows("header .badge", "verified").shows(".event", "verified");
    assert_eq!(page.value("document.getElementById('count').textContent"), count);
}

#[test]
#[ignore = "needs Chromium"]
fn a_chat_from_the_terminal_goes_on_in_the_page_in_either_mode() {
    let server = ScriptedServer::start(|request| match request.last() {
        last if last.contains("Task: Hello") => Answer::text("Hello to you."),
        last if last.contains("Task: Do it") => {
            Answer::call("dispatch", json!({"task": "Implement add in calc.py"}))
        }
        last if last.contains("Task: Implement add") => write("calc.py", RIGHT),
        last if last.starts_with("Wrote calc.py") => finish(),
        last if last.starts_with("verified") => Answer::text(format!("All done. {MARKUP}")),
        last if last.contains("Task: Note it") => write("notes", "hello\n"),
        last if last.starts_with("Wrote notes") => Answer::text("Noted."),
        _ => {
            let start = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "Once upon"}}]}));
            Answer::raw([start.as_str()].into_iter().chain(std::iter::repeat_n(":\n\n", 100_000)))
        }
    });
    let project = Project::new(&[STUB, TEST]);
    let id = project.run(&server, &["chat", "--once", "Hello"]).ends("answered")["session"].clone();
    let served = Served::start(&project, &server, &[]);
    let page = served.page(id.as_str().unwrap());
    page.shows(".answer", "Hello to you.").fill("[name=request]", "Do it").press("Enter");
    page.shows(".work", "verified").shows(".chat .patch", "+    return a + b").shows(".answer", MARKUP);
    assert_eq!(page.value("!document.getElementById('injected')"), true);
    page.value("{ const mode = document.querySelector('[name=mode]'); mode.value = 'direct'; mode.dispatchEvent(new Event('change')) }");
    page.fill("[name=request]", "Note it").click("#say").shows(".request.write .patch", "+hello");
    page.click(".request.write [name=yes]").shows(".answer", "Noted.");
    page.click(".turns > div > div:last-child > .undo-turn")
        .shows(".turns", "taken back")
        .shows("header .badge", "answered");
    assert!(!project.has("notes") && project.read("calc.py") == RIGHT);
    page.fill("[name=request]", "A story").click("#say").shows(".live", "Once upon");
    page.click("#stop").shows("header .badge", "interrupted");
    page.click(".sidebar > button")
        .click("[value=foreman]")
        .fill("[name=goal]", "Hello")
        .click("[type=submit]");
    page.shows(".answer", "Hello to you.");
}

#[test]
#[ignore = "needs Chromium"]
fn a_repair_is_shown_and_its_undo_reaches_every_view() {
    let project = Project::new(&[("calc.py", "def add(a, b):\n    total = a - b\n    return total\n"), TEST]);
    let server = ScriptedServer::replies([code("total = a + b")]);
    let served = Served::start(&project, &server, &["--model=tiny-1b"]);
    let session = served.session(json!({"goal": "Fix the failing tests"}));
    let page = served.page(session.trim_start_matches("/sessions/"));
    page.shows("header .badge", "verified")
        .click("#Tasks-1")
        .shows(".suspects", "def add")
        .shows(".suspect", "a - b");
    page.shows(".candidates", "no model")
        .shows(".chosen .added", "a + b")
        .shows(".chosen p", "pass")
        .is_accessible();
    page.click("#tab-Files").click(".files button").shows(".pane", "a + b");
    page.click("#undo")
        .click("header [type=submit]")
        .shows(".pane", "a - b")
        .shows("#undone", "restored calc.py");
    page.shows("header .badge", "undone").shows(".sidebar a", "undone").value("location.reload()");
    page.shows("#verdict", "taken back")
        .shows(".facts", "0 of 1")
        .click("#tab-Changes")
        .shows(".panel", "No change stands");
    page.click("#tab-Timeline").shows(".plot", "0 of 1");
}

#[test]
#[ignore = "needs Chromium"]
fn every_stop_has_a_way_on() {
    static IS_DOWN: AtomicBool = AtomicBool::new(true);
    let wrong = ScriptedServer::replies([Answer::status(404, "model 'scripted' not found")]);
    let right = ScriptedServer::start(|request| match request.turns() {
        _ if IS_DOWN.load(Ordering::Relaxed) => Answer::status(500, "out of memory"),
        0 => bash(if request.text().contains("call it a") { "touch a" } else { "touch wrong" }),
        _ => finish(),
    });
    let project = Project::new(&[]);
    let served = Served::start(&project, &wrong, &[ONCE[0], ONCE[1], "--retry-max-wait=2s"]);
    let session = served.session(
        json!({"goal": "Make the file", "checks": ["test -f a"], "guided": true, "budget_tokens": 1}),
    );
    let page = served.page(session.trim_start_matches("/sessions/"));
    page.click(".plan [name=yes]")
        .shows("[role=alert]", "no model `scripted`")
        .shows("[role=alert]", "the field Model")
        .is_accessible();
    page.fill("[name=base_url]", &right.url()).fill("[name=model]", "other").click("#resume");
    page.shows(".node .retrying", "out of memory").shows(".node .retrying", "Next try in");
    IS_DOWN.store(false, Ordering::Relaxed);
    page.shows("header .badge", "paused");
    assert_eq!(page.value("document.querySelector('header').textContent.includes('--')"), false);
    page.fill("[name=budget_tokens]", "900000")
        .click("#resume")
        .shows(".request.stall", "stalled")
        .shows(".budget", "of 900K tokens left");
    page.click(".request.stall [name=no]").shows("header .badge", "failed");
    page.click("#Tasks-1").fill("[name=hint]", "call it a").click("#redo").shows("header .badge", "verified");
    assert_eq!(right.requests().last().unwrap().body["model"], "other");
}

#[test]
#[ignore = "needs Chromium"]
fn a_failed_attempt_is_shown_and_applied() {
    use crate::kept_aside::{FLAGS, NEARLY, failing_model};
    let (project, server) = (Project::new(&[STUB, TEST]), failing_model());
    let served = Served::start(&project, &server, &FLAGS);
    let page = served.page(served.session(json!({"goal": "Implement add"})).trim_start_matches("/sessions/"));
    page.shows("header .badge", "failed");
    page.click("#show-kept").shows("#kept", "a * b").click("#apply").shows("header .badge", "applied");
    assert_eq!(project.read("calc.py"), NEARLY);
}

#[test]
#[ignore = "needs Chromium"]
fn a_task_is_skipped_at_the_review_and_another_while_it_runs() {
    let server = ScriptedServer::start(|request| match task_of(request).as_str() {
        "Three" => {
            let tasks = [("a", "touch a"), ("b", "echo started; sleep 100"), ("c", "touch c")];
            Answer::text(
                json!({"tasks": tasks.map(|(id, text)| json!({"id": id, "instructions": text}))}).to_string(),
            )
        }
        _ => obey(request),
    });
    let project = Project::new(&[]);
    let served = Served::start(&project, &server, &[]);
    let page = served
        .page(served.session(json!({"goal": "Three", "guided": true})).trim_start_matches("/sessions/"));
    page.click("#Tasks-1").shows(".pane h2", "a").click("#skip-task").shows("#contract", "left out");
    page.click("#add").fill("header [name=text]", "touch d").press("Enter").shows(".node", "touch d");
    page.click(".plan [name=yes]").click("#Tasks-2").shows(".command pre", "started").click("#skip-task");
    page.shows("header .badge", "unverified").shows(".facts", "2 of 2");
    assert_eq!(project.sh("ls"), "c\nd\n");
}

#[test]
#[ignore = "needs Chromium"]
fn a_second_tab_shows_the_start_of_a_large_file_and_follows_an_edit() {
    let project = Project::new(&[("big.sql", &"select 1;\n".repeat(300_000))]);
    let server = obedient();
    let served = Served::start(&project, &server, &[]);
    let page = served.page(served.session(json!({"goal": "touch z"})).trim_start_matches("/sessions/"));
    page.shows("h1", "touch z");
    let page = page.in_new_tab();
    page.click("#tab-Files").click(".files button").shows(".pane", "Only the start");
    project.sh("echo 'select 2' > big.sql");
    page.shows(".pane .hljs-number", "2").is_accessible();
    // Each control that the keyboard reaches shows that it has the focus.
    for _ in 0..20 {
        let is_marked = "document.activeElement === document.body || getComputedStyle(document.activeElement).outlineStyle === 'solid'";
        assert_eq!(page.press("Tab").value(is_marked), true);
    }
}
