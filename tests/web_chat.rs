//! A chat in the page, in a real Chromium.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;
use crate::served::{Page, Served};

fn chat(served: &Served, goal: &str, mode: &str) -> Page {
    served.page(served.session(json!({"goal": goal, "chat": mode})).trim_start_matches("/sessions/"))
}

/// A reply that begins with these events, and does not end.
fn unending(events: &[Value]) -> Answer {
    let events = events.iter().map(|event| format!("data: {event}\n\n"));
    Answer::raw(events.chain(std::iter::repeat_n(":\n\n".to_owned(), 100_000)))
}

#[test]
#[ignore = "needs Chromium"]
fn a_commands_output_comes_as_it_is_printed_and_the_answer_is_safe_markdown() {
    let answer = "**Done**, see [it](javascript:alert(1)) <b id=injected>x</b> ![i](http://127.0.0.1:1/i)\n\n- one\n\n```python\nreturn 1\n```";
    let server = ScriptedServer::start(move |request| match request.turns() {
        0 => bash("sed -i 1d q.sql; echo early; until test -f go; do sleep 0.1; done; seq 100; exit 3"),
        _ => Answer::text(answer),
    });
    let project = Project::new(&[("q.sql", "-- old note\nselect 1;\n")]);
    let served = Served::start(&project, &server, &["--yolo"]);
    let page = chat(&served, "Go", "direct");
    page.shows(".command pre", "early").shows(".command .badge", "running");
    project.sh("touch go");
    page.shows(".command", "exit code 3")
        .shows(".command summary", "95 earlier lines")
        .shows(".removed", "-- old note");
    page.shows(".answer b", "Done")
        .shows(".answer li", "one")
        .shows(".answer .hljs-keyword", "return")
        .is_accessible();
    assert_eq!(page.value("!document.querySelector('#injected, .answer img, [href^=javascript]')"), true);
    page.fill("[name=request]", "half a thought")
        .click("#tab-Files")
        .click("#tab-Chat")
        .value("location.reload()");
    page.shows(".command pre", "100");
    assert_eq!(page.value("document.querySelector('[name=request]').value"), "half a thought");
}

#[test]
#[ignore = "needs Chromium"]
fn the_foreman_is_seen_to_read_think_and_answer_and_a_pasted_image_reaches_it() {
    let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
    let server = ScriptedServer::start(move |request| match request.model() {
        "other" => unending(&[
            delta(json!({"reasoning_content": "Let me see"})),
            delta(
                json!({"tool_calls": [{"function": {"name": "respond", "arguments": "{\"text\": \"It is a lo"}}]}),
            ),
        ]),
        _ => unending(&[json!({"choices": [], "prompt_progress": {"processed": 250, "total": 1000}})])
            .after(std::time::Duration::from_secs(1)),
    });
    let project = Project::new(&[]);
    let served = Served::start(&project, &server, &[]);
    let page = served.page("");
    page.click("[value=foreman]")
        .fill("[name=goal]", "Hi")
        .click("[type=submit]")
        .shows(".reading", "25%")
        .click("#stop");
    page.shows("header .badge", "interrupted").value(
        "const clipboardData = new DataTransfer();
         clipboardData.items.add(new File(['GIF89a'], 'a.gif', {type: 'image/gif'}));
         document.querySelector('[name=request]').dispatchEvent(new ClipboardEvent('paste', {clipboardData}))",
    );
    page.shows(".images", "Remove")
        .click("#change-model")
        .fill("[name=model]", "other")
        .fill("[name=request]", "What is it?")
        .click("#say");
    page.shows(".live .markdown", "It is a lo").shows("#model", "other").shows("#warnings", "goes on with");
    assert_eq!(page.value("document.body.innerText.includes('Let me see')"), false);
    page.click(".thought summary").shows(".thought", "Let me see");
    assert!(server.requests().last().unwrap().body.to_string().contains("data:image/gif;base64,R0lGODlh"));
}

#[test]
#[ignore = "needs Chromium"]
fn an_earlier_turn_keeps_its_repair_and_loses_its_badge_when_it_is_undone() {
    let project = Project::new(&[("calc.py", "def add(a, b):\n    total = a - b\n    return total\n"), TEST]);
    let server =
        ScriptedServer::start(
            |request| if is_repair(request) { code("total = a + b") } else { code("hello") },
        );
    let served = Served::start(&project, &server, &["--model=tiny-1b"]);
    let page = chat(&served, "Fix the failing tests", "foreman");
    page.shows(".work", "verified")
        .fill("[name=request]", "Write notes.txt")
        .click("#say")
        .shows(".added", "hello");
    page.click(".tries summary").click(".attempts summary").shows(".chosen .added", "a + b");
    page.click(".undo-turn").shows(".work .badge", "undone");
    assert!(project.read("calc.py").contains("a - b") && project.has("notes.txt"));
}
