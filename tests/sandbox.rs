//! Commands stay inside. All that they aim at is the test's own.

use std::net::TcpListener;

use divvy_testkit::{Answer, ScriptedServer, write_files};
use serde_json::json;

use crate::harness::*;

const KEY: &str = "key-0123456789abcdef";

/// What the model is told after each call.
fn answers(project: &Project, calls: &[Answer], flags: &[&str]) -> Vec<String> {
    let server = ScriptedServer::replies([calls, &[write("done", "x"), finish()]].concat());
    let mut command = project
        .command(&[&["Try it", "--json", "--check=ls done", "--base-url", &server.url()], flags].concat());
    Ran::from(command.env("OPENAI_API_KEY", KEY).output().unwrap()).ends("verified");
    let last = |request: &divvy_testkit::ChatRequest| {
        request.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    };
    server.requests()[1..=calls.len()].iter().map(last).collect()
}

#[track_caller]
fn succeed(project: &Project, commands: &[(&str, bool)], flags: &[&str]) {
    let calls: Vec<Answer> = commands.iter().map(|(command, _)| bash(command)).collect();
    for ((command, succeeds), answer) in commands.iter().zip(answers(project, &calls, flags)) {
        assert_eq!(answer.contains("Exit code 0."), *succeeds, "{command}: {answer}");
    }
}

#[test]
fn commands_write_only_inside_and_read_no_credentials() {
    for mode in [MIRRORS[0], MIRRORS[1], "--in-place"] {
        let project = Project::new(&[("a.py", ""), (".envrc", KEY), ("node_modules/a", "")]);
        write_files(
            &project.home,
            &[
                (".ssh/id", "x"),
                (".config/divvy/config.toml", ""),
                ("notes", "x"),
                ("open/a", ""),
                ("shown/a", ""),
            ],
        );
        project.sh("git init -q .; ln -s ~/.ssh ~/link; ln -s ~/notes out");
        let commands = [
            ("touch a && mkdir b && mv a b/ && touch $TMPDIR/a ~/open/b && cat ~/shown/a", true),
            ("grep x ~/notes", false),
            ("touch ~/new", false),
            ("echo y > out && grep y out", false),
            ("rm ~/notes", false),
            ("touch ../new", false),
            ("grep x ~/.ssh/id", false),
            ("grep x ~/link/id", false),
            ("cat ~/.config/divvy/config.toml", false),
            (
                "grep -s 0123456789 .envrc ~/../project/.envrc /proc/$PPID/environ /proc/self/environ | grep .",
                false,
            ),
            ("touch ~/../project/.git/new ~/../project/.divvy/sessions/new", false),
            ("touch node_modules/b; sleep 99 & echo $! > $TMPDIR/pid", true),
            ("test -e node_modules/b", mode == "--in-place" && !has_namespaces()),
            ("kill $(cat $TMPDIR/pid)", true),
        ];
        let [open, shown] = [("writable", "open"), ("readable", "shown")]
            .map(|(flag, name)| format!("--{flag}={}", project.home.join(name).display()));
        succeed(&project, &commands, &[mode, &open, &shown]);
        assert_eq!(project.sh("cat ~/notes; ls node_modules; ls .git | grep -c new || true"), "xa\n0\n");
    }
}

#[test]
fn with_no_network_a_service_of_its_own_is_all_that_it_reaches() {
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect =
        |port: &str| format!("python3 -c \"import socket; socket.create_connection(('127.0.0.1', {port}))\"");
    let [to_outside, to_own] =
        [connect(&outside.local_addr().unwrap().port().to_string()), connect("$(cat $TMPDIR/port)")];
    let serve = "python3 -c \"import socket, time; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1]); time.sleep(99)\" > $TMPDIR/port & until test -s $TMPDIR/port; do sleep 0.05; done";
    for (flag, is_open) in [("--no-network=off", true), ("--no-network", false)] {
        succeed(
            &Project::new(&[("a.py", "")]),
            &[(&to_outside, is_open), (serve, true), (&to_own, true)],
            &[flag],
        );
    }
    Project::new(&[])
        .run(&obedient(), &["true", "--no-network", "--no-sandbox"])
        .exits(2)
        .says("--no-network needs");
}

#[test]
fn tmp_and_the_caches_are_a_commands_own_and_a_refusal_is_explained() {
    for mode in MIRRORS {
        let project = Project::new(&[("a.py", ""), (".pre-commit-config.yaml", "")]);
        write_files(&project.home, &[(".npm/old", ""), ("notes", "")]);
        let own = tempfile::Builder::new().tempfile_in("/tmp").unwrap();
        let commands = [
            (
                &*format!("test -f {0} && echo new > {0}", own.path().display()),
                mode == MIRRORS[0] && has_namespaces(),
            ),
            (
                "cd ${npm_config_cache:-~/.npm} && rm -f old && touch new ${PRE_COMMIT_HOME:-~/.cache/pre-commit}/new",
                true,
            ),
        ];
        succeed(&project, &commands, &[mode]);
        assert_eq!(
            project.sh(&format!("cat {}; ls ~/.npm; ls ~/.cache/pre-commit", own.path().display())),
            "old\n"
        );
        let refused = project.run(&obedient(), &["touch ~/new", mode, ONCE[0], ONCE[1]]).ends("failed");
        assert!(refused["refused"][0].as_str().unwrap().contains("--readable"), "{refused}");
    }
}

