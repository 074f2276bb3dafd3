//! Nothing is lost: not by a crash, a full disk, or a user who edits meanwhile.

use std::io::{BufRead, BufReader};
use std::process::Command;
use std::time::Duration;

use divvy_testkit::{Answer, ChatRequest, ScriptedServer};
use serde_json::json;

use crate::harness::*;

const CALLS: usize = 12;
/// Every file with its checksum, what is staged, and the branch.
const STATE: &str = "find . -name .git -prune -o -name .divvy -prune -o -type f -exec cksum {} + | sort; git ls-files -s; git status -sb; git rev-parse HEAD";

/// It has committed, staged, unstaged, untracked and ignored work.
fn project() -> (Project, String) {
    let project = Project::new(&[("log", "committed\n"), ("old", "old\n"), (".gitignore", "ignored\n")]);
    project.sh("git init -qb work .; git add .; GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z git -c user.name=a -c user.email=a@b commit -qm a
        echo staged >> log; git add log; echo unstaged >> log; echo mine > untracked; echo mine > ignored");
    let task = |id: &str, after: &[&str]| json!({"id": id, "instructions": id, "checks": [format!("grep -x {id} log")], "depends_on": after});
    let plan =
        project.plan(json!({"goal": "g", "tasks": [task("a", &[]), task("b", &["a"]), task("c", &["b"])]}));
    (project, plan)
}

/// No step may happen twice, or the files would show it.
fn stepwise(request: &ChatRequest) -> Answer {
    let id = task_of(request);
    match request.turns() {
        0 => write(&format!("new/{id}"), &id),
        1 => bash(&format!("echo {id} >> log; for n in 1 2 3 4 5 6 7 8; do echo {id} >> part$n; done")),
        2 => Answer::call(
            "move_path",
            json!({"from": if id == "a" { "old" } else { "part1" }, "to": format!("moved-{id}")}),
        ),
        _ => finish(),
    }
}

/// The state before a run that nothing disturbs, and after it.
fn undisturbed() -> (String, String) {
    let (project, plan) = project();
    let before = project.sh(STATE);
    assert_eq!(project.run(&ScriptedServer::start(stepwise), &[&plan]).ends("verified")["calls"], CALLS);
    (before, project.sh(STATE))
}

fn recovers(
    project: &Project,
    server: &ScriptedServer,
    arguments: &[&str],
    (before, after): &(String, String),
    case: &str,
) {
    let has_begun = project.divvy(&["status"]).code == Some(0);
    project.run(server, if has_begun { &["resume"] } else { arguments }).ends("verified");
    assert_eq!(project.sh(STATE), *after, "{case}");
    assert!(server.requests().len() <= CALLS + 1, "{case}: {} calls", server.requests().len());
    project.divvy(&["undo"]).exits(0);
    assert_eq!(project.sh(STATE), *before, "{case}");
}

/// `KILLS=200` runs more of them.
#[test]
fn a_run_that_is_killed_anywhere_resumes_to_the_same_files() {
    let states = undisturbed();
    for seed in 0..std::env::var("KILLS").map_or(16, |kills| kills.parse().unwrap()) {
        let (mut random, (project, plan), server) =
            (fastrand::Rng::with_seed(seed), project(), ScriptedServer::start(stepwise));
        let arguments = [plan.as_str(), if seed % 2 == 0 { "--isolate" } else { "--in-place" }];
        let mut child = project.start(&server, &arguments);
        let mut events = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap)
            .filter(|line| !line.contains(r#""event":"text""#));
        // A merge is short, so every fourth kill is aimed at one.
        let last = match seed % 4 {
            0 => events.by_ref().filter(|line| line.contains(r#""event":"merging""#)).nth(random.usize(..3)),
            _ => events.nth(random.usize(..45)),
        };
        std::thread::sleep(Duration::from_micros(random.u64(..4000)));
        child.kill().and_then(|()| child.wait()).unwrap();
        recovers(&project, &server, &arguments, &states, &format!("seed {seed}, after {last:?}"));
    }
}

/// A limit on the size of files fails writes as a full disk does, and tears the journal's last line.
#[test]
fn a_run_that_runs_out_of_space_resumes_to_the_same_files() {
    let states = undisturbed();
    for (blocks, mode) in [(1, "--isolate"), (7, "--in-place"), (9, "--isolate"), (12, "--in-place")] {
        let ((project, plan), server) = (project(), ScriptedServer::start(stepwise));
        let divvy = project.command(&[&plan, mode, "--model=scripted", "--base-url", &server.url()]);
        let mut limited = Command::new("bash");
        limited
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "-"])
            .arg(divvy.get_program())
            .args(divvy.get_args());
        limited
            .env_clear()
            .envs(divvy.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(&project.root);
        Ran::from(limited.output().unwrap()).exits(2).says("free space");
        recovers(&project, &server, &[&plan, mode], &states, &format!("{blocks} KiB"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn resume_ends_the_dead_runs_processes_and_keeps_later_edits() {
    let project = Project::new(&[("a.py", ""), ("log", "mine\n")]);
    let server =
        running("test -e go && exec touch done; echo half >> log; setsid sleep 300 & echo $! > pid; wait");
    let mut child = project.start(&server, &["Go", "--check=ls done", "--in-place"]);
    wait_until(|| project.has("pid") && project.read("pid").ends_with('\n'));
    child.kill().and_then(|()| child.wait()).unwrap();
    let stray = project.read("pid");
    std::thread::sleep(Duration::from_millis(300));
    project.sh("touch go; echo later > a.py");
    project.run(&server, &["resume"]).ends("verified");
    assert_eq!(project.sh("cat a.py log; ls"), "later\nmine\na.py\ndone\ngo\nlog\n");
    wait_until(|| project.sh(&format!("ps -o stat= -p {} | grep -v Z || true", stray.trim())).is_empty());
}

#[test]
fn in_place_a_failed_attempt_takes_back_only_its_own() {
    let project =
        Project::new(&[("a.py", ""), ("notes", "old\n"), (".gitignore", "data\n"), ("data", "mine")]);
    let notes = project.root.join("notes");
    let server = ScriptedServer::start(move |request| match request.turns() {
        0 => bash("echo wrong > a.py; rm data"),
        1 => std::fs::write(&notes, "edited\n").map(|()| bash("touch b")).unwrap(),
        _ => finish(),
    });
    project.run(&server, &["Go", "--check=false", "--in-place", ONCE[0], ONCE[1]]).ends("failed");
    assert_eq!(project.sh("cat a.py notes data; ls"), "edited\nminea.py\ndata\nnotes\n");
}

#[test]
fn a_draft_never_overwrites_an_edit_and_undo_never_loses_one() {
    for mode in ["--isolate", "--in-place"] {
        let project = Project::new(&[STUB, TEST]);
        let file = project.root.join("calc.py");
        let server = ScriptedServer::start(move |request| {
            (request.index == 0).then(|| std::fs::write(&file, format!("# mine\n\n{}", STUB.1)).unwrap());
            code(RIGHT)
        });
        project.run(&server, &["Implement add", "--strategy=draft", mode]).ends("verified");
        project.divvy(&["undo"]).exits(0);
        assert_eq!(project.read("calc.py"), format!("# mine\n\n{}", STUB.1));
    }
    let (project, plan) = project();
    project
        .run(
            &ScriptedServer::start(|request| stepwise(request).usage(1000, 0)),
            &[&plan, "--budget-tokens=4500"],
        )
        .ends("paused");
    project.sh("echo between >> log");
    project.run(&ScriptedServer::start(stepwise), &["resume", "--budget-tokens=0"]).ends("verified");
    project.divvy(&["undo"]).exits(1).says("log");
    assert!(project.read("log").ends_with("unstaged\na\nbetween\n"));
}

#[test]
fn a_stored_session_of_format_1_opens_resumes_and_is_undone() {
    let project = Project::new(&[]);
    project.sh(concat!(
        "cp -R '",
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/fixtures/format-1/.' .; mv datadir .divvy"
    ));
    project.divvy(&["report", "-v"]).exits(0).says("return a + b");
    project.divvy(&["diff"]).exits(0).says("+    return a + b");
    project.sh("git init -q .; git add -f .divvy");
    project.divvy(&["resume"]).exits(2).says("came with the repository");
    project.sh("git rm -rqf --cached .divvy");
    let server = ScriptedServer::start(|_| code("def neg(a):\n    return -a"));
    project.run(&server, &["resume", "--budget-tokens=0"]).ends("verified");
    project.divvy(&["undo"]).exits(0);
    assert_eq!(project.read("calc.py").matches("NotImplementedError").count(), 2);
}
