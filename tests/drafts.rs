//! One block of code for one target.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_function_is_drafted_and_verified_in_each_language() {
    let cargo = ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n");
    let rust = (
        "src/lib.rs",
        "pub fn add(a: i32, b: i32) -> i32 {\n    todo!()\n}\n\n#[test]\nfn sums() {\n    assert_eq!(add(2, 3), 5);\n}\n",
    );
    let go = ("calc.go", "package calc\n\nfunc add(a, b int) int {\n\tpanic(\"todo\")\n}\n");
    let go_test = (
        "calc_test.go",
        "package calc\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif add(2, 3) != 5 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n",
    );
    let node = ("calc.mjs", "export function add(a, b) {\n  throw new Error('todo');\n}\n");
    let node_test = (
        "calc.test.mjs",
        "import test from 'node:test';\nimport assert from 'node:assert';\nimport { add } from './calc.mjs';\ntest('sums', () => assert.equal(add(2, 3), 5));\n",
    );
    let cases: [(&[_], _); 4] = [
        (&[STUB, TEST], RIGHT),
        (&[rust, cargo], "fn add(a: i32, b: i32) -> i32 { a + b }"),
        (&[go, go_test, ("go.mod", "module calc\n\ngo 1.19\n")], "func add(a, b int) int { return a + b }"),
        (&[node, node_test], "function add(a, b) { return a + b; }"),
    ];
    for (files, right) in cases {
        let (project, server) =
            (Project::new(files), ScriptedServer::replies([code(&right.replace('+', "-")), code(right)]));
        let result = project.run(&server, &["Implement add", "--model", "tiny-1b"]).ends("verified");
        assert_eq!((&result["evidence"], &result["changed"]), (&json!("existing"), &json!([files[0].0])));
        assert!(
            project.read(files[0].0).contains("a + b")
                && !project.has("target")
                && !project.has("__pycache__")
        );
        assert!(!server.requests()[1].text().contains("a - b"), "a retry starts afresh");
    }
}

#[test]
fn stubs_and_a_bug_become_leaves_without_a_planning_call() {
    let source = format!("{}\ndef twice(a):\n    pass\n\ndef negate(a):\n    return a\n", STUB.1);
    let tests = format!(
        "{}    def test_twice(self):\n        self.assertEqual(twice(add(1, 1)), 4)\n    def test_negate(self):\n        self.assertEqual(negate(1), -1)\n",
        TEST.1
    );
    let project =
        Project::new(&[("calc.py", &source), ("test_calc.py", &tests), ("AGENTS.md", "Use no loops.")]);
    let whole = format!("{RIGHT}def twice(a):\n    return 2 * a");
    let server =
        ScriptedServer::start(move |request| code(if is_repair(request) { "return -a" } else { &whole }));
    let ran = project.run(&server, &["Make the tests pass", "--strategy", "draft", "--model=big-30b"]);
    ran.ends("verified");
    let requests = server.requests();
    assert_eq!(ran.events("chose")[0]["candidate"]["replaced"], "return a");
    assert!(ran.events("drafted").iter().map(|event| &event["target"]).eq(["add", "twice"]));
    let (repairs, drafts): (Vec<_>, Vec<_>) = requests.iter().partition(|request| is_repair(request));
    assert!(repairs[0].text().contains("1 != -1"));
    assert!(drafts.len() == 2 && drafts.iter().all(|request| request.text().contains("Use no loops.")));
}

#[test]
fn a_cut_block_is_never_used_and_an_endless_one_is_stopped() {
    let project = Project::new(&[STUB, TEST]);
    let endless = Answer::text(format!("```\n{RIGHT}{}```", "    a = a\n".repeat(5000)));
    let server = ScriptedServer::replies([Answer::text(format!("```python\n{RIGHT}")), endless, code(RIGHT)]);
    let ran = project.run(&server, &["Implement add", "--strategy", "draft"]);
    ran.ends("verified");
    assert!(
        ran.events("attempt_failed")
            .iter()
            .map(|event| &event["failure"]["summary"])
            .eq([&json!("the code block was cut off"); 2])
    );
    assert!(ran.events("text").len() < 200);
}

#[test]
fn the_same_wrong_draft_is_tested_once_and_then_goes_to_the_strong_model() {
    let server = ScriptedServer::start(|request| {
        code(&if request.model() == "strong" { RIGHT.into() } else { RIGHT.replace('+', "*") })
    });
    let project = Project::new(&[STUB, TEST]);
    let ran = project.run(&server, &["Implement add", "--strategy", "draft"]);
    assert!(ran.ends("failed")["reason"].as_str().unwrap().contains("stalled after 3"));
    assert_eq!((ran.events("checked").len(), project.read("calc.py")), (1, STUB.1.to_owned()));
    assert_eq!(
        project
            .run(&server, &["Implement add", "--strategy", "draft", "--strong-model", "strong"])
            .events("attempt_started")
            .iter()
            .map(|event| event["model"] == "strong")
            .collect::<Vec<_>>(),
        [false, false, false, true]
    );
}

