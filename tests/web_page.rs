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
    page.fill("[name=goal]", "Two files").click("[name=approve]").click("[type=submit]");
    assert_eq!(page.value("location.search"), "");
    page.shows(".node", "Make b").fill(".plan [name=words]", "use c").press("Enter");
    page.shows(".node", "Make c").click(".plan [name=yes]").shows(".request.diff", MARKUP);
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
        .click("#tab-Files")
        .click(".files button")
        .shows(".pane", "plain");
    page.click("#tab-Events").fill("#filter", "node_passed").shows("#count", "3 events");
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
