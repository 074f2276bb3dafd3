//! The benches that need no model.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::Command;

use divvy_testkit::write_files;
use serde_json::json;

fn bench(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_divvy-bench"));
    command.args(arguments).current_dir(folder).env("XDG_CONFIG_HOME", folder).env("XDG_CACHE_HOME", folder);
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn commits_are_delivered_lost_or_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let origin = folder.path().join("origin");
    let commit = |message: &str, files: &[(&str, &str)]| {
        write_files(&origin, files);
        let script =
            format!("git init -q; git add .; git -c user.name=t -c user.email=t@t commit -qm '{message}'");
        assert!(Command::new("sh").args(["-ec", &script]).current_dir(&origin).status().unwrap().success());
    };
    let test =
        "import unittest, m\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert m.A == 1\n";
    commit("Start", &[("m.py", "A = 1\n"), ("test_m.py", test), ("locked.md", "a\n")]);
    commit("Add B", &[("m.py", "A = 1\nB = 2\n"), ("docs/b.md", "B\n")]);
    commit("Reword", &[("locked.md", "b\n")]);
    commit("Break A", &[("m.py", "A = 3\n")]);
    let said = bench(folder.path(), &["--commits=origin", "--protect=locked.md", "--max-retries=1"]);
    for words in ["Delivered whole: 1 of 2", "own tests fail: 1", "(failed) lost locked.md"] {
        assert!(said.contains(words), "{said}");
    }
    assert!(bench(folder.path(), &["--commits=origin#HEAD~2"]).contains("1 of 1"));
    assert!(bench(folder.path(), &["--commits=origin#absent"]).contains("check the revision"));
}

#[test]
fn recorded_calls_are_counted_and_a_cut_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let calls = [
        ("bash", json!({"command": "echo a > /there/a.txt"})),
        ("read_file", json!({"path": "/there/a.txt"})),
        ("read_file", json!({"path": "/there/absent.txt"})),
        ("fly", json!({})),
    ];
    let line = |(at, (name, args))| {
        format!("{}\r\n", json!({"type": "tool", "iter": at, "name": name, "args": args}))
    };
    let lines: String = calls.into_iter().enumerate().map(line).collect();
    let harmony = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>analysis to=repo_browser.open_file code<|message|>{\"path\": \"b.txt\"}";
    write_files(
        folder.path(),
        &[("one.jsonl", &lines), ("two/0_response_text.txt", harmony), ("start/b.txt", "b")],
    );
    let flags = ["--recording=one.jsonl", "--recording=two", "--start=start", "--root=/there"];
    let said = bench(folder.path(), &flags);
    if divvy_workspace::Sandbox::kind().is_none() || divvy_workspace::Sandbox::namespace_fault().is_some() {
        return assert!(said.contains("--no-network"), "{said}");
    }
    assert!(said.contains("Turned down: 1 of 5 calls") && said.contains("1 for missing files"), "{said}");
    assert!(said.contains("Cut off: 0 of 2"), "{said}");
    let said = bench(folder.path(), &[&flags[..], &["--max-steps=2"]].concat());
    assert!(said.contains("Cut off: 1 of 2"), "{said}");
}
