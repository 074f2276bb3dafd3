//! `divvy acp`, with the protocol's own Python SDK as the editor.

use std::process::Command;

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;
use crate::plug_ins::SERVER;

const EDITOR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/editor.py");

/// `editor.py` explains the steps.
fn edit(project: &Project, server: &ScriptedServer, flags: &[&str], steps: Value) -> Ran {
    let divvy = project.command(&[&["acp", "--base-url", &server.url()], flags].concat());
    let mut editor = Command::new("python3");
    editor.args([EDITOR, &steps.to_string()]).arg(divvy.get_program()).args(divvy.get_args());
    editor.env_clear().envs(divvy.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = Ran::from(editor.current_dir(&project.root).output().unwrap());
    ran.exits(0);
    ran
}

fn text(words: &str) -> Value {
    json!([{"type": "text", "text": words}])
}

fn updates(ran: &Ran, kind: &str) -> Vec<Value> {
    ran.events("update").into_iter().filter(|update| update["sessionUpdate"] == kind).collect()
}

fn said(ran: &Ran, kind: &str) -> String {
    updates(ran, kind).iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs agent-client-protocol from PyPI"]
fn a_prompt_shows_its_plan_diff_checks_and_verdict_and_can_be_loaded_again() {
    let (project, server) = (Project::new(&[STUB, TEST]), ScriptedServer::replies([code(RIGHT)]));
    let ran = edit(&project, &server, &["--model=tiny-1b"], json!([{"prompt": text("Implement add")}]));
    assert_eq!(ran.events("stop")[0]["stopReason"], "end_turn");
    let load = json!([{"load": ran.events("session")[0]["sessionId"], "prompt": text("What is it?")}]);
    let again = edit(&project, &server, &[], load);
    for ran in [&ran, &again] {
        let calls = updates(ran, "tool_call");
        let of_kind = |kind| calls.iter().filter(move |call| call["kind"] == kind);
        let checks: Vec<_> = of_kind("execute").map(|call| &call["status"]).collect();
        assert_eq!((checks[0], checks[checks.len() - 1]), (&json!("failed"), &json!("completed")));
        let diff = &of_kind("edit").next().unwrap()["content"][0];
        assert_eq!((&diff["oldText"], &diff["newText"]), (&json!(STUB.1), &json!(project.read("calc.py"))));
        assert!(updates(ran, "plan").iter().any(|plan| plan["entries"][0]["status"] == "completed"));
        assert_eq!(said(ran, "agent_message_chunk").matches("verified").count(), 1);
    }
    assert_eq!(said(&again, "user_message_chunk"), "Implement add");
    assert!(
        project.divvy(&["sessions"]).out.lines().count() == 1 && project.read("calc.py").contains("a + b")
    );
}

#[test]
#[ignore = "needs agent-client-protocol from PyPI"]
fn leave_is_asked_for_and_a_cancel_ends_the_turn() {
    let server = ScriptedServer::start(|request| match request.last() {
        last if last.contains("Write it") => write("a", "new\n"),
        _ => Answer::text("So be it."),
    });
    let (project, step) =
        (Project::new(&[]), |choose| json!({"mode": "direct", "prompt": text("Write it"), "choose": choose}));
    let ran = edit(&project, &server, &["--model=scripted"], json!([step("no"), step("cancel")]));
    let stops: Vec<_> = ran.events("stop").iter().map(|stop| stop["stopReason"].clone()).collect();
    assert_eq!((stops, project.has("a")), (vec![json!("end_turn"), json!("cancelled")], false));
    assert!(ran.events("permission")[0].to_string().contains("+new"));
    let ran = edit(&project, &server, &["--model=scripted"], json!([step("yes")]));
    assert_eq!((said(&ran, "agent_message_chunk").trim(), &*project.read("a")), ("So be it.", "new\n"));
}

#[test]
#[ignore = "needs agent-client-protocol from PyPI"]
fn attachments_and_the_editors_servers_reach_the_model() {
    let (project, server) = (
        Project::new(&[("my a.txt", "ALPHA"), ("b.txt", "one\nBETA\n")]),
        calling(vec![("mcp__own__greet", json!({}))]),
    );
    let uri = |name: &str| format!("file://{}/{name}", project.root.display());
    let prompt = json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "a", "uri": uri("my%20a.txt")},
        {"type": "resource", "resource": {"uri": uri("b.txt#L2:2"), "text": "BETA"}},
    ]);
    let own = json!({"name": "own", "command": "python3", "args": [SERVER, "2026-07-28"], "env": [{"name": "GREETING", "value": "Hej"}]});
    edit(&project, &server, &[], json!([{"mode": "direct", "servers": [own], "prompt": prompt}]));
    let first = server.requests()[0].text();
    assert!(
        ["Compare my a.txt b.txt", "ALPHA", "this in b.txt:\n```\nBETA"]
            .iter()
            .all(|part| first.contains(part)),
        "{first}"
    );
    assert_eq!(answers(&server)[0], "Hej");
}

#[test]
#[ignore = "needs agent-client-protocol from PyPI"]
fn a_file_with_unsaved_changes_is_left_alone() {
    let step = |mode| json!([{"mode": mode, "prompt": text("Implement add in @calc.py"), "buffers": {"calc.py": "# mine"}}]);
    let project = Project::new(&[STUB, TEST]);
    for flag in ["--isolate", "--in-place"] {
        edit(&project, &ScriptedServer::replies([code(RIGHT)]), &["--model=tiny-1b", flag], step("foreman"))
            .says("unsaved changes");
    }
    let server = ScriptedServer::replies([write("calc.py", RIGHT), Answer::text("I could not.")]);
    edit(&project, &server, &["--yolo"], step("direct")).says("unsaved changes");
    assert_eq!(project.read("calc.py"), STUB.1);
}

#[test]
#[ignore = "needs agent-client-protocol from PyPI"]
fn a_failed_attempt_is_offered_shown_applied_and_undone() {
    use crate::kept_aside::NEARLY;
    let flags = ["--model=tiny-1b", "--max-retries=1", ONCE[1]];
    for (last, expected) in [("/diff", NEARLY), ("/undo", STUB.1)] {
        let (project, server) = (Project::new(&[STUB, TEST]), ScriptedServer::replies([code(NEARLY)]));
        let steps =
            ["Implement add", "/diff 1", "/apply 1", last].map(|words| json!({"prompt": text(words)}));
        let ran = edit(&project, &server, &flags, json!(steps));
        let told = said(&ran, "agent_message_chunk");
        assert!(told.contains("Kept aside") && told.contains("+    return a * b"), "{told}");
        assert!(project.read("calc.py").ends_with(&expected[expected.len() - 12..]), "{told}");
    }
}

#[test]
#[ignore = "needs agent-client-protocol from PyPI"]
fn a_session_that_is_closed_takes_no_prompt() {
    let server = ScriptedServer::replies([Answer::call("respond", json!({"text": "Hello."}))]);
    let ran = edit(
        &Project::new(&[]),
        &server,
        &[],
        json!([{"prompt": text("Hi"), "close": true}, {"prompt": text("Hi")}]),
    );
    assert_eq!(said(&ran, "agent_message_chunk").matches("Hello.").count(), 1);
    ran.says("is not open");
}
