//! Both kinds of chat.

use std::io::Write;
use std::process::Stdio;

use divvy_testkit::{Answer, ChatRequest, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;
use crate::terminal::{CTRL_C, CTRL_D, Terminal};

fn piped(project: &Project, server: &ScriptedServer, flags: &[&str], lines: &str) -> Ran {
    let mut command =
        project.command(&[&["chat", "--base-url", &server.url(), "--model=scripted"], flags].concat());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn is_foreman(request: &ChatRequest) -> bool {
    request.text().starts_with("You are the foreman")
}

fn messages(request: &ChatRequest) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}

#[test]
fn the_foreman_dispatches_a_verified_leaf_that_never_sees_the_conversation() {
    let server = ScriptedServer::start(|request| match (is_foreman(request), request.turns()) {
        (true, 0) if task_of(request) == "and now?" => {
            Answer::text(request.text().matches("calc.py").count().to_string() + " mentions")
        }
        (true, 0) => Answer::call("dispatch", json!({"task": "Implement add in calc.py"})),
        (true, _) => Answer::call("respond", json!({"text": format!("I hear: {}", request.last())})),
        (false, turns) => {
            assert!(!request.text().contains("pretty please"));
            if turns == 0 { write("calc.py", RIGHT) } else { finish() }
        }
    });
    let project = Project::new(&[STUB, TEST]);
    let mut terminal = Terminal::open(&project, &server, &[]);
    terminal
        .expect("scripted")
        .expect("> ")
        .press("pretty please finish @ca\t")
        .expect("calc.py")
        .press("\r");
    terminal
        .expect("I hear: verified")
        .answer("> ", "/usage")
        .expect("foreman: 2 calls")
        .expect("leaves: 2 calls");
    terminal.expect("> ").press(CTRL_D).exits(0);
    assert!(task_of(&server.requests()[0]).ends_with("finish calc.py") && project.read("calc.py") == RIGHT);
    let mut terminal = Terminal::open(&project, &server, &["resume"]);
    terminal.expect("I hear").answer("> ", "and now?").expect("mentions").answer("> ", "/undo");
    terminal.expect("restored calc.py").answer("> ", "/exit").exits(0);
    assert!(
        server.requests().last().unwrap().text().contains("Dispatched: Implement add in calc.py -> verified")
    );
    assert_eq!(project.read(STUB.0), STUB.1);
}

#[test]
fn after_two_unreadable_replies_the_request_goes_to_a_leaf() {
    let server = ScriptedServer::start(|request| {
        if is_foreman(request) { Answer::text("<dispatch>\n<task>cut") } else { obey(request) }
    });
    let project = Project::new(&[]);
    let result = project.run(&server, &["chat", "--once", "touch a.txt"]).ends("answered");
    assert_eq!(
        (&result["changed"], server.requests().iter().filter(|request| is_foreman(request)).count()),
        (&json!(["a.txt"]), 2)
    );
}

#[test]
fn the_prompt_of_the_foreman_does_not_grow() {
    let server = ScriptedServer::start(|request| match (is_foreman(request), request.turns()) {
        (true, 0) if request.index % 5 == 0 => {
            Answer::call("dispatch", json!({"task": format!("touch file{}.txt", request.index)}))
        }
        (true, _) => Answer::text("It is as you wish."),
        _ => obey(request),
    });
    let lines: String = (1..=100).map(|turn| format!("Request number {turn}\n")).collect();
    piped(&Project::new(&[]), &server, &[], &lines).exits(0);
    let size = |turn: u32| {
        let opens = |request: &ChatRequest| {
            is_foreman(request) && task_of(request) == format!("Request number {turn}")
        };
        server.requests().into_iter().find(opens).unwrap().text().len()
    };
    assert!(size(100) * 10 <= size(10) * 12, "{} and {}", size(10), size(100));
}

#[test]
fn direct_chat_asks_before_each_write_and_command() {
    let server = ScriptedServer::replies([
        write("a.txt", "一\n"),
        write("a.txt", "two\n"),
        write("b.txt", "three\n"),
        bash("touch c.txt"),
        Answer::text("All there."),
    ]);
    let project = Project::new(&[]);
    let mut terminal = Terminal::open(&project, &server, &["chat", "--direct"]);
    terminal.expect("> ").press("\x1b[200~first line\nsecond line\x1b[201~\r");
    terminal
        .expect("\x1b[32m+一")
        .answer("Make this change? ", "in English")
        .expect("+two")
        .answer("Make this change? ", "a");
    terminal
        .expect("touch c.txt")
        .answer("Run this? ", "y")
        .expect("All there.")
        .answer("> ", "/allow bash(ls *)");
    terminal
        .expect("Saved")
        .answer("> ", "/tools")
        .expect("unavailable: it needs --web")
        .answer("> ", "/diff")
        .expect("+three");
    assert!(
        server.requests()[0].text().contains("first line\nsecond line")
            && answers(&server)[0].contains("in English")
    );
    assert_eq!((project.read("a.txt"), project.has("c.txt")), ("two\n".to_owned(), true));
    terminal.answer("> ", "/undo").expect("removed c.txt").expect("> ").press(CTRL_D).exits(0);
    assert!(!project.has("a.txt") && !project.has("c.txt"));
    assert_eq!(
        std::fs::read_to_string(project.home.join(".config/divvy/permissions.txt")).unwrap(),
        "allow bash(ls *)\n"
    );
}

#[test]
fn with_nobody_to_ask_only_a_rule_says_yes() {
    let server = calling(vec![
        ("write_file", json!({"path": "a.txt", "content": "a"})),
        ("run_bash", json!({"command": "touch b.txt"})),
    ]);
    let project = Project::new(&[]);
    project
        .run(&server, &["chat", "--direct", "--once", "Go", "--permissions=allow bash(touch *)"])
        .ends("answered");
    assert!(answers(&server)[0].contains("nobody is there") && !project.has("a.txt") && project.has("b.txt"));
}

#[test]
fn ctrl_c_keeps_half_an_answer_and_closes_a_dangling_call() {
    let piece =
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": {"content": "Half an answer"}}]}));
    let endless = Answer::raw([piece].into_iter().chain(std::iter::repeat_n(":\n\n".to_owned(), 20_000)));
    let server = ScriptedServer::replies([
        endless,
        Answer::native("run_bash", json!({"command": "sleep 600"})),
        Answer::text("Still here."),
    ]);
    let project = Project::new(&[]);
    let mut terminal = Terminal::open(&project, &server, &["chat", "--direct", "--native-tools", "One"]);
    terminal.expect("Half an answer").press(CTRL_C).expect("interrupted").answer("> ", "Two");
    terminal.expect("Run this? ").press(CTRL_C).expect("interrupted").expect("> ").press(CTRL_D).exits(0);
    Terminal::open(&project, &server, &["resume"])
        .expect("/help")
        .answer("\n> ", "Three")
        .expect("Still here.");
    let last = server.requests().pop().unwrap();
    assert!(
        last.text().contains("Half an answer") && last.text().contains("Not run.") && last.last() == "Three"
    );
}

#[test]
fn a_long_direct_chat_fits_its_window_and_only_grows_between_compactions() {
    let server = ScriptedServer::start(|request| match request.model() {
        "cheap" => Answer::text(format!("Summary {}.", request.index)),
        _ if request.last().ends_with('!') => Answer::call("read_file", json!({"path": "notes.txt"})),
        _ => Answer::text("That is a fair point, and here is a rather long answer to it. ".repeat(4)),
    });
    let project = Project::new(&[("notes.txt", &"A line of some notes.\n".repeat(60))]);
    let lines: String =
        (1..=200).map(|turn| format!("Request {turn}{}\n", if turn % 3 == 0 { "!" } else { "" })).collect();
    let ran = piped(
        &project,
        &server,
        &["--direct", "--json", "--context-tokens=4096", "--cheap-model=cheap"],
        &lines,
    );
    assert!(
        ran.exits(0).events("result").iter().filter(|result| result["status"] == "answered").count() == 200
    );
    let (summaries, requests): (Vec<_>, Vec<_>) =
        server.requests().into_iter().partition(|request| request.model() == "cheap");
    let cuts = requests.windows(2).filter(|pair| !messages(&pair[1]).starts_with(messages(&pair[0]))).count();
    assert_eq!(cuts, ran.events("compacted").len());
    assert!((1..cuts).contains(&summaries.len()), "{} summaries in {cuts} cuts", summaries.len());
    for text in requests.iter().chain(&summaries).map(ChatRequest::text) {
        assert!(text.len() / 4 < 4096 && text.matches("Summary ").count() <= 1);
    }
    assert!(requests.iter().all(|request| request.text().contains("Task: Request 1")));
}

#[test]
fn summaries_that_save_nothing_are_dropped_and_then_paused() {
    let server = ScriptedServer::start(|request| match request.model() {
        "cheap" => Answer::text(format!("Bloat {}", request.text().repeat(9))),
        _ => Answer::text("A rather long answer, which fills the window in a few turns. ".repeat(12)),
    });
    let flags = ["--direct", "--context-tokens=2048", "--cheap-model=cheap"];
    piped(&Project::new(&[]), &server, &flags, &"Go on\n".repeat(30)).exits(0).says("saved little");
    assert_eq!(server.requests().iter().filter(|request| request.model() == "cheap").count(), 2);
    assert!(server.requests().iter().all(|request| !request.text().contains("Bloat")));
}

#[test]
fn reads_in_a_row_get_a_hint_and_then_the_helper_unless_it_is_off() {
    for (flag, is_on) in [("--explore=on", true), ("--explore=off", false)] {
        let server = ScriptedServer::start(|request| match request.turns() {
            _ if request.model() == "cheap" => Answer::text("It is at calc.py:3 `def add`"),
            turn @ 0..5 => Answer::call("read_file", json!({"path": "calc.py", "end_line": turn + 1})),
            _ => Answer::text("Seen."),
        });
        Project::new(&[STUB])
            .run(&server, &["chat", "--direct", "--once", "Look", "--cheap-model=cheap", flag])
            .ends("answered");
        let last = server.requests().pop().unwrap();
        let hinted: Vec<bool> = (3..12)
            .step_by(2)
            .map(|at| messages(&last)[at]["content"].as_str().unwrap().contains("call explore"))
            .collect();
        assert_eq!(hinted, [false, false, is_on, false, false]);
        assert_eq!(last.last().contains("calc.py:1 (not at line 3): def add(a, b):"), is_on);
    }
}

#[test]
fn at_the_step_limit_the_model_says_where_things_stand() {
    let server = ScriptedServer::start(|request| match request.last().contains("what is left") {
        true => Answer::text("Half is left."),
        false => Answer::call("list_dir", json!({"path": "."})),
    });
    let result = Project::new(&[])
        .run(&server, &["chat", "--direct", "--once", "Look", "--max-steps=2"])
        .ends("answered");
    assert_eq!((&result["answer"], &result["calls"]), (&json!("Half is left."), &json!(3)));
}

#[test]
fn commands_and_files_join_the_conversation_in_either_mode() {
    let project = Project::new(&[("src/a b.txt", "ALPHA"), ("src/other.txt", "BETA"), ("c.txt", "GAMMA")]);
    for flags in [&[][..], &["--direct"]] {
        let server = ScriptedServer::replies([Answer::text("Seen.")]);
        let lines = "!echo DEL''TA\n/add src/a b.txt\nlook at @c.txt\n/clear\nagain\n/clear\n/drop\nlast\n/add nothing\n";
        piped(&project, &server, flags, lines).says("DELTA").says("`nothing` does not exist");
        let seen = |request: &ChatRequest| {
            ["ALPHA", "BETA", "GAMMA", "DELTA"].map(|word| request.text().contains(word))
        };
        let seen: Vec<_> = server.requests().iter().map(seen).collect();
        assert_eq!(seen, [[true, false, true, true], [true, false, false, false], [false; 4]], "{flags:?}");
    }
}

#[test]
fn a_chat_tests_commits_and_changes_its_mode() {
    let project = Project::new(&[STUB, TEST, ("mine", "")]);
    project.sh("git init -q .; git add *.py; git -c user.name=A -c user.email=a@b commit -qm First");
    let server = ScriptedServer::start(|request| match (is_foreman(request), request.turns()) {
        (true, _) => Answer::text("It is a stub."),
        (false, 0) => write("calc.py", RIGHT),
        _ => Answer::text("Done."),
    });
    let lines = "/test\nWhy?\n/direct\nFinish @calc.py\n/test\n/commit\n/commit\n/foreman\nThanks\n";
    piped(&project, &server, &["--yolo"], lines)
        .exits(0)
        .says("exited with 0")
        .says("Committed")
        .says("no changes to commit");
    let requests = server.requests();
    assert!(
        requests[0].text().contains("NotImplementedError") && requests[1].text().contains("It is a stub.")
    );
    assert!(is_foreman(&requests[3]) && requests[3].text().contains("Finish calc.py"));
    assert_eq!(project.sh("git show --format=%s --name-only"), "Finish calc.py\n\ncalc.py\n");
}

#[test]
fn the_foreman_hears_which_checks_passed_and_why_that_is_no_proof() {
    let server = ScriptedServer::start(|request| match (is_foreman(request), request.turns()) {
        (true, 0) => Answer::call("dispatch", json!({"task": "echo '# note' >> c*.py"})),
        (true, _) => Answer::text(request.last()),
        _ => obey(request),
    });
    let result = Project::new(&[("calc.py", RIGHT), TEST])
        .run(&server, &["chat", "--once", "Tidy it"])
        .ends("answered");
    let heard = result["answer"].as_str().unwrap();
    assert!(
        heard.contains("`python3 -m unittest` passes, so nothing broke") && heard.contains("none shows"),
        "{heard}"
    );
    assert_eq!(heard.matches("calc.py").count(), 1, "{heard}");
}

#[test]
fn a_terminal_offers_the_earlier_sessions() {
    let (project, server) = (Project::new(&[]), ScriptedServer::replies([Answer::text("Yes.")]));
    ["Is it first?", "Is it second?"]
        .iter()
        .for_each(|words| _ = project.run(&server, &["chat", "--once", words]));
    for (command, prompt) in [("resume", "Which one?"), ("chat", "> ")] {
        let mut terminal = Terminal::open(&project, &server, &[command]);
        terminal.expect("chat: Is it second?").expect("chat: Is it first?").answer(prompt, "2");
        terminal.expect("> Is it first?").answer("> ", "/exit").exits(0);
    }
}

#[test]
fn a_chat_knows_the_run_before_it_and_commits_its_change_in_the_repositorys_style() {
    let project = Project::new(&[STUB, TEST]);
    project.sh(
        "git init -q .; git add *.py; git -c user.name=A -c user.email=a@b commit -qm 'feat: add a stub'",
    );
    project
        .run(&ScriptedServer::replies([write("calc.py", RIGHT), finish()]), &["Fix the sum"])
        .ends("verified");
    for flags in [&["--direct"][..], &[]] {
        let server = ScriptedServer::replies([Answer::text("It adds.")]);
        piped(
            &project,
            &server,
            flags,
            if flags.is_empty() { "What was done?\n/commit\n" } else { "What was done?\n" },
        )
        .exits(0);
        let told = server.requests()[0].text();
        assert!(
            ["Fix the sum", "verified", "+    return a + b"].iter().all(|fact| told.contains(fact)),
            "{told}"
        );
    }
    assert_eq!(project.sh("git show --format=%s --name-only"), "fix: the sum\n\ncalc.py\n");
}

#[test]
fn a_single_request_whose_work_has_failed_exits_with_1() {
    let server = ScriptedServer::start(|request| match (is_foreman(request), request.turns()) {
        (true, 0) => Answer::call("dispatch", json!({"task": "Do it"})),
        (true, _) => Answer::text("All done!"),
        _ => give_up(),
    });
    Project::new(&[]).run(&server, &["chat", "--once", "Do it", ONCE[0], ONCE[1]]).exits(1);
}

#[test]
fn a_paste_that_the_terminal_does_not_mark_is_one_request() {
    let (project, server) = (Project::new(&[]), ScriptedServer::start(|_| Answer::text("Heard.")));
    let pasted =
        format!("Traceback:\r{}\r\rx\r\tat y\rKeyError: 'é'", "  File \"a.py\", line 1\r".repeat(60));
    Terminal::open(&project, &server, &["chat"])
        .answer("> ", &pasted)
        .expect("Heard.")
        .answer("> ", "/exit")
        .exits(0);
    let requests = server.requests();
    assert!(
        requests.len() == 1 && requests[0].text().contains(&pasted.replace('\r', "\n")),
        "{}",
        requests[0].text()
    );
}
