//! An attempt is one conversation, which only the model ends.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

const BOTH: &str = "def add(a, b):\n    return a + b\n\n\ndef triple(a):\n    return 3 * a\n";
const GOAL: &str = "Implement add, and then triple";

fn once(project: &Project, server: &ScriptedServer, flags: &[&str]) -> Ran {
    project.run(server, &[&[GOAL, "--strategy=tools"], &ONCE[..], flags].concat())
}

#[test]
fn the_defaults_are_native_calls_no_temperature_and_room_for_long_work() {
    let server = ScriptedServer::start(|request| match request.index {
        ..45 => Answer::native("run_bash", json!({"command": format!("echo {}", request.index)})),
        45 => Answer::native("write_file", json!({"path": "calc.py", "content": RIGHT})),
        _ => Answer::native("finish", json!({})),
    });
    let project = Project::new(&[STUB, TEST]);
    project.divvy(&["Implement add", "--base-url", &server.url(), "--model=coder-4b"]).exits(0);
    let first = &server.requests()[0].body;
    assert!(first["tools"].is_array() && first.get("temperature").is_none(), "{first}");
    assert_eq!(server.requests().len(), 47);
}

#[test]
fn passing_checks_are_told_and_the_model_goes_on() {
    let server = ScriptedServer::replies([write("calc.py", RIGHT), write("calc.py", BOTH), finish()]);
    let project = Project::new(&[STUB, TEST]);
    once(&project, &server, &[]).ends("verified");
    assert!(answers(&server)[0].contains("and pass") && project.read("calc.py") == BOTH);
}

#[test]
fn unfinished_work_is_delivered_as_it_last_passed_and_is_never_verified() {
    let wrong = BOTH.replace("a + b", "a - b");
    for (flag, last) in [("--isolate", give_up()), ("--in-place", bash("true")), ("--isolate", finish())] {
        let server = ScriptedServer::replies([write("calc.py", RIGHT), write("calc.py", &wrong), last]);
        let project = Project::new(&[STUB, TEST]);
        let result = once(&project, &server, &[flag, "--max-steps=4"]).ends("unverified");
        assert_eq!((&result["cause"], &*project.read("calc.py")), (&json!("unfinished"), RIGHT));
        project.divvy(&["diff", "--attempt=1"]).exits(0).says("+def triple");
    }
}

#[test]
fn an_objection_is_the_answer_to_finish_and_the_edits_stay() {
    let wrong = write("calc.py", &BOTH.replace("a + b", "a - b"));
    let mend =
        Answer::call("edit_file", json!({"path": "calc.py", "old_string": "a - b", "new_string": "a + b"}));
    let (project, server) =
        (Project::new(&[STUB, TEST]), ScriptedServer::replies([wrong, finish(), mend, finish()]));
    let ran = once(&project, &server, &[]);
    ran.ends("verified");
    assert!(answers(&server)[1].contains("-1 != 5"), "{:?}", answers(&server));
    assert_eq!((ran.events("attempt_started").len(), &*project.read("calc.py")), (1, BOTH));
}

#[test]
fn plain_words_end_the_work_once_the_model_is_asked_but_a_cut_reply_never_does() {
    let words = || Answer::text("All is done.");
    let replies =
        [write("calc.py", RIGHT), Answer::text("Now I will add triple."), write("calc.py", BOTH), words()];
    let (project, server) = (Project::new(&[STUB, TEST]), ScriptedServer::replies(replies));
    assert_eq!(once(&project, &server, &[]).ends("verified")["calls"], 5);
    assert_eq!(project.read("calc.py"), BOTH);
    for cut in [words().finish("length"), Answer::text("<write_file><path>calc.py</path><content>def")] {
        let server = ScriptedServer::replies([write("calc.py", RIGHT), words(), cut]);
        assert_eq!(
            once(&Project::new(&[STUB, TEST]), &server, &[]).ends("unverified")["cause"],
            "unfinished"
        );
    }
}

#[test]
fn thinking_goes_back_with_its_reply() {
    let message = json!({"reasoning_content": "a plus b", "content": "<run_bash>true</run_bash>"});
    let thought = Answer::status(200, json!({"choices": [{"message": message, "finish_reason": "stop"}]}));
    let server = ScriptedServer::replies([thought, write("calc.py", RIGHT), finish()]);
    once(&Project::new(&[STUB, TEST]), &server, &[]).ends("verified");
    assert_eq!(server.requests()[2].body["messages"][2]["reasoning_content"], "a plus b");
}

#[test]
fn a_long_attempt_keeps_its_goal_edits_and_failure_and_seldom_rewrites_its_prompt() {
    let server = ScriptedServer::start(|request| match request.index {
        0 => write("calc.py", "def add(a, b):\n    return a - b\n"),
        1..50 => bash(&format!("seq {0}000 {0}120", request.index)),
        _ => give_up(),
    });
    once(&Project::new(&[STUB, TEST]), &server, &["--context-tokens=8192"]).ends("failed");
    let prompts: Vec<String> = server.requests().iter().map(|request| request.text()).collect();
    let rewrites = prompts.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
    assert!((1..=6).contains(&rewrites), "{rewrites}");
    for kept in [GOAL, "+    return a - b", "-1 != 5"] {
        assert!(prompts[50].contains(kept), "{kept}: {}", prompts[50]);
    }
}

#[test]
fn each_edit_hears_its_own_failure_and_the_function_in_which_that_ends() {
    let filler: String = (0..3000).map(|n| format!("def other{n}():\n    return {n}\n\n\n")).collect();
    let deep = format!("{filler}def share(a):\n    whole = 100\n    return whole // a\n");
    let calls_it = write("calc.py", "from deep import share\n\ndef add(a, b):\n    return share(0)\n");
    let server =
        ScriptedServer::replies([write("calc.py", "def add(a, b):\n    return c\n"), calls_it, give_up()]);
    once(&Project::new(&[STUB, TEST, ("deep.py", &deep)]), &server, &[]).ends("failed");
    let latest = &answers(&server)[1];
    assert!(latest.contains("ZeroDivisionError") && !latest.contains("NameError"), "{latest}");
    assert!(latest.contains("whole = 100"), "{latest}");
}

#[test]
fn a_suite_that_times_out_names_its_slow_test_and_the_nearest_tests_still_answer() {
    let slow = "import time\n\ndef test_sleepy():\n    time.sleep(600)\n";
    let test = "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n";
    let edits = ["def add(a, b):\n    return c\n", RIGHT].map(|code| write("calc.py", code));
    let server = ScriptedServer::replies(edits.into_iter().chain([finish(), give_up()]));
    let project = Project::new(&[STUB, ("test_calc.py", test), ("test_slow.py", slow)]);
    once(&project, &server, &["--check=python3 -m pytest", "--check-timeout=8s"]);
    let told = answers(&server);
    assert!(told[0].contains("NameError") && told[1].contains("nearest to your change pass"), "{told:?}");
    assert!(told[2].contains("test_sleepy"), "{told:?}");
}

#[test]
fn an_edit_through_a_link_is_delivered() {
    let project = Project::new(&[("conf/real.cfg", "b = 2\n")]);
    project.sh("ln -s conf/real.cfg link.cfg");
    let server =
        calling(vec![("edit_file", json!({"path": "link.cfg", "old_string": "2", "new_string": "9"}))]);
    project.run(&server, &["Set b to 9", "--check=grep 9 link.cfg"]).ends("verified");
    assert_eq!(project.sh("readlink link.cfg; cat conf/real.cfg"), "conf/real.cfg\nb = 9\n");
}
