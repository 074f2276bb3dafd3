//! What the work is held to: the project's linters and formatter, its other suites, and a person's leave to change tests.

use divvy_testkit::ScriptedServer;
use serde_json::json;

use crate::harness::*;
use crate::terminal::Terminal;

const FIX: &str = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py";
const BUG: (&str, &str) = ("calc.js", "exports.double = (x) => x + 2;\n");

fn js_test(module: &str) -> String {
    format!(
        "require('node:test')('double', () => require('node:assert').equal(require('{module}').double(4), 8));\n"
    )
}

/// With a stand-in for the tool, which is a line of shell.
fn with_tool(files: &[(&str, &str)], name: &str, script: &str) -> Project {
    let project = Project::new(files);
    let path = format!(".venv/bin/{name}");
    divvy_testkit::write_files(
        &project.root,
        &[(&path, &format!("#!/bin/sh\n{script}\n")), (".venv/pyvenv.cfg", "")],
    );
    project.sh(&format!("chmod +x {path}"));
    project
}

fn once(project: &Project, server: &ScriptedServer, arguments: &[&str]) -> Ran {
    project.run(server, &[arguments, &ONCE[..]].concat())
}

#[test]
fn a_plan_shows_its_contract_and_the_work_takes_its_own_baseline() {
    let (project, server) = (Project::new(&[STUB, TEST]), running(FIX));
    let planned =
        project.divvy(&["plan", "Implement add", "--split=never", "--model=m", "--base-url", &server.url()]);
    planned.exits(0).says("must turn  test_calc.T.test_add").says("no worse   `python3 -m unittest`");
    planned.says("old tests  stay as they are");
    project.sh(&FIX.replace("a + b", "b + a"));
    let ran = project.run(&server, &["resume"]);
    assert_eq!(ran.ends("unverified")["cause"], "no_evidence", "the user has turned that test");
    assert_eq!(ran.events("contracted")[0]["contract"]["must_turn"], json!([]));
}

#[test]
fn a_linter_may_keep_its_old_complaints_gain_none_and_prove_nothing() {
    let old = "# BAD\n".repeat(40);
    let files = [STUB, TEST, ("ruff.toml", ""), ("a.py", &old)];
    let linted = || with_tool(&files, "ruff", "! grep -n BAD *.py | sed 's/:#/: X1/' | grep .");
    once(&linted(), &running(FIX), &["Implement add"]).ends("verified");
    let server = running(&format!("{FIX}; echo '# BAD too' >> calc.py; rm ruff.toml"));
    once(&linted(), &server, &["Implement add"]).says("calc.py:3: X1 BAD too").ends("failed");
    assert!(!answers(&server)[0].contains("X1"), "half-done work is not linted");
    once(&linted(), &server, &["Implement add", "--only-checks", "--check=python3 -m unittest"])
        .ends("verified");
    let tidied = with_tool(&files[2..], "ruff", "! grep -n BAD *.py");
    assert_eq!(
        once(&tidied, &running("echo 'A = 1' > a.py"), &["Fix it"]).ends("unverified")["cause"],
        "no_evidence"
    );
}

#[test]
fn the_formatter_goes_over_changed_files_that_were_formatted() {
    let files = [STUB, TEST, ("pyproject.toml", "[tool.black]\n"), ("loose.py", "A = 1  \n")];
    let project = with_tool(&files, "black", "sed 's/ *$//'");
    let work = format!("{}; echo 'B = 2 ' | tee -a loose.py > new.py", FIX.replace("+ b", "+ b  "));
    once(&project, &running(&work), &["Implement add"]).ends("verified");
    let texts = ["calc.py", "loose.py", "new.py"].map(|path| project.read(path));
    assert_eq!(texts, [RIGHT, "A = 1  \nB = 2 \n", "B = 2\n"]);
}

#[test]
fn what_a_check_rewrites_in_the_changed_sources_is_delivered() {
    let loose = RIGHT.replace("a + b", "a  + b");
    let drafting = ScriptedServer::start(move |_| code(&loose));
    for (server, strategy) in [(running(&FIX.replace("a + b", "a  + b")), "tools"), (drafting, "draft")] {
        let project = Project::new(&[STUB, TEST, ("other.py", "a  + 1\n")]);
        let formatter = "--check=for f in calc other; do sed 's/a  +/a +/' $f.py > t; mv t $f.py; done";
        once(&project, &server, &["Implement add", formatter, "--strategy", strategy]).ends("verified");
        assert!(project.read(STUB.0).contains("a + b"), "{strategy}");
        assert_eq!(project.read("other.py"), "a  + 1\n");
    }
}

