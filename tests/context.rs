//! What a leaf is shown and offered without asking.

use divvy_testkit::{Answer, ScriptedServer, write_files};
use serde_json::json;

use crate::harness::*;

fn first_prompt(project: &Project, arguments: &[&str]) -> String {
    let server = ScriptedServer::replies([Answer::status(401, "")]);
    project.run(&server, arguments).exits(2);
    server.requests()[0].text()
}

/// Only running the tests shows which rule the failing one uses. The module is too long to show whole.
fn rulebook() -> Project {
    let rule = |n: usize| format!("def rule{n}(x):\n    return x + {}\n\n\n", if n == 1207 { 0 } else { n });
    let test =
        |n: usize| format!("    def test_{n}(self):\n        self.assertEqual(apply({n}, 1), {})\n", n + 1);
    let project = Project::new(&[
        (
            "rules.py",
            &((0..1500).map(rule).collect::<String>()
                + "def apply(n, x):\n    return globals()[f'rule{n}'](x)\n"),
        ),
        (
            "test_all.py",
            &format!(
                "import unittest\nfrom rules import apply\nclass T(unittest.TestCase):\n{}",
                (1200..1210).map(test).collect::<String>()
            ),
        ),
    ]);
    (0..400).for_each(|n| write_files(&project.root, &[(&format!("other/m{n}.py"), RIGHT)]));
    project
}

#[test]
fn the_faulty_function_of_a_large_project_is_shown_and_can_be_replaced_at_once() {
    let edit =
        json!({"path": "rules.py", "start_line": 4830, "end_line": 4830, "content": "    return x + 1207\n"});
    let server = calling(vec![("edit_file", edit)]);
    rulebook().run(&server, &["Make the tests pass"]).ends("verified");
    assert!(server.requests()[0].text().contains("rules.py:4829-4830\n```\ndef rule1207(x):"));
    let server = ScriptedServer::replies([code("def rule1207(x):\n    return x + 1207")]);
    assert_eq!(
        rulebook().run(&server, &["Make the tests pass", "--strategy=draft"]).ends("verified")["calls"],
        1
    );
}

#[test]
fn neither_a_stack_overflow_nor_the_printing_of_values_misleads_the_ranking() {
    let project = rulebook();
    let boxed = "class Box:\n    def __repr__(self):\n        return 'box'\n";
    let tests = format!(
        "import pytest\nfrom rules import apply\nfrom boxed import Box\n\
         def test_deep():\n    def down():\n        down()\n    with pytest.raises(RecursionError):\n        down()\n{}",
        (1200..1210)
            .map(|n| format!(
                "def test_{n}():\n    box = Box()\n    assert (apply({n}, 1), box) == ({}, box)\n",
                n + 1
            ))
            .collect::<String>()
    );
    write_files(&project.root, &[("boxed.py", boxed), ("test_all.py", &tests)]);
    let prompt = first_prompt(&project, &["Make the tests pass", "--check=python3 -m pytest -q"]);
    assert!(prompt.contains("def rule1207(x):") && !prompt.contains("def __repr__"), "{prompt}");
}

#[test]
fn a_file_that_is_named_and_finds_no_room_still_shows_its_function() {
    let source: String = (0..400).map(|n| format!("def rule{n}(x):\n    return x + {n}\n\n\n")).collect();
    let project = Project::new(&[("rules.py", &source)]);
    for (window, others) in [(4096, 0), (32_000, 1)] {
        let prompt =
            first_prompt(&project, &["Speed up rule77 in rules.py", &format!("--context-tokens={window}")]);
        assert_eq!(["def rule77(", "def rule78("].map(|name| prompt.matches(name).count()), [1, others]);
    }
}

#[test]
fn one_bug_behind_several_inherited_tests_is_one_leaf() {
    let function = |name: &str, body: &str| format!("def {name}(x):\n    return {body}\n");
    let source = [
        ("a", "x"),
        ("b", "a(x)"),
        ("c", "b(x)"),
        ("d", "c(x) + 1"),
        ("one", "d(x)"),
        ("two", "d(x)"),
        ("other", "x"),
    ];
    let test = |name: &str, called: &str| {
        format!("    def test_{name}(self):\n        self.assertEqual(lib.{called}(1), 1)\n")
    };
    let project = Project::new(&[
        ("lib.py", &source.map(|(name, body)| function(name, body)).concat()),
        (
            "tests/__init__.py",
            &format!("import lib\nclass Shared:\n{}{}", test("it", "one"), test("too", "two")),
        ),
        (
            "tests/test_heir.py",
            "import unittest\nfrom . import Shared\nclass Heir(unittest.TestCase, Shared):\n    pass\n",
        ),
        (
            "tests/test_other.py",
            &format!("import unittest, lib\nclass Other(unittest.TestCase):\n{}", test("it", "other")),
        ),
    ]);
    let ran = project
        .run(&obedient(), &["plan", "Make the tests pass", "--strategy=draft", "--check=python3 -m pytest"]);
    let tasks = ran.events("planned")[0]["tasks"].clone();
    assert!(
        tasks.as_array().unwrap().len() == 1 && !tasks[0]["functions"].to_string().contains("other"),
        "{tasks}"
    );
}

#[test]
fn a_tool_is_offered_where_it_fits_and_answers_anyway() {
    let extras = |project: &Project, arguments: &[&str]| {
        let prompt = first_prompt(project, &[arguments, &["--action-format=text"]].concat());
        ["outline", "json_query", "sqlite_query", "git_log", "web_fetch", "browser_text", "skill"]
            .into_iter()
            .filter(|tool| prompt.contains(&format!("\n{tool}(")))
            .collect::<Vec<_>>()
    };
    let project = Project::new(&[STUB, ("a.json", "[7]")]);
    project.sh("git init -q; git add calc.py");
    assert_eq!(extras(&project, &["Implement add"]), [""; 0]);
    assert_eq!(
        extras(&project, &["Which commit broke a.json?", "--web"]),
        ["json_query", "git_log", "web_fetch"]
    );
    let server = calling(vec![
        ("json_query", json!({"path": "a.json", "query": "0"})),
        ("run_bash", json!({"command": "echo '# new' >> calc.py"})),
        ("git_diff", json!({})),
    ]);
    project.run(&server, &["Go", "--check=grep new calc.py"]).ends("verified");
    assert!(answers(&server)[0] == "7" && answers(&server)[2].contains("+# new"), "{:?}", answers(&server));
}

#[test]
fn in_a_c_project_the_planner_starts_from_the_named_function_and_hears_of_no_python() {
    let filler: String =
        (0..900).map(|n| format!("static int filler{n}(void)\n{{\n    return {n};\n}}\n")).collect();
    let project = Project::new(&[
        ("Makefile", "test:\n\ttrue\n"),
        ("src/json.c", &format!("{filler}int parse_number(char *text)\n{{\n    return atoi(text);\n}}\n")),
        ("src/json.h", ""),
        ("tests/unity/unity_test_summary.py", RIGHT),
    ]);
    (0..300).for_each(|n| write_files(&project.root, &[(&format!("note{n}.txt"), "")]));
    let prompt = first_prompt(&project, &["plan", "Make parse_number read fractions"]);
    assert!(prompt.contains("Files: src/json.c, ") && prompt.contains(" more\n"), "{prompt}");
    assert!(prompt.contains("return atoi(text);") && !prompt.contains("Python"), "{prompt}");
}
