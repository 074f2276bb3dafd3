//! Runs with a person in the loop.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;
use crate::terminal::{CTRL_C, Terminal};

fn task(id: &str, instructions: &str) -> serde_json::Value {
    json!({"id": id, "instructions": instructions, "checks": [format!("test -f {id}")]})
}

#[test]
fn a_plan_is_changed_in_words_then_in_an_editor_and_then_approved() {
    let server = ScriptedServer::start(|request| match request.text() {
        text if text.contains("The user turned this plan down") => {
            assert!(text.contains("one file is enough"));
            Answer::text(json!({"tasks": [task("a", "echo BEFORE > a"), task("c", "touch c")]}).to_string())
        }
        _ => obey(request),
    });
    let project = Project::new(&[]);
    let plan = project.plan(json!({"goal": "Files", "tasks": [task("a", "touch a"), task("b", "touch b")]}));
    let mut terminal = Terminal::open(&project, &server, &["--guided", &plan]);
    terminal.expect("b: touch b").answer("plan> ", "one file is enough");
    terminal.expect("BEFORE").answer("plan> ", "/edit").expect("AFTER").answer("plan> ", "开始");
    terminal.expect("verified").answer("Enter ends", "").exits(0);
    assert_eq!((project.read("a"), project.has("b")), ("AFTER\n".to_owned(), false));
}

#[test]
fn a_plan_that_is_turned_down_runs_nothing() {
    let (project, server) = (Project::new(&[]), obedient());
    let plan = project.plan(json!({"goal": "Files", "tasks": [task("a", "touch a")]}));
    Terminal::open(&project, &server, &["--guided", &plan]).answer("plan> ", "/abort").exits(1);
    assert!(server.requests().is_empty() && !project.has("a"));
}

#[test]
fn a_question_holds_up_no_other_leaf_and_outlasts_a_restart() {
    let server = ScriptedServer::start(|request| match (task_of(request).as_str(), request.turns()) {
        ("Name it", 0) => Answer::call("ask", json!({"question": "Which name?"})),
        ("Name it", 1) => bash(&format!("echo {} > a", request.last())),
        _ => obey(request),
    });
    let project = Project::new(&[]);
    let plan = project.plan(json!({"goal": "Files", "tasks": [task("a", "Name it"), task("b", "touch b")]}));
    let mut terminal = Terminal::open(&project, &server, &["--guided", &plan]);
    terminal.answer("plan> ", "yes").expect("Which name?").expect("passed.").press(CTRL_C).exits(130);
    assert!(project.has("b") && !project.has("a"));
    let calls = server.requests().len();
    project.divvy(&["resume"]).exits(3).says("Which name?");
    let mut terminal = Terminal::open(&project, &server, &["resume"]);
    terminal.expect("Which name?").answer("answer> ", "Ada").answer("Enter ends", "").exits(0);
    assert_eq!((project.read("a"), server.requests().len()), ("Ada\n".to_owned(), calls + 2));
}

#[test]
fn a_rejected_diff_is_not_merged_and_the_retry_sees_why() {
    let server = ScriptedServer::start(|request| {
        code(if request.text().contains("put b first") { "def add(a, b):\n    return b + a" } else { RIGHT })
    });
    let project = Project::new(&[STUB, TEST]);
    let mut terminal = Terminal::open(
        &project,
        &server,
        &["Implement add", "--approve=manual", "--strategy=draft", "--seed=1"],
    );
    terminal.expect("\x1b[32m+    return a + b").expect("Merge this? ");
    assert_eq!(project.read(STUB.0), STUB.1);
    terminal.press("put b first\r").expect("+    return b + a").answer("Merge this? ", "y").exits(0);
    assert!(project.read(STUB.0).contains("b + a"));
}

#[test]
fn a_task_is_added_and_a_redone_one_has_its_dependants_checked_again() {
    let (project, server) = (Project::new(&[]), obedient());
    let copy = json!({"id": "b", "instructions": "cp a b", "depends_on": ["a"], "checks": ["cmp a b"]});
    let plan = project.plan(json!({"goal": "Files", "tasks": [task("a", "echo x >> a"), copy]}));
    let mut terminal = Terminal::open(&project, &server, &["--guided", &plan]);
    terminal.answer("plan> ", "/approve").answer("Enter ends", "/redo a").answer("Enter ends", "touch c");
    terminal.expect("no check shows that the added task").answer("Enter ends", "").exits(4);
    assert_eq!((project.read("b"), project.has("c")), ("x\nx\n".to_owned(), true));
}

#[test]
fn tasks_are_added_and_skipped_at_the_review() {
    let (project, server) = (Project::new(&[]), obedient());
    let plan = project.plan(json!({"goal": "Files", "tasks": [task("a", "touch a"), task("b", "touch b")]}));
    let mut terminal = Terminal::open(&project, &server, &["--guided", &plan]);
    terminal.answer("plan> ", "/add touch c").expect("added-1: touch c").answer("plan> ", "/skip b");
    terminal.expect("skipped").answer("plan> ", "yes").answer("Enter ends", "").exits(4);
    assert_eq!(["a", "b", "c"].map(|file| project.has(file)), [true, false, true]);
}