#[test]
fn a_new_file_is_written_whole_and_a_partial_reply_loses_nothing() {
    let project = Project::new(&[TEST]);
    project
        .run(&ScriptedServer::replies([code(RIGHT)]), &["Write calc.py", "--strategy", "draft"])
        .ends("verified");
    let check = "--check=python3 -c 'from calc import *; assert double(add(1, 1)) == 4'";
    let server = ScriptedServer::replies([code("def double(a):\n    return 2 * a")]);
    project
        .run(&server, &["Put a doubling function in calc.py", check, "--strategy", "draft"])
        .ends("verified");
    assert!(project.read("calc.py").starts_with(RIGHT));
}

#[test]
fn a_model_that_cannot_call_tools_is_asked_for_a_draft() {
    let ran = Project::new(&[STUB, TEST]).run(&ScriptedServer::replies([code(RIGHT)]), &["Implement add"]);
    ran.ends("verified");
    assert!(
        ran.events("attempt_started")
            .iter()
            .map(|event| &event["method"])
            .eq([&json!("tools"), &json!("draft")])
    );
}

fn targets(ran: &Ran) -> Vec<serde_json::Value> {
    ran.events("drafted").iter().map(|event| event["target"].clone()).collect()
}

#[test]
fn a_rename_reaches_each_file_that_uses_the_name_and_leaves_no_alias() {
    let caller = "from calc import add\n\ndef twice(a):\n    return add(a, a)\n";
    let project = Project::new(&[("app.py", caller), ("calc.py", RIGHT), ("other.py", "address = 1\n")]);
    let server = ScriptedServer::replies([RIGHT, caller].map(|old| code(&old.replace("add", "plus"))));
    let check = "--check=python3 -c 'import app; from calc import plus'";
    let ran = project.run(&server, &["Rename `add` in calc.py to plus.", check, "--model=tiny-1b"]);
    ran.ends("verified");
    assert_eq!(targets(&ran), ["calc.py", "app.py"]);
    assert!(!project.read("calc.py").contains("add"));
}

#[test]
fn a_test_file_is_written_only_where_tests_are_asked_for() {
    let tests = format!("{}    def test_minus(self):\n        self.assertEqual(add(2, -3), -1)\n", TEST.1);
    let reply = format!("```python\n{tests}```\n```python\n{RIGHT}```");
    let cases: [(_, &[_]); 4] = [
        ("Fix add in calc.py, and add a test for that to test_calc.py.", &["add", "test_calc.py"]),
        ("Write more tests of calc.py in test_calc.py", &["test_calc.py"]),
        ("Fix add in calc.py so that test_calc.py passes", &["add"]),
        ("Fix calc.py: write add so the tests in test_calc.py pass", &["add"]),
    ];
    for (goal, expected) in cases {
        let project = Project::new(&[("calc.py", "def add(a, b):\n    return a + abs(b)\n"), TEST]);
        let server = ScriptedServer::replies([Answer::text(reply.clone())]);
        let mut drafted = targets(&project.run(&server, &[goal, "--model=tiny-1b"]));
        // Where only tests are written, they fail on the bug and are asked for again.
        drafted.dedup();
        assert_eq!(drafted, expected, "{goal}");
    }
}

#[test]
fn a_function_that_a_new_one_is_to_use_is_not_rewritten() {
    let source = format!(
        "{}module.exports = parse;\n\nfunction parse(text) {{\n  return Number(text);\n}}\n",
        "// a comment\n".repeat(200)
    );
    let added = "function isEven(text) {\n  return parse(text) % 2 === 0;\n}\n";
    let (project, server) = (
        Project::new(&[("calc.js", &source)]),
        ScriptedServer::replies([code(&format!("{added}module.exports = {{ isEven }};"))]),
    );
    let goal = "In calc.js, add and export isEven(text), which says whether parse(text) is even";
    project.run(&server, &[goal, "--model=tiny-1b", "--split=never"]).ends("unverified");
    assert!(server.requests()[0].text().contains("function `isEven`"), "{}", server.requests()[0].text());
    assert_eq!(project.read("calc.js"), format!("{source}\n{added}\nmodule.exports.isEven = isEven;\n"));
}

#[test]
fn a_source_that_a_new_document_is_about_is_not_drafted() {
    let (project, server) = (Project::new(&[("calc.py", RIGHT)]), running("echo It adds. > NOTES.md"));
    let flags = ["Create NOTES.md, which says what add in calc.py does", "--model=tiny-1b", "--split=never"];
    assert_eq!(project.run(&server, &flags).ends("unverified")["changed"], json!(["NOTES.md"]));
}