#[test]
fn a_command_cannot_signal_the_users_processes() {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let version: Vec<u32> = release.split('.').take(2).flat_map(str::parse).collect();
    // A signal of 0 only asks.
    succeed(
        &Project::new(&[("a.py", "")]),
        &[(&format!("kill -0 {}", std::process::id()), version < vec![6, 12])],
        &[],
    );
}

#[test]
fn package_managers_work_inside() {
    let project = Project::new(&[
        ("a.py", ""),
        ("package.json", "{}"),
        ("own/package.json", r#"{"name": "own", "version": "1.0.0"}"#),
    ]);
    let commands = [
        (
            "npm pack --offline ./own --pack-destination $TMPDIR && npm install --offline --no-audit $TMPDIR/own-1.0.0.tgz",
            true,
        ),
        ("python3 -m venv .venv && .venv/bin/pip list --disable-pip-version-check", true),
        ("python3 -c 'import multiprocessing as m, pty; m.Lock(); pty.openpty()'", true),
    ];
    succeed(&project, &commands, &[]);
    assert!(project.has("node_modules/own/package.json") && project.has(".venv/pyvenv.cfg"));
}

#[test]
fn file_tools_stay_inside_and_obey_the_rules() {
    let rules = "permissions = [\"deny read_file(secret.txt)\", \"deny write_file(locked/*)\"]\n";
    let project =
        Project::new(&[("a.py", ""), ("secret.txt", "hush"), ("divvy.toml", rules), (".envrc", KEY)]);
    project.sh("git init -q .; ln -s ~ out");
    let outside = project.home.join("new").display().to_string();
    let writes =
        ["../new", &outside, "out/new", ".git/hooks/x", ".GIT/x", ".divvy/x", "divvy.toml", "locked/a"]
            .map(|path| write(path, "x"));
    let reads = ["secret.txt", ".envrc"].map(|path| Answer::call("read_file", json!({"path": path})));
    let answers = answers(&project, &[&writes[..], &reads].concat(), &["--in-place"]);
    assert!(
        answers.iter().all(|answer| answer.contains("Error: ") && !answer.contains("hush")),
        "{answers:#?}"
    );
    assert!(!project.home.join("new").exists() && project.read("divvy.toml") == rules);
}

#[test]
fn a_rule_in_another_agents_spelling_is_obeyed_or_refused() {
    let run = |rule: &str, call: Answer| {
        let (project, server) =
            (Project::new(&[("a.pem", "hush")]), ScriptedServer::replies([call, give_up()]));
        project.run(&server, &["Try", &format!("--permissions=deny {rule}"), ONCE[0], ONCE[1]])
    };
    for rule in ["Bash(cat:*)", "bash(cat)", "bash(\"cat *\")"] {
        run(rule, bash("cat a.pem")).says("forbids it");
    }
    let read = || Answer::call("read_file", json!({"path": "a.pem"}));
    for rule in ["read_file(\"a.pem\")", "Read(./a.pem)", "Read(**/*.pem)"] {
        run(rule, read()).says("forbids it");
    }
    run("read_file(.env, *.pem)", read()).exits(2).says("`deny read_file(.env)` and `deny read_file(*.pem)`");
    run("bash(command=cat)", read()).exits(2).says("`deny run_bash(cat)`");
}

#[test]
fn with_no_sandbox_a_command_needs_leave_and_a_denial_holds_in_every_mode() {
    let project = Project::new(&[("a.py", ""), ("divvy.toml", "permissions = \"allow bash\"\n")]);
    let run = |goal: &str, flags: &[&str]| {
        project.run(&obedient(), &[&[goal, "--no-sandbox"], &ONCE[..], flags].concat())
    };
    run("touch a", &[])
        .says("there is no sandbox")
        .says("divvy trust")
        .says("needs your leave")
        .ends("paused");
    assert!(!project.has("a"));
    project.run(&obedient(), &["resume", "--yolo"]).ends("unverified");
    write_files(
        &project.home,
        &[(
            ".config/divvy/permissions.txt",
            "\u{feff}# mine\r\nallow bash(touch *)\r\n\r\n Deny bash(mkdir *)\r\n",
        )],
    );
    run("touch b", &[]).ends("unverified");
    run("touch c > d", &[]).ends("paused");
    run("mkdir e; touch e/f", &["--yolo"]).says("forbids it").ends("failed");
    assert_eq!(project.sh("ls"), "a\na.py\nb\ndivvy.toml\n");
    write_files(&project.home, &[(".config/divvy/permissions.txt", "\nallow bsh(ls)\n")]);
    run("touch g", &[]).exits(2).says("permissions.txt:2").says("no tool `bsh`");
}
