//! The loop, in each action format.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

#[test]
fn each_action_format_does_the_work() {
    let arguments = json!({"path": "calc.py", "content": RIGHT});
    let tags = Answer::text(format!(
        "<write_file>\n<path>calc.py</path>\n<content>\n{RIGHT}</content>\n</write_file>"
    ));
    let cases = [
        (
            "--action-format=text",
            tags,
            Answer::text("<finish>\n<summary>Done.</summary>\n</finish>"),
            (false, false),
        ),
        ("--action-format=json", Answer::call("write_file", arguments.clone()), finish(), (true, false)),
        (
            "--native-tools",
            Answer::native("write_file", arguments),
            Answer::native("finish", json!({})),
            (false, true),
        ),
    ];
    for (flag, write, finish, constraints) in cases {
        let server = ScriptedServer::replies([write, finish]);
        let check = "--check=grep 'a + b' calc.py";
        Project::new(&[STUB]).run(&server, &["Implement add", check, flag]).ends("verified");
        let [first, second] = &server.requests()[..] else { panic!("{flag}") };
        assert_eq!(
            (first.body.get("response_format").is_some(), first.body.get("tools").is_some()),
            constraints
        );
        assert!(second.text().starts_with(&first.text()), "the history only grows");
    }
}

#[test]
fn a_model_without_native_tools_gets_text() {
    let server = ScriptedServer::start(|request| match request.body.get("tools") {
        Some(_) => Answer::status(400, "scripted does not support tools"),
        None => obey(request),
    });
    Project::new(&[("a.py", "")])
        .run(&server, &["touch b", "--check=test -e b", "--native-tools"])
        .ends("verified");
}

#[test]
fn a_leaf_out_of_steps_is_warned_and_is_not_verified() {
    let project = Project::new(&[STUB, TEST]);
    let server = ScriptedServer::start(|request| {
        if request.turns() == 0 {
            write("calc.py", "add = max\n")
        } else {
            bash(&format!("echo {}", request.index))
        }
    });
    let ran =
        project.run(&server, &[&["Implement add", "--max-steps=5", "--strategy=tools"], &ONCE[..]].concat());
    ran.says("--max-steps").ends("failed");
    assert_eq!(project.read("calc.py"), STUB.1);
    let warnings = server.requests().into_iter().map(|request| {
        request.text().matches("steps are left").count() + request.text().matches("last step").count()
    });
    assert_eq!(warnings.collect::<Vec<_>>(), [0, 0, 1, 1, 1]);
}

#[test]
fn an_idle_repeat_is_hinted_at_and_then_ends_the_attempt_but_not_after_an_edit() {
    let test = || bash("python3 -m unittest");
    let edit = write("calc.py", "add = max\n");
    let server = ScriptedServer::replies([test(), test(), test(), test(), edit, test()]);
    let flags = [&["Implement add", "--strategy=tools"], &ONCE[..]].concat();
    Project::new(&[STUB, TEST]).run(&server, &flags).says("the same calls").ends("failed");
    let hinted: Vec<bool> = answers(&server).iter().map(|answer| answer.contains("same call")).collect();
    assert_eq!(hinted, [false, false, true, true, false, false, false, true, true]);
}

#[test]
fn a_retry_hears_the_root_cause_before_the_log() {
    let wrong = write("calc.py", "def add(a, b):\n    return c\n");
    let server =
        ScriptedServer::replies([wrong, finish(), finish(), finish(), write("calc.py", RIGHT), finish()]);
    Project::new(&[STUB, TEST]).run(&server, &["Implement add"]).ends("verified");
    let retry = &server.requests()[4];
    assert_eq!(retry.turns(), 0);
    assert!(retry.text().find("calc.py:2: NameError").unwrap() < retry.text().find("Traceback").unwrap());
}

#[test]
fn a_long_history_is_shrunk_to_a_window_that_only_an_overflow_reveals() {
    let server = ScriptedServer::start(|request| match request.index {
        _ if request.text().len() > 9000 => {
            Answer::status(400, json!({"error": {"type": "exceed_context_size_error", "n_ctx": 3000}}))
        }
        ..8 => bash(&format!("seq {} 1500", request.index)),
        8 => write("calc.py", RIGHT),
        _ => finish(),
    });
    let ran = Project::new(&[STUB, TEST]).run(&server, &["Implement add"]);
    ran.ends("verified");
    assert_eq!(server.requests().iter().filter(|request| request.text().len() > 9000).count(), 1);
    assert_eq!(ran.events("attempt_started").len(), 1);
}

