//! A real Chromium.

use std::net::TcpListener;

use serde_json::json;

use crate::harness::*;

const FORM: &str = r#"<meta charset="utf-8"><title>Form</title><body style="height: 3000px"><form action="thanks.html"><input name="who" value="old">
<button id="send">Send</button></form><p id="seen"></p>
<script>seen.innerText = localStorage.visits = +(localStorage.visits ?? 0) + 1; alert("hi"); missing()</script>"#;
const THANKS: &str =
    "<body><script>document.write('Thanks, ' + new URLSearchParams(location.search).get('who'))</script>";

#[test]
#[ignore = "needs Chromium"]
fn each_attempt_fills_in_a_form_in_a_browser_of_its_own() {
    let [port, elsewhere] = [(); 2]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|listener| listener.local_addr().unwrap().port());
    let serve = format!(
        "python3 -m http.server -b 127.0.0.1 {port} & until python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))' 2>/dev/null; do sleep 0.1; done"
    );
    let server = calling(vec![
        ("run_bash", json!({"command": serve})),
        ("browser_navigate", json!({"url": format!("127.0.0.1:{port}")})),
        ("browser_text", json!({"selector": "#seen"})),
        ("browser_screenshot", json!({"path": "form.png"})),
        ("browser_click", json!({"selector": "#sned"})),
        ("browser_type", json!({"selector": "[name=who]", "text": "Zoë", "clear": true})),
        ("browser_click", json!({"selector": "#send"})),
        ("browser_text", json!({})),
        ("browser_navigate", json!({"url": format!("http://far.invalid:{elsewhere}")})),
        ("browser_navigate", json!({"url": "file:///index.html"})),
    ]);
    let project = Project::new(&[("index.html", FORM), ("thanks.html", THANKS)]);
    let task = |id: &str| json!({"id": id, "instructions": "Try the form", "checks": ["ls form.png"]});
    project
        .run(&server, &[&project.plan(json!({"goal": "g", "tasks": [task("a"), task("b")]})), "--browser"])
        .ends("verified");
    let answers = answers(&server);
    for answers in [&answers[..10], &answers[11..]] {
        for (at, words) in [
            (1, "missing is not defined"),
            (4, "button#send"),
            (7, "Thanks, Zoë"),
            (8, "without --web"),
            (9, "no http"),
        ] {
            assert!(answers[at].contains(words), "{answers:#?}");
        }
        assert_eq!(answers[2], "1");
    }
    let height = std::fs::read(project.root.join("form.png")).unwrap()[20..24]
        .try_into()
        .map(u32::from_be_bytes)
        .unwrap();
    assert!(height >= 3000, "{height}");
    wait_until(|| {
        !project.sh("ps -eww -o args").contains(&format!("--user-data-dir={}", project.home.display()))
    });
}
