//! The bench's binary, with a scripted server.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::process::Command;

use divvy_testkit::{Answer, ScriptedServer, write_files};
use serde_json::{Value, json};

const TASK: &str = "\u{feff}shape = 'function'\r\nlanguage = 'Python'\r\ngoal = 'Implement double'\r\nchecks = ['python3 -m unittest']\r\n\
    [[grader]]\r\nname = 'double'\r\nrun = 'python3 hidden.py'\r\n";
const TEST: &str = "import unittest\nfrom m import double\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert double(2) == 4\n";
const RIGHT: &str = "def double(n):\n    return n + n\n";
const LUCKY: &str = "def double(n):\n    return n * n\n";

fn corpus() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("task.toml", TASK),
        ("start/m.py", "def double(n):\n    pass\n"),
        ("start/test_m.py", TEST),
        ("hidden/hidden.py", "from m import double\nassert double(37) == 74\n"),
        ("right/m.py", RIGHT),
        ("wrong/m.py", LUCKY),
    ];
    write_files(&folder.path().join("bench/double"), &files);
    folder
}

fn bench(folder: &Path, arguments: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_divvy-bench"));
    let output = command
        .args(arguments)
        .current_dir(folder)
        .env("XDG_CONFIG_HOME", folder)
        .env("XDG_CACHE_HOME", folder.join("cache"))
        .output()
        .unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_sweep_grades_every_agent_by_hidden_checks_and_resumes() {
    let server = ScriptedServer::start(|request| {
        assert!(!request.text().contains("37"), "a hidden check was shown");
        Answer::text(format!("```\n{}```\n", if request.model() == "good-1b" { RIGHT } else { LUCKY }))
    });
    let (folder, url) = (corpus(), server.url());
    let agents = ["divvy", "one-shot", "best-of-n", "<idle>=test \"$BENCH_WRITE\" = m.py"]
        .map(|agent| format!("--agent={agent}"));
    let arguments = [
        &agents.each_ref().map(String::as_str)[..],
        &["--base-url", &url, "--model=good-1b", "--model=lucky-1b"],
    ]
    .concat();
    let (code, table) = bench(folder.path(), &arguments);
    assert_eq!(code, Some(0), "{table}");
    let out = folder.path().join("bench-results");
    let report: Value = serde_json::from_slice(&fs::read(out.join("report.json")).unwrap()).unwrap();
    assert_eq!(report["runs"].as_array().unwrap().len(), 8);
    for run in report["runs"].as_array().unwrap() {
        let (is_idle, is_good) = (run["agent"] == "<idle>", run["model"] == "good-1b");
        let solved = is_good && !is_idle;
        assert_eq!(
            [&run["solved"], &run["false_pass"], &run["false_claim"]],
            [&json!(solved), &json!(!solved), &json!(is_idle)],
            "{run}"
        );
        let has_record = |kept: &std::path::Path| {
            let mut sessions = fs::read_dir(kept.join(".divvy/sessions")).into_iter().flatten().flatten();
            kept.join(".divvy/transcript.txt").exists()
                || sessions.any(|session| session.path().join("journal.jsonl").exists())
        };
        let kept = run["kept"].as_str().map(|kept| out.join(kept));
        assert_eq!(
            kept.map(|kept| kept.join("m.py").exists() && has_record(&kept)),
            (!solved).then_some(true)
        );
    }
    let page = fs::read_to_string(out.join("report.html")).unwrap();
    assert!(page.matches("<circle").count() == 8 && !page.contains("<idle>"));

    let (calls, lines) = (server.requests().len(), fs::read_to_string(out.join("runs.jsonl")).unwrap());
    fs::write(out.join("runs.jsonl"), &lines[..lines.len() - 9]).unwrap();
    let (_, again) = bench(folder.path(), &arguments);
    assert!(
        again.contains("[8/8]") && !again.contains("[7/8]") && server.requests().len() == calls,
        "{again}"
    );
    let (code, refusal) = bench(folder.path(), &[&arguments[..], &["--max-time=9s"]].concat());
    assert!(code == Some(2) && refusal.contains("--out"), "{refusal}");
}

#[test]
fn a_cap_stops_an_agent_that_never_passes() {
    let (folder, server) = (
        corpus(),
        ScriptedServer::start(|request| {
            Answer::text(format!("```\ndef double(n):\n    return -{}\n```\n", request.index))
        }),
    );
    let (_, said) = bench(
        folder.path(),
        &[
            "--agent=best-of-n",
            "--agent=divvy",
            "--budget-tokens=900",
            "--model=m-1b",
            "--base-url",
            &server.url(),
        ],
    );
    assert_eq!(said.matches("not solved, 0 of 1 right (Stopped").count(), 2, "{said}");
}

#[test]
fn a_grader_that_cannot_tell_is_not_proved() {
    let folder = corpus();
    assert_eq!(bench(folder.path(), &["--prove"]).0, Some(0));
    write_files(
        folder.path(),
        &[("bench/double/hidden/hidden.py", "from m import double\nassert double(2) == 4\n")],
    );
    let (code, said) = bench(folder.path(), &["--prove"]);
    assert!(code == Some(1) && said.contains("the wrong answer passes"), "{said}");
    assert_eq!(bench(folder.path(), &["--list", "--case=triple"]).0, Some(2));
}

#[test]
fn the_parts_of_mbpp_share_no_task_whatever_the_order_of_its_lines() {
    let folder = tempfile::tempdir().unwrap();
    let row = |id: u32| json!({"task_id": id, "prompt": "p", "code": format!("def f{id}(x):\n  return x"), "test_list": [format!("assert f{id}(1)")], "test": ""});
    let mut rows: Vec<String> = (0..130).map(|id| row(id).to_string()).collect();
    let list = |rows: &[String], part: &str| {
        write_files(folder.path(), &[("mbpp.jsonl", &rows.join("\r\n"))]);
        bench(folder.path(), &["--list", "--mbpp=mbpp.jsonl", "--part", part]).1
    };
    let (test, tuning) = (list(&rows, "test"), list(&rows, "tuning"));
    assert_eq!(
        [&test, &tuning].map(|list| (list.matches("function-").count(), list.matches("module-").count())),
        [(50, 10), (15, 3)]
    );
    let ids = |list: &str| -> Vec<String> {
        list.split(|c: char| !c.is_ascii_digit()).filter(|id| !id.is_empty()).map(str::to_owned).collect()
    };
    assert!(ids(&test).iter().all(|id| !ids(&tuning).contains(id)));
    rows.reverse();
    assert_eq!(list(&rows, "test"), test);
}

#[test]
fn an_outside_agent_is_served_the_model_and_its_calls_are_counted() {
    const AGENT: &str = r#"
import json, os, urllib.error, urllib.request
def ask(url, **more):
    body = json.dumps({"messages": [{"role": "user", "content": os.environ["BENCH_GOAL"]}], **more}).encode()
    request = urllib.request.Request(url + "/chat/completions", body, {"content-type": "application/json"})
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read().decode()
    except urllib.error.HTTPError as error:
        return error.code
url = os.environ["BENCH_URL"]
assert ask(url, tools=[{}]) == 400 and ask(url.rsplit("/", 2)[0] + "/v1") == 404
code = json.loads(ask(url))["choices"][0]["message"]["content"]
assert json.loads(ask(url, stream=True).split("\n")[0][6:])["choices"][0]["delta"]["content"] == code
open("m.py", "w").write(code)
"#;
    let (folder, server) = (corpus(), ScriptedServer::replies([Answer::text(RIGHT)]));
    write_files(folder.path(), &[("agent.py", AGENT)]);
    let agent = format!("--agent=other=python3 '{}'", folder.path().join("agent.py").display());
    let (_, said) = bench(folder.path(), &[&agent, "--model=m-1b", "--base-url", &server.url()]);
    let run: Value =
        serde_json::from_slice(&fs::read(folder.path().join("bench-results/runs.jsonl")).unwrap()).unwrap();
    assert_eq!([&run["solved"], &run["calls"]], [&json!(true), &json!(2)], "{said}");
    assert_eq!(server.requests()[0].last(), "Implement double");
}

#[test]
fn a_reused_reply_is_counted_but_not_asked_for_again() {
    let (folder, server) = (corpus(), ScriptedServer::replies([Answer::text(format!("```\n{RIGHT}```\n"))]));
    let url = server.url();
    let arguments = [
        "--agent=divvy-without-guards",
        "--agent=divvy-without-guards-gains",
        "--model=m-1b",
        "--base-url",
        &url,
        "--reuse-replies",
    ];
    let (code, refusal) = bench(folder.path(), &arguments);
    assert!(code == Some(2) && refusal.contains("--budget-tokens"), "{refusal}");
    let (_, said) = bench(folder.path(), &[&arguments[..], &["--budget-tokens=900"]].concat());
    let runs = fs::read_to_string(folder.path().join("bench-results/runs.jsonl")).unwrap();
    assert_eq!((runs.matches("\"calls\":1,").count(), server.requests().len()), (2, 1), "{said}");
}

#[test]
fn reusing_replies_leaves_a_model_its_native_calls() {
    let (folder, server) = (corpus(), ScriptedServer::start(|_| Answer::text("Done.").usage(900, 1)));
    let url = server.url();
    let arguments = [
        "--agent=divvy",
        "--model=m-30b",
        "--base-url",
        &url,
        "--strategy=tools",
        "--reuse-replies",
        "--budget-tokens=900",
    ];
    let (_, said) = bench(folder.path(), &arguments);
    assert!(server.requests().iter().any(|request| request.body["tools"].is_array()), "{said}");
}

#[test]
fn a_fix_from_a_git_history_is_a_case_and_a_delivery_is_compared_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let commit = |files: &[(&str, &str)]| {
        write_files(&folder.path().join("origin"), files);
        let script =
            "git init -q; git add .; git -c user.name=t -c user.email=t@t commit -qm t; git rev-parse HEAD";
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(folder.path().join("origin")).output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
    };
    commit(&[("m.py", LUCKY), ("test_m.py", TEST)]);
    let fix = commit(&[("m.py", RIGHT), ("test_m.py", &TEST.replace("(2) == 4", "(3) == 6"))]);
    let no_fix = commit(&[("m.py", "def double(n):\n    return 2 * n\n")]);
    let list = |commit: &str| {
        let project = "name = 'm'\nrepository = 'origin'\nlanguage = 'Python'\npart = 'test'\ncheck = 'python3 -m unittest'";
        fs::write(folder.path().join("list.toml"), format!("[[project]]\n{project}\nfixes = ['{commit}']\n"))
            .unwrap();
    };
    let history =
        |more: &[&str]| bench(folder.path(), &[&["--history=list.toml", "--part=test"], more].concat());
    for (commit, code) in [(&*no_fix, 1), ("main", 2), (&fix, 0)] {
        list(commit);
        let (got, said) = history(&["--prove"]);
        assert_eq!(got, Some(code), "{said}");
    }
    for (kind, words) in [
        ("ranks", "In the top 5: 1 of 1"),
        ("silence", "for 0 of 1 bugs without log-probabilities, and for 0 with"),
        ("patches", "the real fix: 1 of 1 verified"),
    ] {
        let (_, said) = history(&["--without-model", kind]);
        assert!(said.contains(words), "{said}");
    }
    let server = ScriptedServer::replies([Answer::text(format!("```\n{RIGHT}```\n"))]);
    let other = "--agent=other=printf 'def double(n):\\n    return n * 2\\n' >m.py";
    let (_, said) = history(&["--agent=best-of-n", other, "--model=m-1b", "--base-url", &server.url()]);
    let runs = fs::read_to_string(folder.path().join("bench-results/runs.jsonl")).expect(&said);
    let runs: Vec<Value> = runs.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let graded: Vec<_> = runs.iter().map(|run| json!([run["solved"], run["equals_fix"]])).collect();
    assert_eq!(graded, [json!([true, true]), json!([true, false])]);
}