#[test]
fn a_model_that_drafts_answers_in_one_call_with_no_tools() {
    let server = ScriptedServer::replies([Answer::text("It adds.")]);
    let ran = Project::new(&[STUB]).run(&server, &["ask", "What does add do?", "--strategy=draft"]);
    assert_eq!(ran.ends("answered")["answer"], "It adds.");
    let prompt = server.requests()[0].text();
    assert!(prompt.contains("def add(a, b):") && !prompt.contains("read_file"), "{prompt}");
}

#[test]
fn a_question_is_answered_and_changes_nothing() {
    let project = Project::new(&[STUB]);
    let server = ScriptedServer::replies([
        bash("touch x"),
        Answer::call("grep", json!({"pattern": "ADD"})),
        Answer::text("In calc.py:1."),
    ]);
    assert_eq!(
        project.run(&server, &["ask", "Where is it?"]).ends("answered")["answer"],
        "In calc.py:1.\n\nIn the files:\ncalc.py:1: def add(a, b):"
    );
    assert!(server.requests()[2].last().starts_with("calc.py:1: def add"));
    assert_eq!(project.sh("ls -A"), "calc.py\n");
}

#[test]
fn an_edit_with_a_hasty_finish_is_checked_at_once_and_the_check_leaves_nothing() {
    let writing = |text: &str| {
        Answer::text(format!(
            "<write_file><path>a.txt</path><content>{text}</content></write_file>\n<finish></finish>"
        ))
    };
    let server = ScriptedServer::replies([writing("wrong"), bash("true"), writing("right")]);
    let check = "--check=touch left.txt; cat a.txt; grep -q right a.txt";
    let ran = Project::new(&[]).run(&server, &["Write a.txt", check]);
    assert_eq!(ran.ends("verified")["changed"], json!(["a.txt"]));
    assert_eq!(ran.events("attempt_started").len(), 1);
    assert!(server.requests()[1].last().contains("It is not finished.\nThe checks were run, and fail"));
}

#[test]
fn neither_a_files_name_nor_a_plain_word_brings_in_other_functions() {
    let server = ScriptedServer::replies([Answer::call("give_up", json!({}))]);
    let class = "class A:\n    def __init__(self):\n        self.hidden = 1\n    def publish(self):\n        self.hidden = 2\n";
    let files =
        [("p/__init__.py", "B = 1\n"), ("p/a.py", class), ("p/b.py", "C = 1\n"), ("p/c.py", "D = 1\n")];
    Project::new(&files)
        .run(&server, &["Please publish C in p/__init__.py.", "--strategy=tools", "--max-retries=1"]);
    let prompt = server.requests()[0].text();
    assert!(prompt.contains("B = 1") && !prompt.contains("self.hidden"), "{prompt}");
}

#[test]
fn a_failed_edit_holds_back_all_but_edits_of_other_files() {
    let edit = |path: &str, old: &str| {
        format!(
            "<edit_file><path>{path}</path><old_string>{old}</old_string><new_string>B = 2</new_string></edit_file>\n"
        )
    };
    let reply = edit("a.py", "absent") + &edit("b.py", "B = 1") + "<run_bash>touch c</run_bash>";
    let server = ScriptedServer::replies([Answer::text(reply), finish()]);
    let ran = Project::new(&[("a.py", "A = 1\n"), ("b.py", "B = 1\n")])
        .run(&server, &["Change a.py and b.py", "--check=grep 2 b.py"]);
    assert_eq!(ran.ends("verified")["changed"], json!(["b.py"]));
    assert!(server.requests()[1].last().contains("Not run, since an earlier call failed."));
}

#[test]
fn a_method_that_the_goal_names_with_its_class_is_shown_and_words_elsewhere_are_not() {
    let server = ScriptedServer::replies([give_up()]);
    let filler = "# A long file.\n".repeat(3000);
    let cache = format!("class Cache:\n    def set(self):\n        self.wanted = 1\n{filler}");
    let query = format!("def exists():\n    return 'unwanted'\n{filler}");
    let goal = "Cache.set does nothing when the key exists";
    Project::new(&[("cache.py", &cache), ("query.py", &query)]).run(&server, &[&[goal], &ONCE[..]].concat());
    let prompt = server.requests()[0].text();
    assert!(prompt.contains("self.wanted") && !prompt.contains("unwanted"), "{prompt}");
}

#[test]
fn a_template_that_only_lists_tools_keeps_its_own_system_message() {
    let abilities = json!({"supports_tools": true, "supports_tool_calls": false});
    let props = json!({"default_generation_settings": {"n_ctx": 8192}, "chat_template_caps": abilities});
    let server = ScriptedServer::replies([give_up()]).route("/props", props);
    Project::new(&[STUB, TEST]).run(&server, &[&["Implement add"], &ONCE[..]].concat());
    let first = &server.requests()[0];
    assert!(first.body["messages"][0]["role"] == "user" && first.body["tools"].is_array());
    assert!(first.text().contains("call finish"));
}