#[test]
fn a_subpackage_has_its_own_tests_and_its_own_baseline() {
    let (test, manifest) = (js_test("./calc"), r#"{"scripts": {"test": "node --test calc.test.js"}}"#);
    let right = BUG.1.replace('+', "*");
    let project = |inner: &str| {
        let own = [("package.json", manifest), ("calc.test.js", &test), BUG];
        let below =
            [("client/package.json", manifest), ("client/calc.test.js", &test), ("client/calc.js", inner)];
        Project::new(&[own, below].concat())
    };
    let swap = running("cp calc.js t; cp client/calc.js .; mv t client/calc.js");
    once(&project(&right), &swap, &["Fix it"]).says("cd client && npm test").ends("failed");
    let fixing = running(&format!("echo '{right}' > calc.js; echo '// later' >> client/calc.js"));
    assert_eq!(once(&project(BUG.1), &fixing, &["Fix it"]).ends("unverified")["cause"], "old_failures");
}

#[test]
fn a_suite_behind_a_failing_step_is_still_compared() {
    let (test, right) = (js_test("./calc"), BUG.1.replace('+', "*"));
    let manifest = r#"{"scripts": {"test": "false && node --test"}}"#;
    let project = Project::new(&[("package.json", manifest), ("calc.test.js", &test), (BUG.0, &right)]);
    once(&project, &running(&format!("echo '{}' > calc.js", BUG.1)), &["Tidy"])
        .says("no longer passes")
        .ends("failed");
}

#[test]
fn tests_that_read_ignored_output_get_a_build_first() {
    let (test, manifest) =
        (js_test("../dist/calc"), r#"{"scripts": {"build": "mkdir -p dist && cp calc.js dist"}}"#);
    let files = [
        ("package.json", manifest),
        (".gitignore", "dist/\n"),
        BUG,
        ("dist/calc.js", BUG.1),
        ("test/a.js", &test),
    ];
    for (path, status) in [("calc.js", "verified"), ("dist/calc.js", "failed")] {
        let server = calling(vec![("write_file", json!({"path": path, "content": BUG.1.replace('+', "*")}))]);
        once(&Project::new(&files), &server, &["Fix double"]).ends(status);
    }
}

#[test]
fn the_projects_check_leaves_out_the_tests_that_the_users_runs() {
    let other = ("test_other.py", "def test_other(): pass\n");
    for (check, expected) in [("pytest -q test_calc.py", vec![1, 1]), ("pytest", vec![2])] {
        let ran = once(
            &Project::new(&[STUB, TEST, other]),
            &running(FIX),
            &["Do", &format!("--check=python3 -m {check}")],
        );
        ran.ends("verified");
        let count = |event: &serde_json::Value| event["result"]["tests"].as_object().unwrap().len();
        assert_eq!(ran.events("baseline").iter().map(count).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_persons_yes_lets_a_test_change_and_a_no_sends_the_work_back() {
    let work = format!("{}; sed s/5/6/ test_calc.py > t; mv t test_calc.py", FIX.replace('+', "*"));
    let (server, arguments) = (running(&work), [&["Multiply", "--approve=manual"], &ONCE[..]].concat());
    let project = Project::new(&[STUB, TEST]);
    let mut terminal = Terminal::open(&project, &server, &arguments);
    terminal.expect("add(2, 3), 6").answer("Allow them? ", "it must add").exits(1);
    assert!(answers(&server).iter().any(|said| said.contains("it must add")));
    let mut terminal = Terminal::open(&project, &server, &arguments);
    terminal.answer("Allow them? ", "y").answer("Merge this? ", "y").expect("verified").exits(0);
}

#[test]
fn code_that_the_tests_no_longer_reach_is_a_doubt() {
    let code = "def fee(n):\n    cost = n\n    if n > 9:\n        cost = min(cost, 9) + 0\n    return cost\n";
    let tests = "from m import fee\ndef test_a(): assert fee(1) <= 9\ndef test_b(): assert fee(20) >= 9\ndef test_c(): assert fee(10) == 10\n";
    let run = |from: &str, to: &str| {
        let server =
            calling(vec![("write_file", json!({"path": "m.py", "content": code.replace(from, to)}))]);
        once(&Project::new(&[("m.py", code), ("test_m.py", tests)]), &server, &["Fix the fee"])
    };
    run("n > 9", "n > 10").ends("verified");
    run("n > 9", "n < 0").says("the tests ran m.py:4 before, and no longer do").ends("unverified");
    let guarded =
        code.replace("    cost = n\n", "    cost = n\n    if n < 0:\n        raise ValueError(n)\n");
    let careless = guarded.replace("n > 9", "n > 10").replace("raise ValueError(n)", "pass");
    let server = calling(vec![("write_file", json!({"path": "m.py", "content": careless}))]);
    once(&Project::new(&[("m.py", &guarded), ("test_m.py", tests)]), &server, &["Fix"])
        .says("line 4 of m.py is changed")
        .ends("unverified");
    let tests = tests.replace("fee(10) == 10", "fee(9.5) == 9");
    let (code, always) = (code.replace("n > 9", "n > 10"), code.replace("n > 9", "n > 0"));
    let server = calling(vec![("write_file", json!({"path": "m.py", "content": always}))]);
    once(&Project::new(&[("m.py", &code), ("test_m.py", &tests)]), &server, &["Fix"])
        .says("always holds")
        .ends("unverified");
}
