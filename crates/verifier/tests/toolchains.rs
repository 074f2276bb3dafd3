//! Default checks and per-test results, with the real toolchains.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use divvy_task_model::{CheckResult, TestStatus};
use divvy_testkit::write_files;
use divvy_verifier::*;
use divvy_workspace::{Files, Shell};

type Project<'a> = &'a [(&'a str, &'a str)];

const CARGO: (&str, &str) = ("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n");
const GO: (&str, &str) = ("go.mod", "module a\n\ngo 1.19\n");

/// Runs `command`, or the project's one default check.
async fn check(project: Project<'_>, command: Option<&str>) -> CheckResult {
    let folder = tempfile::Builder::new().prefix("project").tempdir().unwrap();
    write_files(folder.path(), project);
    let files = Files::open(folder.path(), Vec::new()).unwrap();
    let shell =
        Shell::new(files.root(), std::env::vars().filter(|(name, _)| name != "CARGO_TARGET_DIR").collect());
    let chosen =
        command.map_or_else(|| Projects::of(&files, &shell).default_checks().remove(0), str::to_owned);
    run_check(&shell.scope(files.root()), &chosen, Duration::from_secs(300), command.is_some())
        .await
        .unwrap()
        .result
}

#[tokio::test]
async fn each_default_passes_without_tests_and_fails_on_broken_code() {
    let cases = [
        (GO, "a.go", "package a\n", "package a\nvar x int = y\n"),
        (CARGO, "src/lib.rs", "", "fn a() -> u8 {}"),
        (("README", ""), "pkg/a.py", "x = 1\n", "def a(:\n"),
        (
            ("package.json", r#"{"scripts": {"test": "echo no test specified && exit 1"}}"#),
            "a.js",
            "1;\n",
            "let (;\n",
        ),
        (("Makefile", "a.o: a.c\n\tcc -c a.c\n"), "a.c", "int x;\n", "int x = y;\n"),
    ];
    for (marker, path, sound, broken) in cases {
        let result = check(&[marker, (path, sound)], None).await;
        assert!(result.passed, "{result:?}");
        let result = check(&[marker, (path, broken)], None).await;
        assert!(!result.passed && result.causes[0].contains(path), "{result:?}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_check_that_is_killed_says_so_and_has_not_timed_out() {
    let result = check(&[], Some("echo building; kill -9 $$")).await;
    assert_eq!(result.causes, ["building", "it was killed"]);
    assert!(!result.timed_out);
}

#[tokio::test]
async fn each_runner_names_its_failing_and_passing_tests() {
    let unittest =
        "import unittest\nclass T(unittest.TestCase):\n def test_bad(s): s.fail()\n def test_good(s): pass\n";
    let go = "package a\nimport \"testing\"\nfunc TestBad(t *testing.T) { panic(1) }\nfunc TestGood(t *testing.T) {}\n";
    let node = "const t = require('node:test');\nt('bad', () => { throw 1 });\nt('good', () => {});\n";
    let cases: [(Project<'_>, &str, &str); 5] = [
        (&[("tests/test_a.py", unittest)], "test_a.T.test_bad", "test_a.T.test_good"),
        (
            &[("test_a.py", "def test_bad(): assert 0\ndef test_good(): pass\n")],
            "test_a.py::test_bad",
            "test_a.py::test_good",
        ),
        (
            &[CARGO, ("src/lib.rs", "#[test] fn bad() { panic!() }"), ("tests/b.rs", "#[test] fn good() {}")],
            "a::bad",
            "b::good",
        ),
        (&[GO, ("a_test.go", go)], "a::TestBad", "a::TestGood"),
        (&[("a.test.js", node)], "bad", "good"),
    ];
    for (project, bad, good) in cases {
        let result = check(project, None).await;
        assert_eq!(
            result.tests,
            [(bad.to_owned(), TestStatus::Failed), (good.to_owned(), TestStatus::Passed)].into(),
            "{result:?}"
        );
    }
}

#[tokio::test]
async fn a_pipe_neither_hides_nor_invents_a_failure() {
    for (command, passes) in [
        ("false | tail -1", false),
        ("seq 100000 | head -1", true),
        ("seq 100000 | grep -q 1", true),
        ("(echo usage; exit 2) | grep usage", true),
    ] {
        assert_eq!(check(&[], Some(command)).await.passed, passes, "{command}");
    }
}

#[tokio::test]
async fn no_tests_or_an_early_exit_is_no_pass() {
    for code in ["", "import os\nos._exit(0)\n"] {
        assert!(!check(&[("test_a.py", code)], Some("python3 -m unittest")).await.passed);
    }
}

#[tokio::test]
async fn a_missing_program_is_told_from_missing_work() {
    assert!(cannot_run(&check(&[], Some("no-such-program")).await).is_some());
    assert!(cannot_run(&check(&[], Some("echo 'open")).await).is_some());
    assert!(cannot_run(&check(&[], Some("./not-written-yet.sh")).await).is_none());
}

fn results(result: &CheckResult) -> Vec<String> {
    result.tests.iter().map(|(name, status)| format!("{status:?} {name}")).collect()
}

const PYTEST_CASES: (&str, &str) = (
    "tests/test_a.py",
    "import pytest\nclass TestA:\n @pytest.mark.parametrize('x', ['a.b c'])\n def test_good(s, x): pass\ndef test_bad(): assert 0\n",
);
const PYTEST_RESULTS: [&str; 2] =
    ["Passed tests/test_a.py::TestA::test_good[a.b c]", "Failed tests/test_a.py::test_bad"];

#[tokio::test]
async fn no_flag_of_pytest_hides_a_result() {
    for flags in ["-ra", "--color=yes", "--no-summary", "--ff --strict-config", "--junitxml=own.xml"] {
        let result = check(&[PYTEST_CASES], Some(&format!("python3 -m pytest {flags}"))).await;
        assert_eq!(results(&result), PYTEST_RESULTS, "{result:?}");
    }
}

#[tokio::test]
#[ignore = "needs tox and uv"]
async fn pytest_is_read_behind_tox_and_uv() {
    let settings =
        ("tox.ini", "[testenv]\nskip_install = true\ndeps = pytest\npass_env = *\ncommands = pytest\n");
    for command in ["tox", "uv run pytest"] {
        let result = check(&[PYTEST_CASES, settings], Some(command)).await;
        assert_eq!(results(&result), PYTEST_RESULTS, "{result:?}");
    }
}

#[tokio::test]
async fn any_command_may_name_a_junit_file_that_it_writes() {
    let xml = "<testsuite><testcase classname='A' name='good'/><testcase name='bad'><failure message='KeyError: 1'/></testcase></testsuite>";
    let project = [("made", xml), ("old.xml", xml)];
    let result = check(&project, Some("cp made new.xml; false")).await;
    assert_eq!(results(&result), ["Passed A::good", "Failed bad"]);
    assert_eq!(result.causes, ["KeyError: 1"]);
    assert!(check(&project, Some("false # old.xml")).await.tests.is_empty());
}

#[tokio::test]
#[ignore = "needs jest and vitest"]
async fn jest_and_vitest_say_where_a_test_fails_and_which_file_does_not_load() {
    let tests =
        "describe('s', () => {\n  it('bad', () => expect(1).toBe(2));\n  it('good', () => {});\n});\n";
    for command in ["jest", "vitest --globals"] {
        let result =
            check(&[("package.json", "{}"), ("a.test.js", tests), ("b.test.js", "let (")], Some(command))
                .await;
        let expected =
            ["Failed (load) b.test.js", "Failed a.test.js > s > bad", "Passed a.test.js > s > good"];
        assert_eq!(results(&result), expected, "{result:?}");
        assert!(result.causes.iter().any(|cause| cause.starts_with("a.test.js:2: ")), "{result:?}");
    }
}

fn found_in(project: Project<'_>) -> Vec<String> {
    let folder = tempfile::Builder::new().prefix("project").tempdir().unwrap();
    write_files(folder.path(), project);
    let files = Files::open(folder.path(), Vec::new()).unwrap();
    Projects::of(&files, &Shell::new(files.root(), std::env::vars().collect())).default_checks()
}

#[test]
fn tests_are_found_however_deep_or_late_they_lie_and_in_whatever_form() {
    let plain = "def test_a(): pass\n";
    let mixed = format!("import unittest\nclass T(unittest.TestCase):\n def test_b(s): pass\n{plain}");
    let names: Vec<String> = (0..5100).map(|n| format!("app/{n}.txt")).collect();
    let large: Vec<_> =
        names.iter().map(|name| (name.as_str(), "")).chain([("tests/test_a.py", plain)]).collect();
    let cases: [(Project<'_>, &str); 5] = [
        (&[("a/b/c/d/e/tests/test_a.py", plain)], "-m pytest"),
        (&large, "-m pytest"),
        (&[("test_a.py", &mixed)], "-m pytest"),
        (&[("Rakefile", "Rake::TestTask.new")], "rake test"),
        (&[("Rakefile", "RSpec::Core::RakeTask.new"), ("Gemfile", "")], "bundle exec rake spec"),
    ];
    for (project, ending) in cases {
        let found = found_in(project);
        assert!(matches!(&found[..], [check] if check.ends_with(ending)), "{:?}: {found:?}", project[0]);
    }
    assert_eq!(found_in(&[("Rakefile", "task :default => :deploy")]), [""; 0]);
}

#[tokio::test]
#[ignore = "needs Django"]
async fn djangos_runner_names_its_tests() {
    let manage = "import os, django.core.management as m\nos.environ['DJANGO_SETTINGS_MODULE'] = 'conf'\nm.execute_from_command_line()\n";
    let settings = "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n";
    let tests = "from django.test import TestCase\nclass T(TestCase):\n def test_bad(s): s.fail()\n def test_good(s): pass\n";
    let result = check(&[("manage.py", manage), ("conf.py", settings), ("tests.py", tests)], None).await;
    assert_eq!(results(&result), ["Failed tests.T.test_bad", "Passed tests.T.test_good"], "{result:?}");
}

#[tokio::test]
async fn no_test_hides_behind_another() {
    let tests = ("test_a.py", "def test_a(): assert 0\ndef test_b(): pass\n");
    let result = check(&[tests, ("pytest.ini", "[pytest]\naddopts = -x\n")], None).await;
    assert_eq!(results(&result), ["Failed test_a.py::test_a", "Passed test_a.py::test_b"]);
    let works = |body| format!("require('node:test')('works', () => {{ {body} }});\n");
    let result = check(&[("a.test.js", &works("")), ("b.test.js", &works("throw 1"))], None).await;
    assert_eq!(results(&result), ["Passed works", "Failed works ~2"]);
}

#[tokio::test]
async fn a_disabled_test_has_not_passed() {
    let xml = "<testsuite><testcase name='off' classname='off' status='disabled'/></testsuite>";
    assert_eq!(results(&check(&[("made", xml)], Some("cp made new.xml")).await), ["Skipped off"]);
}

#[tokio::test]
async fn tests_are_traced_though_a_plugin_traces_them_too() {
    let folder = tempfile::Builder::new().prefix("project").tempdir().unwrap();
    let plugin = ("conftest.py", "import sys\nsys.settrace(lambda *_: None)\n");
    write_files(
        folder.path(),
        &[plugin, ("a.py", "def f(): pass\n"), ("test_a.py", "import a\ndef test_f(): a.f()\n")],
    );
    let root = folder.path().canonicalize().unwrap();
    let shell = Shell::new(&root, std::env::vars().collect());
    let traced = trace(
        &shell.scope(&root),
        "python3 -m pytest",
        &["test_a.py::test_f".to_owned()],
        Duration::from_secs(300),
    )
    .await
    .unwrap();
    assert!(traced[0].1.contains(&("a.py".to_owned(), 1)), "{traced:?}");
}
